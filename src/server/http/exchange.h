/* One request and its answer. */
#pragma once

#include "net/address.h"

typedef enum {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_MISDIRECTED = 421,
    HTTP_UNAVAILABLE = 503,
} HttpStatus;

typedef struct {
    const char *method, *path;
    const char *host;  /* the header, or NULL */
    const char *since; /* a parameter of the query, or NULL */
    bool has_credentials;
    const char *user, *password; /* NULL unless the credentials are well-formed Basic ones */
    Address peer;
    int fd;
    const struct TlsStream *tls; /* or NULL */

    HttpStatus status; /* HTTP_OK at first */
    const char *type;  /* plain text at first */
    Buf body;
} Exchange;

/* Answers with a line of text, and returns false, for the end of a check. */
static inline bool exchange_refuse(Exchange *exchange, HttpStatus status, const char *why) {
    exchange->status = status;
    buf_printf(&exchange->body, "%s\n", why);
    return false;
}

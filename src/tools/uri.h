/* Addresses as people write them: redis://user:password@host:port/database, and host:port. */
#pragma once

#include "base/buf.h"

/* A part that was left out has a NULL `ptr`, or is -1. */
typedef struct {
    bool is_tls;
    Str user, password, host; /* decoded, and terminated */
    int64_t port, database;
} Uri;

/* Takes the schemes redis, rediss, valkey and valkeys. A lone word before the '@' is the password.
 * It decodes `text` in place, and the parts lie in it. Returns NULL, or what is wrong, in words
 * that quote nothing, since that might be a password. */
MUST_USE const char *uri_parse(char *text, Uri *uri);

/* Splits at the last colon, and takes any brackets off the host. */
MUST_USE bool uri_split_address(Str address, Str *host, int64_t *port);

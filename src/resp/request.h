/* The request parser. It copies nothing but the words of inline requests, and allocates only for
 * arguments that have arrived. */
#pragma once

#include "resp/reply.h"

enum { REQUEST_MAX_LINE = 64 * KIB };

/* How far an incomplete request has been checked, so that no byte is checked over and over.
 * Zero it when the input no longer begins with that request. */
typedef struct {
    size_t checked_bytes;
    size_t arguments_left;
} RequestParser;

/* The arguments of any number of requests, one after another. */
typedef struct {
    Str *items;
    size_t count, capacity;
    char *words; /* where inline requests are unquoted; needs room for REQUEST_MAX_LINE */
} Arguments;

typedef struct {
    size_t max_bulk_len;
    bool trusted;           /* whether the sender has authenticated, or need not */
    uint32_t max_arguments; /* or 0. It binds those that have arrived, and not the count claimed */
} RequestLimits;

typedef enum {
    REQUEST_READY,
    REQUEST_INCOMPLETE,
    /* Protocol errors. */
    REQUEST_BAD_COUNT,
    REQUEST_BAD_LENGTH,
    REQUEST_NOT_BULK,
    REQUEST_LONG_COUNT,
    REQUEST_LONG_LENGTH,
    REQUEST_LONG_INLINE,
    REQUEST_UNBALANCED,
    REQUEST_TOO_MANY_ARGUMENTS,
    REQUEST_UNTRUSTED_COUNT,
    REQUEST_UNTRUSTED_LENGTH,
} RequestResult;

/* Parses the request at the front of `input`. If it is ready, takes it off, and appends its
 * arguments, of which a blank line has none. After an error `input` begins at the faulty line. */
RequestResult request_parse(RequestParser *parser, Str *input, RequestLimits limits,
                            Arguments *arguments);

void request_add_argument(Arguments *arguments, Str argument);

/* The other direction: writes a request. */
void request_write(Output *output, const Str *argv, size_t argc);
#define REQUEST_WRITE(output, ...)                                                                 \
    request_write(output, (Str[]){__VA_ARGS__}, COUNT_OF(((Str[]){__VA_ARGS__})))

/* Answers a protocol error, given `input` as request_parse left it. */
void request_reply_error(Reply *reply, RequestResult error, Str input);

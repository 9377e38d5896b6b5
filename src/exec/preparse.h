/* Parsing and key hashing on an I/O thread. The thread keeps no state, and takes each input to
 * begin with a request. So its work is only a hint, which the executor uses if that was so and the
 * client is trusted. Whatever the hint does not cover, the executor parses itself. */
#pragma once

#include "base/buf.h"

/* Offsets count from the start of the request. */
typedef struct {
    uint32_t offset, len;
    uint64_t hash; /* as db_key gives it, or 0 */
} PreparsedArgument;

typedef struct {
    uint32_t len, argc;
    PreparsedArgument arguments[];
} Preparsed;

/* Appends one for each whole request at the front of the input. Safe from any thread. */
void preparse(Str input, Buf *requests);

static inline const Preparsed *preparse_take(Str *requests) {
    const Preparsed *request = (const Preparsed *)requests->ptr;
    *requests = str_skip(*requests, sizeof *request + request->argc * sizeof(PreparsedArgument));
    return request;
}

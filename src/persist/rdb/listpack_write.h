/* Building a listpack, which is how an RDB file holds a stream's entries. */
#pragma once

#include "base/buf.h"

/* A zeroed one is ready for listpack_begin. The caller frees `bytes`. */
typedef struct {
    Buf bytes;
    size_t count;
    bool keeps_digits; /* a string that spells a number is not turned into one */
} ListpackDraft;

/* Forgets any earlier one. */
void listpack_begin(ListpackDraft *draft);
void listpack_add_integer(ListpackDraft *draft, int64_t value);
void listpack_add_string(ListpackDraft *draft, Str text);
/* The whole, which must come to less than 4 GiB. */
Str listpack_finish(ListpackDraft *draft);

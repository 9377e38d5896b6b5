/* Writing a string to an RDB file part by part, compressed if that pays. For the helper thread. */
#pragma once

#include "persist/staged.h"

/* Set the first two fields, and zero the rest. */
typedef struct {
    uint64_t len;
    bool compresses;

    uint64_t done;
    uint64_t start, stream_start; /* in the file */
} LongString;

/* The parts must not be empty, and nothing else may be appended until they add up to `len`. */
void long_string_append(LongString *string, Staged *staged, Str part, Buf *scratch);

/* The request parser. It copies nothing, and allocates only for arguments that have arrived. */
#pragma once

#include "base/str.h"

enum { REQUEST_MAX_LINE = 64 * KIB };

/* How far an incomplete request has been checked, so that no byte is checked over and over. */
typedef struct {
    size_t checked_bytes;
    uint32_t arguments_left;
} RequestParser;

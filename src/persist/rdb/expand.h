/* Expanding LZF. */
#pragma once

#include "base/str.h"

enum {
    EXPAND_MAX_RATIO = 88, /* its longest match gives 264 bytes for 3 */
    EXPAND_SLACK = 32,     /* bytes after the text that may be written to */
};

/* Returns whether `packed`, which may be any bytes, gives exactly `len` bytes. */
MUST_USE bool expand_lzf(Str packed, char *text, size_t len);

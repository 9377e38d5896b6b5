/* An interpreter's memory: a count, a bound, and spare small blocks. */
#pragma once

#include "base/core.h"

enum { POOL_GRAIN = 16, POOL_SMALL_MAX = 512 };

typedef struct {
    size_t used_bytes;
    size_t max_bytes; /* unless SIZE_MAX, growth fails beyond this, or what the process has left */
    bool has_refused; /* for its owner to clear */
    size_t spare_bytes;
    struct Spare *spares[POOL_SMALL_MAX / POOL_GRAIN + 1];
} Pool;

/* A lua_Alloc, whose context is the pool. */
void *pool_resize(void *context, void *block, size_t old_size, size_t size);

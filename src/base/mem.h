/* The general allocator, with a count of the bytes in use. Safe from any thread.
 * Running out of memory is fatal here, so no function returns NULL: base/headroom.h keeps it from
 * happening. */
#pragma once

#include "base/str.h"

#define MEM_RESULT __attribute__((returns_nonnull, warn_unused_result))

MEM_RESULT void *mem_alloc(size_t size);
MEM_RESULT void *mem_zalloc(size_t size);
MEM_RESULT void *mem_realloc(void *block, size_t size);
/* Like mem_realloc, for `count` elements, with the multiplication checked. */
MEM_RESULT void *mem_resize_array(void *block, size_t count, size_t element_size);
/* A terminated copy. */
MEM_RESULT char *mem_strdup(Str text);
void mem_free(void *block);

/* The bytes that a block really takes. */
size_t mem_size(const void *block);
size_t mem_used(void);

/* Foreign memory is what modules hold. It is part of mem_used, and also counts as data. */
size_t mem_foreign(void);
/* These two return NULL if there is no memory, and leave the block as it was. */
MUST_USE void *mem_foreign_try_realloc(void *block, size_t size);
MUST_USE void *mem_foreign_try_zalloc(size_t size);
void mem_foreign_free(void *block);
/* For so many bytes of ordinary blocks, or with a negative number, no longer. */
void mem_count_as_foreign(ptrdiff_t bytes);

/* The allocator's name and version. */
const char *mem_allocator(void);

/* Lets the allocator give unused pages back from a thread of its own. Call after any fork. */
void mem_start_purging(void);
/* Gives them back now, which may take long. */
void mem_purge(void);

/* What the allocator holds, in bytes. libc's does not tell, so there the first three are mem_used.
 */
typedef struct {
    size_t allocated; /* in blocks, those of libraries included */
    size_t active;    /* in pages that hold a block */
    size_t resident;  /* with free pages that it has kept, and its own tables */
    size_t muzzy;     /* in free pages that the system may take when it needs them */
} MemPages;

MemPages mem_pages(void);

/* Passes the allocator's report for people to `write`, in pieces. */
void mem_describe(void (*write)(void *context, const char *text), void *context);

/* The counting wrapper around jemalloc, or around libc in sanitizer builds. */
#include "base/mem.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#ifdef SHRIKE_JEMALLOC
#include <jemalloc/jemalloc.h>
/* The default of ten seconds would keep the memory of deleted values resident for too long. Huge
 * blocks get no arena of their own, which would give them back at once and fault them in again. */
#define OPTIONS "dirty_decay_ms:1000,oversize_threshold:0"
__attribute__((used)) const char *malloc_conf = OPTIONS;

/* jemalloc keeps the addresses of what it frees, which a limit on address space would go on
 * counting. It reads its options before main, so this must come earlier still. */
static void configure(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        malloc_conf = OPTIONS ",retain:false";
}

__attribute__((used,
               section(".preinit_array"))) static void (*const configure_early)(void) = configure;
#else
#include <malloc.h>
#endif

static atomic_size_t used_bytes, foreign_bytes; /* a block is in one or the other */

size_t mem_size(const void *block) { return block ? malloc_usable_size((void *)block) : 0; }

size_t mem_foreign(void) { return atomic_load_explicit(&foreign_bytes, memory_order_relaxed); }

size_t mem_used(void) {
    return atomic_load_explicit(&used_bytes, memory_order_relaxed) + mem_foreign();
}

/* Freed pages that the allocator still holds may be all that is in the way. */
static COLD void *try_again(void *block, size_t size) {
    mem_purge();
    block = realloc(block, size);
    if (!block) panic("Out of memory allocating %zu bytes", size);
    return block;
}

static void *counted(void *block, size_t replaced_bytes) {
    atomic_fetch_add_explicit(&used_bytes, mem_size(block) - replaced_bytes, memory_order_relaxed);
    return block;
}

void *mem_alloc(size_t size) {
    size = MAX(size, 1);
    void *block = malloc(size);
    return counted(LIKELY(block) ? block : try_again(NULL, size), 0);
}

void *mem_zalloc(size_t size) {
    size = MAX(size, 1);
    void *block = calloc(1, size);
    return counted(LIKELY(block) ? block : memset(try_again(NULL, size), 0, size), 0);
}

void *mem_realloc(void *block, size_t size) {
    size = MAX(size, 1);
    size_t replaced_bytes = mem_size(block);
    void *moved = realloc(block, size);
    return counted(LIKELY(moved) ? moved : try_again(block, size), replaced_bytes);
}

void *mem_resize_array(void *block, size_t count, size_t element_size) {
    size_t size;
    ASSERT(!__builtin_mul_overflow(count, element_size, &size));
    return mem_realloc(block, size);
}

char *mem_strdup(Str text) {
    char *copy = mem_alloc(text.len + 1);
    if (text.len) memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return copy;
}

void mem_free(void *block) {
    if (!block) return;
    atomic_fetch_sub_explicit(&used_bytes, mem_size(block), memory_order_relaxed);
    free(block);
}

static void *counted_as_foreign(void *block, size_t replaced_bytes) {
    if (block)
        atomic_fetch_add_explicit(&foreign_bytes, mem_size(block) - replaced_bytes,
                                  memory_order_relaxed);
    return block;
}

void *mem_foreign_try_realloc(void *block, size_t size) {
    if (size >= PTRDIFF_MAX) return NULL;
    size_t replaced_bytes = mem_size(block);
    return counted_as_foreign(block ? realloc(block, MAX(size, 1)) : malloc(MAX(size, 1)),
                              replaced_bytes);
}

void *mem_foreign_try_zalloc(size_t size) {
    return size < PTRDIFF_MAX ? counted_as_foreign(calloc(1, MAX(size, 1)), 0) : NULL;
}

void mem_foreign_free(void *block) {
    if (!block) return;
    atomic_fetch_sub_explicit(&foreign_bytes, mem_size(block), memory_order_relaxed);
    free(block);
}

void mem_count_as_foreign(ptrdiff_t bytes) {
    atomic_fetch_add_explicit(&foreign_bytes, (size_t)bytes, memory_order_relaxed);
    atomic_fetch_sub_explicit(&used_bytes, (size_t)bytes, memory_order_relaxed);
}

#ifdef SHRIKE_JEMALLOC
const char *mem_allocator(void) {
#define DOTTED_(major, minor, patch) #major "." #minor "." #patch
#define DOTTED(major, minor, patch) DOTTED_(major, minor, patch)
    return "jemalloc-" DOTTED(JEMALLOC_VERSION_MAJOR, JEMALLOC_VERSION_MINOR,
                              JEMALLOC_VERSION_BUGFIX);
}

void mem_start_purging(void) {
    bool on = true;
    mallctl("background_thread", NULL, NULL, &on, sizeof on);
    /* The first arena has missed the option, and would purge within a call of free. */
    mallctl("arena.0.oversize_threshold", NULL, NULL, &(size_t){PTRDIFF_MAX}, sizeof(size_t));
}

#define QUOTED_(number) #number
#define QUOTED(number) QUOTED_(number)
#define ALL_ARENAS QUOTED(MALLCTL_ARENAS_ALL)

void mem_purge(void) { mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0); }

static size_t read_size(const char *name) {
    size_t value = 0;
    mallctl(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

MemPages mem_pages(void) {
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)); /* refreshes the figures */
    return (MemPages){read_size("stats.allocated"), read_size("stats.active"),
                      read_size("stats.resident"),
                      read_size("stats.arenas." ALL_ARENAS ".pmuzzy") * read_size("arenas.page")};
}

void mem_describe(void (*write)(void *context, const char *text), void *context) {
    malloc_stats_print(write, context, "ax"); /* without single arenas and locks */
}
#else
const char *mem_allocator(void) { return "libc"; }

void mem_start_purging(void) {}

void mem_purge(void) { malloc_trim(0); }

MemPages mem_pages(void) {
    size_t used = mem_used();
    return (MemPages){used, used, used, 0};
}

void mem_describe(void (*write)(void *context, const char *text), void *context) {
    write(context, "Stats not supported for the current allocator\n");
}
#endif

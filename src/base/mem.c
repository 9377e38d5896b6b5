/* The counting wrapper around jemalloc, or around libc in sanitizer builds. */
#include "base/mem.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef SHRIKE_JEMALLOC
#include <jemalloc/jemalloc.h>
/* The default of ten seconds would keep the memory of deleted values resident for too long. */
__attribute__((used)) const char *malloc_conf = "dirty_decay_ms:1000";
#else
#include <malloc.h>
#endif

static atomic_size_t used_bytes, foreign_bytes; /* a block is in one or the other */

size_t mem_size(const void *block) { return block ? malloc_usable_size((void *)block) : 0; }

size_t mem_foreign(void) { return atomic_load_explicit(&foreign_bytes, memory_order_relaxed); }

size_t mem_used(void) {
    return atomic_load_explicit(&used_bytes, memory_order_relaxed) + mem_foreign();
}

static void *counted(void *block, size_t size, size_t replaced_bytes) {
    if (!block) panic("Out of memory allocating %zu bytes", size);
    atomic_fetch_add_explicit(&used_bytes, mem_size(block) - replaced_bytes, memory_order_relaxed);
    return block;
}

void *mem_alloc(size_t size) { return counted(malloc(MAX(size, 1)), size, 0); }

void *mem_zalloc(size_t size) { return counted(calloc(1, MAX(size, 1)), size, 0); }

void *mem_realloc(void *block, size_t size) {
    size_t replaced_bytes = mem_size(block);
    return counted(realloc(block, MAX(size, 1)), size, replaced_bytes);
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

size_t mem_available_to_process(void) {
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0) bytes = MIN(bytes, (size_t)limit.rlim_cur);
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (!file) return bytes;
    char line[32];
    size_t container_bytes = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return container_bytes ? MIN(bytes, container_bytes) : bytes;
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

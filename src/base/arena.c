/* The arena. One contiguous range makes a 40-bit offset as good as a pointer.
 *
 * Once the data is so large that its page tables no longer stay in the cache, a lookup pays for
 * walking them: a GET cost half as much again at 30 million keys as at 3 million. Huge pages end
 * that, but the fault that makes one can take milliseconds. So a helper thread takes that fault for
 * the next chunk ahead of its use, and whenever it is late, a chunk of small pages serves. */
#include "base/arena.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/mem.h"
#include "base/worker.h"

#ifndef MADV_HUGEPAGE
#define MADV_HUGEPAGE MADV_NORMAL
#define MADV_NOHUGEPAGE MADV_NORMAL
#endif

static struct {
    char *base;
    size_t size;
    size_t next_number; /* the lowest that was never taken */
    size_t *returned, returned_count;
} arena;

static struct {
    bool exists;
    atomic_bool is_ready;
    size_t number;
} ahead;

char *arena_base(void) { return arena.base; }

bool arena_contains(const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)arena.base < arena.size;
}

size_t arena_chunks_in_use(void) { return arena.next_number - arena.returned_count - ahead.exists; }

/* Takes as much address space as there is, but leaves half of any limit to other allocations. */
static void reserve(void) {
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    size_t size = MIN((size_t)1 << ARENA_ADDRESS_BITS, (size_t)limit.rlim_cur / 2);
    char *start;
    while ((start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) == MAP_FAILED)
        if ((size /= 2) < ARENA_CHUNK_BYTES) panic("No address space: %s", strerror(errno));
    size_t misalignment = -(uintptr_t)start % ARENA_CHUNK_BYTES;
    arena.base = start + misalignment;
    arena.size = (size - misalignment) / ARENA_CHUNK_BYTES * ARENA_CHUNK_BYTES;
    madvise(start, size, MADV_NOHUGEPAGE);
}

size_t arena_capacity(void) {
    if (!arena.base) reserve();
    return arena.size;
}

static char *chunk_at(size_t number) { return arena.base + number * ARENA_CHUNK_BYTES; }

static size_t extend(void) {
    size_t number = arena.next_number++;
    if (number * ARENA_CHUNK_BYTES >= arena_capacity() ||
        mprotect(chunk_at(number), ARENA_CHUNK_BYTES, PROT_READ | PROT_WRITE) != 0)
        panic("Out of memory, with %zu bytes of small records", number * ARENA_CHUNK_BYTES);
    arena.returned = mem_resize_array(arena.returned, arena.next_number, sizeof *arena.returned);
    return number;
}

static size_t take_number(void) {
    return arena.returned_count ? arena.returned[--arena.returned_count] : extend();
}

/* The page outlasts the advice, which if left would cut the range into many mappings. */
static void make_huge(void *chunk) {
    madvise(chunk, ARENA_CHUNK_BYTES, MADV_HUGEPAGE);
    *(volatile char *)chunk = 0;
    madvise(chunk, ARENA_CHUNK_BYTES, MADV_NOHUGEPAGE);
    ahead.is_ready = true;
}

ArenaChunk arena_take(void) {
    bool is_huge = atomic_exchange(&ahead.is_ready, false);
    ArenaChunk chunk = {is_huge ? ahead.number : take_number(), is_huge};
    ahead.exists &= !is_huge;
    size_t used_bytes = arena_chunks_in_use() * ARENA_CHUNK_BYTES;
    if (!ahead.exists && used_bytes >= ARENA_HUGE_FROM_BYTES && used_bytes < arena.size / 8 * 7) {
        ahead.number = take_number();
        ahead.exists = true;
        worker_submit(worker_for_chores(), make_huge, chunk_at(ahead.number));
    }
    return chunk;
}

void arena_discard(size_t number, size_t offset, size_t size) {
    madvise(chunk_at(number) + offset, size, MADV_DONTNEED);
}

void arena_give_back(size_t number) {
    arena_discard(number, 0, ARENA_CHUNK_BYTES);
    arena.returned[arena.returned_count++] = number;
}

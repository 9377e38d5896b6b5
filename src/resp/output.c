/* The output queue: a list of equal blocks, drawn from a small pool so that a request costs no
 * allocation and finds its block still in the cache. Shared bytes join the list by way of small
 * blocks that are made to measure, and have no room to write in. */
#include "resp/output.h"

#include <stdatomic.h>

#include "base/mem.h"

enum { BLOCK_BYTES = 16 * KIB, POOL_MAX_BLOCKS = 2048 };

struct SharedBytes {
    size_t users, len;
    char bytes[];
};

struct OutputBlock {
    OutputBlock *next;
    char *unsent;
    char *end;           /* of the contents; for the last block, Output.at says it instead */
    SharedBytes *shared; /* which `unsent` and `end` point into, or NULL */
    bool is_fitted;      /* made to measure, and not for the pool */
    char bytes[];
};

static _Thread_local struct {
    OutputBlock *first;
    size_t count, capacity;
    size_t unneeded; /* the lowest count since the last trim */
} pool;

static atomic_size_t bytes_in_use;

static void count_use(size_t bytes) {
    atomic_fetch_add_explicit(&bytes_in_use, bytes, memory_order_relaxed);
}

void output_keep_pool(void) { pool.capacity = POOL_MAX_BLOCKS; }

static OutputBlock *pool_take(void) {
    OutputBlock *block = pool.first;
    pool.first = block->next;
    pool.count--;
    pool.unneeded = MIN(pool.unneeded, pool.count);
    return block;
}

static OutputBlock *block_create(void) {
    OutputBlock *block = pool.first ? pool_take() : mem_alloc(BLOCK_BYTES);
    *block = (OutputBlock){.unsent = block->bytes};
    count_use(BLOCK_BYTES);
    return block;
}

static void *counted_alloc(size_t size) {
    void *memory = mem_alloc(size);
    count_use(mem_size(memory));
    return memory;
}

static void counted_free(void *memory) {
    count_use(-mem_size(memory));
    mem_free(memory);
}

static void block_free(OutputBlock *block) {
    if (UNLIKELY(block->is_fitted)) {
        if (block->shared) output_release(block->shared);
        counted_free(block);
        return;
    }
    count_use(-(size_t)BLOCK_BYTES);
    if (pool.count == pool.capacity) {
        mem_free(block);
        return;
    }
    block->next = pool.first;
    pool.first = block;
    pool.count++;
}

void output_trim_pool(void) {
    while (pool.unneeded > 0) {
        pool.unneeded--;
        mem_free(pool_take());
    }
    pool.unneeded = pool.count;
}

void output_empty_pool(void) {
    while (pool.first) mem_free(pool_take());
}

size_t output_total_bytes(void) {
    return atomic_load_explicit(&bytes_in_use, memory_order_relaxed);
}

static size_t unsent_in(const Output *output, const OutputBlock *block) {
    return (size_t)((block == output->last ? output->at : block->end) - block->unsent);
}

size_t output_size(const Output *output) {
    return output->last ? output->earlier_bytes + unsent_in(output, output->last) : 0;
}

size_t output_block_count(const Output *output) {
    size_t count = 0;
    for (const OutputBlock *block = output->first; block; block = block->next) count++;
    return count;
}

size_t output_shared_size(const Output *output) {
    size_t size = 0;
    for (const OutputBlock *block = output->first; block; block = block->next)
        if (block->shared) size += unsent_in(output, block);
    return size;
}

/* A broken queue writes to a sink, so that writers need not check for failure. */
static bool admit(Output *output, size_t extra) {
    static char sink[OUTPUT_RESERVE_MAX];
    if (!output->broken && (!output->may_grow || output->may_grow(output, extra))) return true;
    output_clear(output);
    output->broken = true;
    output->at = sink;
    output->end = sink + sizeof sink;
    return false;
}

static void attach(Output *output, OutputBlock *first, OutputBlock *last) {
    if (output->last) {
        output->earlier_bytes = output_size(output);
        output->last->end = output->at;
        output->last->next = first;
    } else {
        output->first = first;
    }
    output->last = last;
}

NOINLINE void output_grow(Output *output) {
    if (!admit(output, BLOCK_BYTES)) return;
    OutputBlock *block = block_create();
    attach(output, block, block);
    output->at = block->bytes;
    output->end = (char *)block + BLOCK_BYTES;
}

void output_write(Output *output, Str bytes) {
    while (bytes.len > 0 && !output->broken) {
        char *at = output_reserve(output, 1);
        size_t len = MIN(bytes.len, (size_t)(output->end - at));
        memcpy(at, bytes.ptr, len);
        output->at += len;
        bytes = str_skip(bytes, len);
    }
}

void output_write_bulk(Output *output, Str bytes) {
    output_write_header(output, '$', (int64_t)bytes.len);
    output_write(output, bytes);
    output->at = encode_line_end(output_reserve(output, 2));
}

SharedBytes *output_share(Str bytes, Str suffix) {
    SharedBytes *shared = counted_alloc(sizeof *shared + bytes.len + suffix.len);
    *shared = (SharedBytes){.users = 1, .len = bytes.len + suffix.len};
    memcpy(shared->bytes, bytes.ptr, bytes.len);
    memcpy(shared->bytes + bytes.len, suffix.ptr, suffix.len);
    return shared;
}

void output_release(SharedBytes *shared) {
    if (--shared->users == 0) counted_free(shared);
}

static void attach_fitted(Output *output, OutputBlock *block, size_t len) {
    attach(output, block, block);
    output->at = output->end = block->unsent + len;
}

void output_write_shared(Output *output, Str head, SharedBytes *shared) {
    if (!admit(output, head.len)) return;
    OutputBlock *copy = counted_alloc(sizeof *copy + head.len);
    *copy = (OutputBlock){.unsent = copy->bytes, .is_fitted = true};
    memcpy(copy->bytes, head.ptr, head.len);
    attach_fitted(output, copy, head.len);

    OutputBlock *reference = counted_alloc(sizeof *reference);
    *reference = (OutputBlock){.unsent = shared->bytes, .shared = shared, .is_fitted = true};
    shared->users++;
    attach_fitted(output, reference, shared->len);
    admit(output, 0); /* The queue may have passed its limit at one stroke. */
}

void output_splice(Output *output, Output *from) {
    if (from->first == from->last) { /* copying a little keeps the blocks full */
        if (from->first) output_write(output, (Str){from->first->unsent, output_size(from)});
    } else if (admit(output, 0)) {
        attach(output, from->first, from->last);
        output->earlier_bytes += from->earlier_bytes;
        output->at = from->at;
        output->end = from->end;
        from->first = NULL;
    }
    output_clear(from);
}

int output_peek(const Output *output, struct iovec *parts, int capacity) {
    int count = 0;
    for (const OutputBlock *block = output->first; block && count < capacity; block = block->next)
        parts[count++] = (struct iovec){block->unsent, unsent_in(output, block)};
    return count;
}

void output_consume(Output *output, size_t bytes) {
    if (bytes == output_size(output)) {
        output_clear(output);
        return;
    }
    for (OutputBlock *block = output->first; block != output->last; block = output->first) {
        size_t unsent = unsent_in(output, block);
        output->earlier_bytes -= MIN(bytes, unsent);
        if (bytes < unsent) break;
        bytes -= unsent;
        output->first = block->next;
        block_free(block);
    }
    ASSERT(output->first);
    output->first->unsent += bytes;
}

void output_take(Output *output, char *to, size_t bytes) {
    size_t left = bytes;
    for (const OutputBlock *block = output->first; left > 0; block = block->next) {
        size_t len = MIN(left, unsent_in(output, block));
        to = mempcpy(to, block->unsent, len);
        left -= len;
    }
    output_consume(output, bytes);
}

void output_clear(Output *output) {
    for (OutputBlock *block = output->first, *next; block; block = next) {
        next = block->next;
        block_free(block);
    }
    *output = (Output){.may_grow = output->may_grow, .broken = output->broken};
}

/* A queue of bytes waiting to be sent. It holds memory only while it holds bytes. */
#pragma once

#include <sys/uio.h>

#include "resp/encode.h"

typedef struct OutputBlock OutputBlock;
typedef struct SharedBytes SharedBytes;

/* A zeroed Output is empty and ready. */
typedef struct Output {
    char *at, *end; /* the room left in the last block */
    OutputBlock *first, *last;
    size_t earlier_bytes; /* unsent, in the blocks before the last */

    /* Optional: asked before the queue grows. After a refusal the queue is `broken`: it is
     * emptied, and drops all that is written to it. */
    bool (*may_grow)(struct Output *output, size_t extra);
    bool broken;
} Output;

enum { OUTPUT_RESERVE_MAX = 512, OUTPUT_SHARE_MIN = 16 * KIB };

void output_grow(Output *output);

static inline bool output_has_room(const Output *output, size_t size) {
    return (size_t)(output->end - output->at) >= size;
}

/* Returns room for `size` bytes, at most OUTPUT_RESERVE_MAX. The caller advances `at`. */
static inline char *output_reserve(Output *output, size_t size) {
    if (UNLIKELY(!output_has_room(output, size))) output_grow(output);
    return output->at;
}

void output_write(Output *output, Str bytes);

/* A line such as "*3\r\n". */
static inline void output_write_header(Output *output, char type, int64_t number) {
    output->at = encode_header(output_reserve(output, ENCODE_HEADER_MAX), type, number);
}

void output_write_bulk(Output *output, Str bytes);

/* Bytes that many queues send without each copying them. They are freed once their maker has
 * released them and every queue is done with them. */
SharedBytes *output_share(Str bytes, Str suffix);
void output_release(SharedBytes *shared);
/* Writes a copy of `head`, and then the shared bytes. It pays from OUTPUT_SHARE_MIN bytes up. */
void output_write_shared(Output *output, Str head, SharedBytes *shared);

/* Moves all of `from` to the end of `output`. */
void output_splice(Output *output, Output *from);

static inline bool output_is_empty(const Output *output) { return !output->first; }
size_t output_size(const Output *output);
size_t output_block_count(const Output *output);
size_t output_shared_size(const Output *output);

/* Describes the front of the queue in at most `capacity` parts, and returns how many. */
int output_peek(const Output *output, struct iovec *parts, int capacity);
void output_consume(Output *output, size_t bytes);
/* Copies that many bytes from the front, and consumes them. */
void output_take(Output *output, char *to, size_t bytes);
void output_clear(Output *output);

/* The memory that all queues hold. */
size_t output_total_bytes(void);

/* Lets the calling thread, which must last as long as the process, keep blocks for reuse. Any
 * thread may use a queue, if no other does meanwhile. */
void output_keep_pool(void);
/* Frees the blocks that were kept for reuse but not needed since the last call. */
void output_trim_pool(void);
void output_empty_pool(void);

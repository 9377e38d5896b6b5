/* Strings are handed out where they lie, so a block that has been read to its end is not reused but
 * held until the decoder says that it needs them no longer. What is left of it unread is copied to
 * the start of the next, together with the few bytes before that, by which the checksum lags. */
#include "persist/rdb/input.h"

#include <errno.h>
#include <stdio.h>

#include "base/headroom.h"
#include "base/mem.h"
#include "base/number.h"
#include "persist/progress.h"
#include "persist/rdb/expand.h"

enum {
    BLOCK_BYTES = 128 * KIB, /* it is still in the cache when it is decoded */
    FIRST_SCRATCH_BYTES = 2 * KIB,
    GROWTH_STEP_BYTES = 256 * KIB,
    GROWTH_COPIES = 4, /* the text, the value, and its effect, which may have to be written anew */
};

typedef struct InputBlock {
    struct InputBlock *next;
    size_t size;
    uint8_t bytes[];
} InputBlock;

/* ---- Blocks ---- */

static InputBlock *block_resize(InputBlock *block, size_t size) {
    block = mem_realloc(block, sizeof *block + size);
    block->size = size;
    return block;
}

static void block_push(InputBlock **list, InputBlock *block) {
    block->next = *list;
    *list = block;
}

static InputBlock *block_pop(InputBlock **list) {
    InputBlock *block = *list;
    if (block) *list = block->next;
    return block;
}

static InputBlock *block_get(RdbInput *in, size_t size) {
    return size == BLOCK_BYTES && in->spare ? block_pop(&in->spare) : block_resize(NULL, size);
}

static void hold(RdbInput *in, InputBlock *block) {
    block_push(&in->held, block);
    in->held_bytes += block->size;
}

void input_release_held(RdbInput *in) {
    for (InputBlock *block; (block = block_pop(&in->held));) {
        if (block->size == BLOCK_BYTES) block_push(&in->spare, block);
        else mem_free(block);
    }
    in->held_bytes = 0;
    in->scratch = cursor_over(STR(""));
}

static NOINLINE void scratch_renew(RdbInput *in, size_t len) {
    size_t usual = in->source || in->held ? BLOCK_BYTES : FIRST_SCRATCH_BYTES;
    InputBlock *block = block_get(in, MAX(len, usual));
    hold(in, block);
    in->scratch = (Cursor){block->bytes, block->bytes + block->size};
}

static char *scratch_take(RdbInput *in, size_t len) {
    if (UNLIKELY(len > cursor_left(in->scratch))) scratch_renew(in, len);
    return (char *)cursor_take(&in->scratch, len);
}

/* ---- The whole ---- */

void input_open_bytes(RdbInput *in, Str bytes) {
    *in = (RdbInput){
        .window = cursor_over(bytes), .window_end = bytes.len, .scratch = cursor_over(STR(""))};
    in->unsummed = in->window.at;
}

void input_open(RdbInput *in, RdbSource *source) {
    input_open_bytes(in, STR(""));
    in->source = source;
}

void input_close(RdbInput *in) {
    input_release(in);
    while (in->spare) mem_free(block_pop(&in->spare));
    mem_free(in->block);
}

void input_fail(RdbInput *in, const char *format, ...) {
    if (in->has_failed) return;
    in->has_failed = true;
    in->failure_offset = input_offset(in);
    in->window.at = in->window.end;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(in->cause, sizeof in->cause, format, arguments);
    va_end(arguments);
}

uint64_t input_checksum(RdbInput *in) {
    size_t read = (size_t)(in->window.at - in->unsummed), len = read - MIN(read, RDB_CHECKSUM_LEN);
    in->checksum = rdb_checksum(in->checksum, (Str){(const char *)in->unsummed, len});
    in->unsummed += len;
    return in->checksum;
}

static bool has_known_size(const RdbInput *in) {
    return !in->source || in->source->most_bytes != UINT64_MAX;
}

/* Without a known size, what has come so far is the measure of what may follow. */
size_t input_credit(const RdbInput *in, uint64_t count, size_t size) {
    uint64_t bytes = in->window_end;
    if (has_known_size(in))
        bytes = (in->source ? in->source->most_bytes : in->window_end) - input_offset(in);
    return MIN(count, bytes / size);
}

bool input_may_grow(RdbInput *in, size_t bytes) {
    size_t steps = in->growth / GROWTH_STEP_BYTES;
    in->growth += bytes;
    if (!in->asks_for_room || in->growth / GROWTH_STEP_BYTES == steps ||
        headroom_allows(GROWTH_COPIES * in->growth))
        return true;
    in->lacks_room = true;
    input_fail(in, "memory has no room for it");
    return false;
}

/* ---- Refilling ---- */

/* Moves the window to the start of a new block, which has room for more. */
static void change_block(RdbInput *in, size_t wanted) {
    input_checksum(in);
    size_t lag = (size_t)(in->window.at - in->unsummed), kept = lag + cursor_left(in->window);
    InputBlock *block = block_get(in, MAX(lag + wanted, BLOCK_BYTES));
    memcpy(block->bytes, in->unsummed, kept);
    if (in->block) hold(in, in->block);
    in->block = block;
    in->unsummed = block->bytes;
    in->window = (Cursor){block->bytes + lag, block->bytes + kept};
}

static void fail_at_end(RdbInput *in) { input_fail(in, "the data ends too soon"); }

static void read_more(RdbInput *in, size_t room) {
    room = MIN(MIN(room, BLOCK_BYTES), in->source->most_bytes - in->window_end);
    ssize_t len = in->source->read(in->source, (char *)in->window.end, room);
    if (len > 0) {
        in->window.end += len;
        in->window_end += (size_t)len;
        in->was_abandoned = !progress_advance((size_t)len);
        if (in->was_abandoned) input_fail(in, "the load was abandoned");
    } else if (len == 0) {
        fail_at_end(in);
    } else if (errno != EINTR) {
        input_fail(in, "cannot read: %s", strerror(errno));
    }
}

static NOINLINE const uint8_t *refill(RdbInput *in, uint64_t len) {
    if (!in->source || (has_known_size(in) && input_credit(in, len, 1) < len)) fail_at_end(in);
    while (!in->has_failed && cursor_left(in->window) < len) {
        size_t room = in->block ? (size_t)(in->block->bytes + in->block->size - in->window.end) : 0;
        size_t left = cursor_left(in->window);
        if (room > 0) read_more(in, room);
        else change_block(in, left + input_credit(in, len - left, 1));
    }
    return in->has_failed ? NULL : cursor_take(&in->window, len);
}

const uint8_t *input_refill_word(RdbInput *in, size_t width) {
    static const uint8_t zeros[sizeof(uint64_t)];
    const uint8_t *bytes = refill(in, width);
    return bytes ? bytes : zeros;
}

/* ---- Lengths and strings ---- */

Str input_bytes(RdbInput *in, uint64_t len) {
    const uint8_t *bytes = cursor_take(&in->window, len);
    if (UNLIKELY(!bytes) && !(bytes = refill(in, len))) return STR("");
    return (Str){(const char *)bytes, len};
}

Str input_digits(RdbInput *in, int64_t number) {
    char *digits = scratch_take(in, NUMBER_MAX_LEN);
    size_t len = number_format(digits, number);
    in->scratch.at -= NUMBER_MAX_LEN - len;
    return (Str){digits, len};
}

static uint64_t length_after(RdbInput *in, uint8_t first) {
    if (first < RDB_LENGTH_14) return first;
    if (first < RDB_LENGTH_32) return (uint64_t)(first - RDB_LENGTH_14) << 8 | input_byte(in);
    if (first == RDB_LENGTH_32) return big_endian(input_word(in, 4), 4);
    if (first == RDB_LENGTH_64) return big_endian(input_word(in, 8), 8);
    input_fail(in, "a length begins with the unknown byte %d", first);
    return 0;
}

uint64_t input_length(RdbInput *in) { return length_after(in, input_byte(in)); }

static NOINLINE Str decompress(RdbInput *in) {
    uint64_t packed_len = input_length(in), len = input_length(in);
    Str packed = input_bytes(in, packed_len);
    if (len > 0 && len <= packed.len * EXPAND_MAX_RATIO && input_may_grow(in, len)) {
        char *text = scratch_take(in, len + EXPAND_SLACK);
        in->scratch.at -= EXPAND_SLACK;
        if (expand_lzf(packed, text, len)) return (Str){text, len};
    }
    input_fail(in, "a compressed string is damaged");
    return STR("");
}

ALWAYS_INLINE Str integer_string(RdbInput *in, size_t width) {
    return input_digits(in, sign_extend(little_endian(input_word(in, width), width), 8 * width));
}

FLATTEN Str input_any_string(RdbInput *in) {
    uint8_t first = input_byte(in);
    switch (first) {
    case RDB_STRING_INT8: return integer_string(in, 1);
    case RDB_STRING_INT16: return integer_string(in, 2);
    case RDB_STRING_INT32: return integer_string(in, 4);
    case RDB_STRING_LZF: return decompress(in);
    default: return input_bytes(in, length_after(in, first));
    }
}

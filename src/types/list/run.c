/* Reading and searching runs of list items, and keeping the items that lie apart. */
#include "types/list/run.h"

#include "base/heap.h"

typedef struct __attribute__((packed)) ApartItem {
    uint32_t shares;
    char bytes[];
} ApartItem;

ALWAYS_INLINE size_t stored_len(uint8_t size) { return size == RUN_APART ? sizeof(Stub) : size; }

ALWAYS_INLINE Str item_at(const char *at, uint8_t size) {
    if (LIKELY(size != RUN_APART)) return (Str){at, size};
    const Stub *stub = (const Stub *)at;
    return (Str){stub->block->bytes, stub->len};
}

/* ---- Items that lie apart ---- */

static NOINLINE Stub stub_create(Str item) {
    ApartItem *block = heap_alloc(sizeof *block + item.len);
    block->shares = 1;
    memcpy(block->bytes, item.ptr, item.len);
    return (Stub){block, item.len};
}

Run run_of_one(RunOfOne *storage, Str item) {
    storage->size = (uint8_t)MIN(item.len, RUN_APART);
    if (LIKELY(item.len < RUN_APART))
        return (Run){&storage->size, item.ptr, 1, (uint32_t)item.len, false};
    storage->stub = stub_create(item);
    return (Run){&storage->size, (const char *)&storage->stub, 1, sizeof(Stub), true};
}

ALWAYS_INLINE void each_stub(Run run, void (*visit)(Stub *stub, size_t *sum), size_t *sum) {
    if (LIKELY(!run.has_stubs)) return;
    char *at = (char *)run.bytes;
    for (size_t i = 0; i < run.count; at += stored_len(run.sizes[i++]))
        if (run.sizes[i] == RUN_APART) visit((Stub *)at, sum);
}

static void add_len(Stub *stub, size_t *sum) { *sum += stub->len - sizeof *stub; }

static void retain(Stub *stub, UNUSED size_t *sum) { stub->block->shares++; }

static void release(Stub *stub, UNUSED size_t *sum) {
    if (--stub->block->shares == 0) heap_free(stub->block, sizeof(ApartItem) + stub->len);
}

static void relocate(Stub *stub, UNUSED size_t *sum) {
    if (heap_should_move(stub->block) && stub->block->shares == 1)
        stub->block = heap_relocate(stub->block);
}

size_t run_payload(Run run) {
    size_t sum = run.len;
    each_stub(run, add_len, &sum);
    return sum;
}

void run_retain(Run run) { each_stub(run, retain, NULL); }

void run_release(Run run) { each_stub(run, release, NULL); }

void run_relocate(Run run) { each_stub(run, relocate, NULL); }

/* ---- Positions ---- */

ALWAYS_INLINE size_t add_sizes(const uint8_t *sizes, size_t count, bool has_stubs) {
    const uint64_t low_bytes = 0x00ff00ff00ff00ff, each_lane = 0x0001000100010001;
    uint64_t lanes = 0; /* four sums of 16 bits */
    size_t i = 0;
    for (; i + 8 <= count && !has_stubs; i += 8) {
        uint64_t word = load_u64(sizes + i);
        lanes += (word & low_bytes) + (word >> 8 & low_bytes);
    }
    size_t sum = lanes * each_lane >> 48;
    for (; i < count; i++) sum += stored_len(sizes[i]);
    return sum;
}

size_t run_offset(Run run, size_t index) {
    if (index <= run.count / 2) return add_sizes(run.sizes, index, run.has_stubs);
    return run.len - add_sizes(run.sizes + index, run.count - index, run.has_stubs);
}

Run run_head(Run run, size_t count) {
    return (Run){run.sizes, run.bytes, (uint32_t)count, (uint32_t)run_offset(run, count),
                 run.has_stubs};
}

Run run_skip(Run run, size_t count) {
    size_t offset = run_offset(run, count);
    return (Run){run.sizes + count, run.bytes + offset, (uint32_t)(run.count - count),
                 (uint32_t)(run.len - offset), run.has_stubs};
}

Run run_end(Run run, ListEnd end, size_t count) {
    return end == LIST_HEAD ? run_head(run, count) : run_skip(run, run.count - count);
}

Str run_item(Run run, size_t index) {
    return item_at(run.bytes + run_offset(run, index), run.sizes[index]);
}

void run_read(Run run, size_t start, size_t count, Str *items) {
    const char *at = run.bytes + run_offset(run, start);
    for (size_t i = 0; i < count; i++) {
        uint8_t size = run.sizes[start + i];
        items[i] = item_at(at, size);
        cache_load(items[i].ptr);
        at += stored_len(size);
    }
}

/* ---- Searching ---- */

/* A word from both ends of an item, which tells most items of one length apart without a call. */
ALWAYS_INLINE uint64_t glimpse(const char *at, size_t len) {
    if (len >= 8) return load_u64(at) + 3 * load_u64(at + len - 8);
    if (len >= 4) return (uint64_t)load_u32(at) << 32 | load_u32(at + len - 4);
    const uint8_t *bytes = (const uint8_t *)at;
    return len ? (uint64_t)(bytes[0] << 16 | bytes[len / 2] << 8 | bytes[len - 1]) : 0;
}

ALWAYS_INLINE size_t match(Run run, Str item, ListEnd from, bool has_stubs, size_t most,
                           uint16_t *indexes) {
    size_t count = 0, wanted_size = MIN(item.len, RUN_APART);
    uint64_t wanted = glimpse(item.ptr, item.len);
    const char *at = run.bytes + (from == LIST_HEAD ? 0 : run.len);
    for (size_t step = 0; step < run.count; step++) {
        size_t index = from == LIST_HEAD ? step : run.count - 1 - step;
        uint8_t size = run.sizes[index];
        size_t len = has_stubs ? stored_len(size) : size;
        const char *start = from == LIST_HEAD ? at : at - len;
        at = from == LIST_HEAD ? at + len : start;
        if (size != wanted_size) continue;
        Str candidate = has_stubs ? item_at(start, size) : (Str){start, item.len};
        if (candidate.len != item.len || LIKELY(glimpse(candidate.ptr, item.len) != wanted) ||
            !str_equal_short(candidate, item))
            continue;
        indexes[count++] = (uint16_t)index;
        if (count == most) break;
    }
    return count;
}

/* Gives the usual cases a loop each. */
void run_match(Run run, Str item, ListEnd from, size_t most, RunMatches *matches) {
    uint16_t *indexes = matches->indexes;
    if (run.has_stubs) matches->count = match(run, item, from, true, most, indexes);
    else if (from == LIST_HEAD) matches->count = match(run, item, LIST_HEAD, false, most, indexes);
    else matches->count = match(run, item, LIST_TAIL, false, most, indexes);
}

Run run_without(Run run, const RunMatches *matches, ListEnd from, RunBuffer *buffer) {
    Run kept = {buffer->sizes, buffer->bytes, 0, 0, run.has_stubs};
    for (size_t i = 0;; i++) {
        size_t count = run.count;
        if (i < matches->count)
            count =
                matches->indexes[from == LIST_HEAD ? i : matches->count - 1 - i] - kept.count - i;
        Run before = run_head(run, count);
        str_copy((char *)buffer->sizes + kept.count, (Str){(const char *)before.sizes, count});
        str_copy(buffer->bytes + kept.len, (Str){before.bytes, before.len});
        kept.count += before.count;
        kept.len += before.len;
        if (i == matches->count) return kept;
        run = run_skip(run, count);
        run_release(run_head(run, 1));
        run = run_skip(run, 1);
    }
}

/* Reading and changing runs. The same registers can be spelled in many ways, and programs compare
 * and hash these strings, so a change splits and joins runs exactly where Redis does. */
#include "types/hll_sparse.h"

enum {
    VALUED = 0x80,
    WIDE = 0x40,
    LENGTH_MASK = 0x3f,
    VALUED_LENGTH_MASK = 3,
    MAX_VALUE = 32,
    JOIN_STEPS = 5, /* how far Redis looks for runs to join after a change */
};

/* ---- Single runs ---- */

static bool is_wide(uint8_t first) { return (first & (VALUED | WIDE)) == WIDE; }

/* Kinds of runs alternate at random, so this chooses without branches. */
ALWAYS_INLINE HllRun read_run(const char *at) {
    unsigned first = (uint8_t)at[0], wide = is_wide(first), valued = -(first >> 7);
    unsigned length = first & (LENGTH_MASK >> (valued & 4));
    length = length << 8 * wide | ((uint8_t)at[wide] & -wide);
    return (HllRun){((first >> 2 & (MAX_VALUE - 1)) + 1) & valued, length + 1, 1 + wide};
}

/* Writes nothing for a length of zero. Returns the end. */
static char *write_run(char *at, unsigned value, unsigned length) {
    if (length-- == 0) return at;
    if (value == 0 && length > LENGTH_MASK) *at++ = (char)(WIDE | length >> 8);
    *at++ = (char)(value ? VALUED | (value - 1) << 2 | length : length);
    return at;
}

HllRun hll_sparse_take(Str *runs) {
    HllRun run = read_run(runs->ptr);
    *runs = str_skip(*runs, run.size);
    return run;
}

static HllPlace place_after(HllPlace place, HllRun run) {
    return (HllPlace){place.offset + run.size, place.index + run.length};
}

/* ---- Skipping runs a block at a time ---- */

typedef int8_t Bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint16_t Pairs __attribute__((vector_size(16)));
typedef uint64_t Words __attribute__((vector_size(16)));

enum { BLOCK_VECTORS = 2, BLOCK_SIZE = BLOCK_VECTORS * sizeof(Bytes), LOOKBACK = 2 };

static Bytes looks_wide(const char *at) { return *(const Bytes *)at >= WIDE; }

static Pairs add_neighbours(Bytes bytes) { return ((Pairs)bytes & 0xff) + ((Pairs)bytes >> 8); }

static unsigned add_lanes(Pairs pairs) {
    return (((Words)pairs)[0] + ((Words)pairs)[1]) * UINT64_C(0x0001000100010001) >> 48;
}

/* Moves past the runs that begin in the next BLOCK_SIZE bytes. It also reads LOOKBACK bytes before
 * them and one after.
 *
 * The second byte of a wide run may look like the first of one. Two bytes of context tell which it
 * is, unless three such bytes follow each other. That takes two wide runs side by side, which no
 * encoder writes; for those this returns false. */
ALWAYS_INLINE bool pass_block(const char *bytes, HllPlace *place) {
    const char *block = bytes + place->offset;
    Bytes has_one_before = ~(Bytes){-1}, has_two_before = ~(Bytes){-1, -1}, unclear = {0};
    Pairs low = {0}, high = {0};
    Bytes wide;
#pragma GCC unroll 2
    for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        const char *at = block + i * sizeof(Bytes);
        Bytes first = *(const Bytes *)at, next = *(const Bytes *)(at + 1);
        Bytes one_before = looks_wide(at - 1) & has_one_before;
        Bytes two_before = looks_wide(at - 2) & has_two_before;
        Bytes begins_run = ~one_before | two_before;
        unclear |= looks_wide(at) & one_before & two_before;
        wide = looks_wide(at) & begins_run;
        Bytes narrow = first & (VALUED_LENGTH_MASK | (first >= 0)) & begins_run & ~wide;
        low += add_neighbours(narrow - begins_run) + add_neighbours(next & wide);
        high += add_neighbours(first & wide & LENGTH_MASK);
        has_one_before = has_two_before = ~(Bytes){0};
    }
    place->offset += BLOCK_SIZE + (wide[sizeof wide - 1] & 1);
    place->index += add_lanes(low) + (add_lanes(high) << 8);
    return !(((Words)unclear)[0] | ((Words)unclear)[1]);
}

/* The one reader that takes any bytes. Goes on from `place` to the run that holds register `index`,
 * or to where whole runs end. `before` gets the run before that, unless it has not moved. */
static HllPlace seek(Str runs, HllPlace place, unsigned index, HllPlace *before) {
    for (bool by_blocks = true; place.offset < runs.len;) {
        while (by_blocks && place.offset >= LOOKBACK && place.offset + BLOCK_SIZE + 1 < runs.len) {
            HllPlace next = place;
            /* It stops short, to leave the run before the one sought to the code below. */
            by_blocks = pass_block(runs.ptr, &next) && next.index < index &&
                        next.offset + 1 < runs.len &&
                        place_after(next, read_run(runs.ptr + next.offset)).index <= index;
            if (by_blocks) place = next;
        }
        if (UNLIKELY(place.offset + 1 == runs.len) && is_wide(runs.ptr[place.offset])) break;
        HllPlace next = place_after(place, read_run(runs.ptr + place.offset));
        if (next.index > index) break;
        *before = place;
        place = next;
    }
    return place;
}

bool hll_sparse_is_sound(Str runs) {
    HllPlace before, end = seek(runs, (HllPlace){0}, HLL_REGISTERS, &before);
    return end.offset == runs.len && end.index == HLL_REGISTERS;
}

/* ---- Reading all runs ---- */

void hll_sparse_merge(HllRegisters *registers, Str runs) {
    for (uint8_t *at = registers->values; runs.len > 0;) {
        HllRun run = hll_sparse_take(&runs);
        at[0] = MAX(at[0], run.value);
        if (UNLIKELY(run.value * (run.length - 1) > 0))
            for (size_t i = 1; i < run.length; i++) at[i] = MAX(at[i], run.value);
        at += run.length;
    }
}

HllHistogram hll_sparse_histogram(Str runs) {
    HllHistogram histogram = {0};
    while (runs.len > 0) {
        HllRun run = hll_sparse_take(&runs);
        histogram.counts[run.value] += run.length;
    }
    return histogram;
}

/* ---- Changing ---- */

static void splice(HllRuns *runs, size_t offset, size_t removed, Str added) {
    char *at = runs->bytes + offset;
    if (added.len != removed) memmove(at + added.len, at + removed, runs->len - offset - removed);
    memcpy(at, added.ptr, added.len);
    runs->len += added.len - removed;
}

static void join_from(HllRuns *runs, size_t offset) {
    for (int step = 0; step < JOIN_STEPS; step++) {
        HllRun run = read_run(runs->bytes + offset);
        if (offset + run.size == runs->len) return;
        HllRun next = read_run(runs->bytes + offset + run.size);
        unsigned length = run.length + next.length;
        if (run.value > 0 && next.value == run.value && length <= VALUED_LENGTH_MASK + 1) {
            char joined[2];
            write_run(joined, run.value, length);
            splice(runs, offset, 2, (Str){joined, 1});
        } else {
            offset += run.size;
        }
    }
}

/* Also leaves `recent` at the run before, or at the first. */
static HllPlace find(HllRuns *runs, unsigned index) {
    HllPlace *recent = &runs->recent;
    if (place_after(*recent, read_run(runs->bytes + recent->offset)).index > index)
        *recent = (HllPlace){0};
    return seek((Str){runs->bytes, runs->len}, *recent, index, recent);
}

HllOutcome hll_sparse_raise(HllRuns *runs, HllMark mark, size_t max_len) {
    if (mark.value > MAX_VALUE) return HLL_OUTGROWN;
    HllPlace place = find(runs, mark.index);
    HllRun run = read_run(runs->bytes + place.offset);
    if (run.value >= mark.value) return HLL_KEPT;

    char parts[5];
    unsigned earlier = mark.index - place.index;
    char *end = write_run(parts, run.value, earlier);
    end = write_run(end, mark.value, 1);
    end = write_run(end, run.value, run.length - earlier - 1);
    size_t size = (size_t)(end - parts);
    if (size > run.size && runs->len + size - run.size > max_len) return HLL_OUTGROWN;
    splice(runs, place.offset, run.size, (Str){parts, size});
    join_from(runs, runs->recent.offset);
    return HLL_RAISED;
}

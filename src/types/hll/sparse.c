/* Reading and changing runs. The same registers can be spelled in many ways, and programs compare
 * and hash these strings, so a change splits and joins runs exactly where Redis does. */
#include "types/hll/sparse.h"

#include "types/simd.h"

#ifdef FOR_AVX2
#include <immintrin.h>
#endif

enum {
    VALUED = 0x80,
    WIDE = 0x40,
    LENGTH_MASK = 0x3f,
    VALUED_LENGTH_MASK = 3,
    JOIN_STEPS = 5, /* how far Redis looks for runs to join after a change */
};

/* ---- Single runs ---- */

/* Zeros and values alternate at random, so tables tell them apart rather than branches. Wide runs
 * get a branch: they are rare wherever runs are many. */
#define VALUE_OF(byte) ((byte)&VALUED ? (byte) / 4 % HLL_LOW_MAX + 1 : 0)
#define LENGTH_OF(byte) (((byte) & ((byte)&VALUED ? VALUED_LENGTH_MASK : LENGTH_MASK)) + 1)

#define FOR_4(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define FOR_16(f, n) FOR_4(f, n), FOR_4(f, (n) + 4), FOR_4(f, (n) + 8), FOR_4(f, (n) + 12)
#define FOR_64(f, n) FOR_16(f, n), FOR_16(f, (n) + 16), FOR_16(f, (n) + 32), FOR_16(f, (n) + 48)
#define FOR_EACH_BYTE(f) FOR_64(f, 0), FOR_64(f, 64), FOR_64(f, 128), FOR_64(f, 192)

static const uint8_t values[] = {FOR_EACH_BYTE(VALUE_OF)}, lengths[] = {FOR_EACH_BYTE(LENGTH_OF)};

static bool is_wide(char first) { return (int8_t)first >= WIDE; }

ALWAYS_INLINE HllRun read_run(const char *at) {
    uint8_t first = (uint8_t)at[0];
    if (UNLIKELY(is_wide(at[0]))) return (HllRun){0, (first - WIDE) * 256 + (uint8_t)at[1] + 1, 2};
    return (HllRun){values[first], lengths[first], 1};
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

static void raise_to(uint8_t *own, unsigned value) { *own = MAX(*own, value); }

static void raise_run(uint8_t *first, HllRun run) {
    for (size_t i = 0; i < run.length; i++) raise_to(first + i, run.value);
}

/* One addition takes in both a run's weight and, above that, its count of registers. */
enum { COUNT_SHIFT = 48 };
#define UNIT_OF(value) (UINT64_C(1) << COUNT_SHIFT | UINT64_C(1) << (HLL_LOW_MAX - (value)))
#define TERM_OF(byte) ((byte)&VALUED ? LENGTH_OF(byte) * UNIT_OF(VALUE_OF(byte)) : 0)

static const uint64_t terms[] = {FOR_EACH_BYTE(TERM_OF)};

/* ---- Blocks of runs, for AVX2 ----
 *
 * Each loop here does what it can of a job, and returns the place from which the plain loop below
 * is to finish it. */

enum { BLOCK_SIZE = 32 };

#ifdef FOR_AVX2
typedef int8_t Bytes __attribute__((vector_size(BLOCK_SIZE), aligned(1), may_alias));
typedef uint16_t Indexes __attribute__((vector_size(BLOCK_SIZE)));

/* The runs that begin in BLOCK_SIZE bytes. Each lane stands for one byte. */
typedef struct {
    size_t end;         /* of those bytes */
    size_t next_offset; /* of the run after them */
    Bytes looks_wide, is_second;
    Bytes firsts;    /* the bytes that begin a run, and zero for the others */
    Bytes low, high; /* likewise, the two halves of a run's length less one */
} Block;

FOR_AVX2 ALWAYS_INLINE uint32_t top_bits(Bytes bytes) {
    return (uint32_t)_mm256_movemask_epi8((__m256i)bytes);
}

/* Moves on to the next block, from a first one that has only an `end`, where a run begins.
 *
 * The second byte of a wide run may look like the first of one. The two bytes before a lane tell
 * which it is, unless three such bytes follow each other. That takes two wide runs side by side,
 * which no encoder writes, so this returns false there, as it does near the end. */
FOR_AVX2 ALWAYS_INLINE bool next_block(Block *block, Str runs) {
    if (block->end + BLOCK_SIZE >= runs.len) return false;
    const char *start = runs.ptr + block->end;
    Bytes bytes = *(const Bytes *)start, looks_wide = bytes > WIDE - 1;
    __m256i earlier =
        _mm256_permute2x128_si256((__m256i)block->looks_wide, (__m256i)looks_wide, 0x21);
    Bytes one_before = (Bytes)_mm256_alignr_epi8((__m256i)looks_wide, earlier, 15);
    Bytes two_before = (Bytes)_mm256_alignr_epi8((__m256i)looks_wide, earlier, 14);
    if (top_bits(looks_wide & one_before & two_before)) return false;

    block->looks_wide = looks_wide;
    block->is_second = one_before & ~two_before;
    block->firsts = bytes & ~block->is_second;
    Bytes wide = looks_wide & ~block->is_second;
    block->low = (block->firsts & (VALUED_LENGTH_MASK | (bytes > -1)) & ~wide) |
                 (*(const Bytes *)(start + 1) & wide);
    block->high = bytes & wide & LENGTH_MASK;
    block->end += BLOCK_SIZE;
    block->next_offset = block->end + (top_bits(wide) >> (BLOCK_SIZE - 1));
    return true;
}

FOR_AVX2 ALWAYS_INLINE unsigned count_registers(const Block *block) {
    __m256i zero = {0}, sums = _mm256_sad_epu8((__m256i)block->low, zero) +
                               (_mm256_sad_epu8((__m256i)block->high, zero) << 8);
    __m128i sum = _mm256_castsi256_si128(sums) + _mm256_extracti128_si256(sums, 1);
    return (unsigned)(sum[0] + sum[1]) + __builtin_popcount(~top_bits(block->is_second));
}

/* It stops a block early, so that the plain loop sees the run before the one that it seeks. */
FOR_AVX2 static HllPlace seek_blocks(Str runs, HllPlace place, unsigned index) {
    HllPlace ahead = place;
    for (Block block = {.end = place.offset}; next_block(&block, runs);) {
        HllPlace next = {block.next_offset, ahead.index + count_registers(&block)};
        if (next.index > index) break;
        place = ahead;
        ahead = next;
    }
    return place;
}

FOR_AVX2 static size_t weigh_blocks(Str runs, uint64_t *total) {
    Block block = {0};
    uint64_t sum = 0;
    while (next_block(&block, runs)) {
        uint8_t firsts[BLOCK_SIZE];
        memcpy(firsts, &block.firsts, sizeof firsts);
#pragma GCC unroll 32
        for (size_t i = 0; i < BLOCK_SIZE; i++) sum += terms[firsts[i]];
    }
    *total = sum;
    return block.next_offset;
}

/* Running sums of the lanes. */
FOR_AVX2 ALWAYS_INLINE Indexes accumulate(Indexes lengths) {
    lengths += (Indexes)_mm256_slli_epi64((__m256i)lengths, 16);
    lengths += (Indexes)_mm256_slli_epi64((__m256i)lengths, 32);
    const __m256i fourth = _mm256_set_epi64x(0x0706070607060706, -1, 0x0706070607060706, -1);
    lengths += (Indexes)_mm256_shuffle_epi8((__m256i)lengths, fourth);
    __m256i eighth = _mm256_shuffle_epi8((__m256i)lengths, _mm256_set1_epi16(0x0f0e));
    return lengths + (Indexes)_mm256_permute2x128_si256(eighth, eighth, 0x08);
}

/* For each lane, the registers that the block's runs cover up to and including its own. */
FOR_AVX2 ALWAYS_INLINE void find_ends(const Block *block, uint16_t ends[BLOCK_SIZE]) {
    enum { INTERLEAVABLE = 0xd8 }; /* unpacking works within halves, so trade the middle quarters */
    __m256i low = _mm256_permute4x64_epi64((__m256i)block->low, INTERLEAVABLE);
    __m256i high = _mm256_permute4x64_epi64((__m256i)block->high, INTERLEAVABLE);
    __m256i ones = _mm256_permute4x64_epi64((__m256i)(block->is_second + 1), INTERLEAVABLE),
            zero = {0};
    Indexes front = accumulate((Indexes)_mm256_unpacklo_epi8(low, high) +
                               (Indexes)_mm256_unpacklo_epi8(ones, zero));
    Indexes back = accumulate((Indexes)_mm256_unpackhi_epi8(low, high) +
                              (Indexes)_mm256_unpackhi_epi8(ones, zero));
    back += front[BLOCK_SIZE / 2 - 1];
    memcpy(ends, &front, sizeof front);
    memcpy(ends + BLOCK_SIZE / 2, &back, sizeof back);
}

FOR_AVX2 static HllPlace merge_blocks(HllRegisters *registers, Str runs) {
    unsigned index = 0;
    Block block = {0};
    while (next_block(&block, runs)) {
        const uint8_t *bytes = (const uint8_t *)runs.ptr + block.end - BLOCK_SIZE;
        uint16_t ends[BLOCK_SIZE];
        find_ends(&block, ends);
        /* Nearly every valued run has one register, so do the last of each, and then the others. */
        uint32_t valued = top_bits(block.firsts);
        for (uint32_t left = valued; left; left &= left - 1) {
            size_t i = __builtin_ctz(left);
            raise_to(registers->values + index + ends[i] - 1, values[bytes[i]]);
        }
        for (uint32_t left = valued & top_bits(block.low > 0); left; left &= left - 1) {
            size_t i = __builtin_ctz(left);
            raise_run(registers->values + index + ends[i] - lengths[bytes[i]],
                      read_run((const char *)bytes + i));
        }
        index += ends[BLOCK_SIZE - 1];
    }
    return (HllPlace){block.next_offset, index};
}

#endif

#define BY_BLOCKS(len, loop, otherwise)                                                            \
    ((len) > BLOCK_SIZE ? SIMD_CHOOSE(SIMD_AVX2, loop, otherwise) : (otherwise))

/* ---- Reading ---- */

/* The one reader that takes any bytes. Goes on from `place` to the run that holds register `index`,
 * or to where whole runs end. `before` gets the run before that, unless it has not moved. */
static HllPlace seek(Str runs, HllPlace place, unsigned index, HllPlace *before) {
    place = BY_BLOCKS(runs.len - place.offset, seek_blocks(runs, place, index), place);
    HllPlace previous = *before;
    while (place.offset < runs.len) {
        if (UNLIKELY(place.offset + 1 == runs.len) && is_wide(runs.ptr[place.offset])) break;
        HllPlace next = place_after(place, read_run(runs.ptr + place.offset));
        if (next.index > index) break;
        previous = place;
        place = next;
    }
    *before = previous;
    return place;
}

bool hll_sparse_is_sound(Str runs) {
    HllPlace before = {0}, end = seek(runs, (HllPlace){0}, HLL_REGISTERS, &before);
    return end.offset == runs.len && end.index == HLL_REGISTERS;
}

void hll_sparse_merge(HllRegisters *registers, Str runs) {
    HllPlace place = BY_BLOCKS(runs.len, merge_blocks(registers, runs), (HllPlace){0});
    while (place.offset < runs.len) {
        HllRun run = read_run(runs.ptr + place.offset);
        if (run.value) raise_run(registers->values + place.index, run);
        place = place_after(place, run);
    }
}

HllWeight hll_sparse_weigh(Str runs) {
    uint64_t sum = 0;
    for (size_t at = BY_BLOCKS(runs.len, weigh_blocks(runs, &sum), 0); at < runs.len; at++) {
        if (is_wide(runs.ptr[at])) at++;
        else sum += terms[(uint8_t)runs.ptr[at]];
    }
    return (HllWeight){HLL_REGISTERS - (sum >> COUNT_SHIFT), sum % (UINT64_C(1) << COUNT_SHIFT)};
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
    if (mark.value > HLL_LOW_MAX) return HLL_OUTGROWN;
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

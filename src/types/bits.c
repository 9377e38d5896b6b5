/* Strings as arrays of bits. The loops over whole strings are written once, with the compilers'
 * generic vectors, and compiled twice: for any processor, and on x86-64 for one with AVX2. */
#include "types/bits.h"

#include "types/simd.h"

/* A vector that is wider than the registers works, but the compiler keeps it in memory. */
#ifdef __x86_64__
#include <immintrin.h>
#define VECTOR_SIZE 32
#else
#define VECTOR_SIZE 16
#endif

/* ---- Fields */

/* Wide enough for the nine bytes that a field can touch. */
typedef unsigned __int128 Window;

typedef struct {
    size_t first, end; /* the bytes that hold the field */
    unsigned shift;    /* the bits that follow it in the last of them */
    uint64_t mask;
} Place;

static Place place_of(uint64_t offset, unsigned width) {
    uint64_t end = offset + width;
    return (Place){offset / 8, (end + 7) / 8, -end % 8, UINT64_MAX >> (64 - width)};
}

uint64_t bits_get(Str bytes, uint64_t offset, unsigned width) {
    Place place = place_of(offset, width);
    Window window = 0;
    for (size_t i = place.first; i < place.end; i++)
        window = window << 8 | (i < bytes.len ? (uint8_t)bytes.ptr[i] : 0);
    return (uint64_t)(window >> place.shift) & place.mask;
}

void bits_put(char *bytes, uint64_t offset, unsigned width, uint64_t value) {
    Place place = place_of(offset, width);
    Window mask = (Window)place.mask << place.shift, bits = (Window)value << place.shift;
    for (size_t i = place.end; i-- > place.first; mask >>= 8, bits >>= 8)
        bytes[i] = (char)(((uint8_t)bytes[i] & ~mask) | (bits & mask));
}

/* ---- Loops over whole bytes. Vectors go by address, as their calling convention needs AVX. */

typedef uint64_t Word __attribute__((aligned(1), may_alias));
typedef uint64_t Vector __attribute__((vector_size(VECTOR_SIZE), aligned(1), may_alias));

enum { READ_AHEAD_BYTES = 4 * KIB };
enum { BLOCK_VECTORS = 4, BLOCK_SIZE = BLOCK_VECTORS * sizeof(Vector) };
#define UNROLLED(i, count) _Pragma("GCC unroll 4") for (size_t i = 0; (i) < (count); (i)++)
#define EACH_VECTOR(i) UNROLLED(i, BLOCK_VECTORS)
#define EACH_WORD(i) UNROLLED(i, sizeof(Vector) / sizeof(Word))

/* For a loop that takes `step` bytes at a time. The processor alone keeps too few loads from memory
 * under way. */
ALWAYS_INLINE void read_ahead(const char *at, size_t left, size_t step) {
    if (left < READ_AHEAD_BYTES + step) return;
    UNROLLED(i, step / CACHE_LINE) cache_load(at + READ_AHEAD_BYTES + i * CACHE_LINE);
}

ALWAYS_INLINE uint64_t count_vector(const Vector *vector) {
    uint64_t count = 0;
    EACH_WORD(i) count += __builtin_popcountll((*vector)[i]);
    return count;
}

/* A full adder for each bit: adds both of `pair` to `sum`. */
ALWAYS_INLINE void add_pair(Vector *sum, const Vector *pair, Vector *carry) {
    Vector odd = pair[0] ^ pair[1];
    *carry = (pair[0] & pair[1]) | (*sum & odd);
    *sum ^= odd;
}

/* Harley and Seal's method: adders reduce eight vectors to one of carries, and only that is
 * counted. */
ALWAYS_INLINE uint64_t count_bytes(const char *at, size_t len) {
    uint64_t count = 0;
    if (len >= 8 * sizeof(Vector)) {
        Vector ones = {0}, twos = {0}, fours = {0};
        for (; len >= 8 * sizeof(Vector); at += 8 * sizeof(Vector), len -= 8 * sizeof(Vector)) {
            Vector to_twos[BLOCK_VECTORS], to_fours[2], eights;
            read_ahead(at, len, 8 * sizeof(Vector));
            EACH_VECTOR(i) add_pair(&ones, (const Vector *)at + 2 * i, &to_twos[i]);
            add_pair(&twos, &to_twos[0], &to_fours[0]);
            add_pair(&twos, &to_twos[2], &to_fours[1]);
            add_pair(&fours, to_fours, &eights);
            count += 8 * count_vector(&eights);
        }
        count += 4 * count_vector(&fours) + 2 * count_vector(&twos) + count_vector(&ones);
    }
    for (; len >= sizeof(Word); at += sizeof(Word), len -= sizeof(Word))
        count += __builtin_popcountll(*(const Word *)at);
    for (; len > 0; at++, len--) count += __builtin_popcount((uint8_t)*at);
    return count;
}

/* How many of the leading bytes are like those of `filler`. */
ALWAYS_INLINE size_t span_bytes(const char *bytes, size_t len, uint64_t filler) {
    size_t at = 0;
    for (; len - at >= BLOCK_SIZE; at += BLOCK_SIZE) {
        Vector other = {0};
        read_ahead(bytes + at, len - at, BLOCK_SIZE);
        EACH_VECTOR(i) other |= ((const Vector *)(bytes + at))[i] ^ filler;
        uint64_t any = 0;
        EACH_WORD(i) any |= other[i];
        if (any) break;
    }
    while (len - at >= sizeof(Word) && *(const Word *)(bytes + at) == filler) at += sizeof(Word);
    while (at < len && bytes[at] == (char)filler) at++;
    return at;
}

static NOINLINE const Vector *pad_block(Str source, size_t at, Vector *spare) {
    memset(spare, 0, BLOCK_SIZE);
    if (at < source.len) memcpy(spare, source.ptr + at, source.len - at);
    return spare;
}

ALWAYS_INLINE const Vector *block_at(Str source, size_t at, Vector *spare) {
    return LIKELY(at + BLOCK_SIZE <= source.len) ? (const Vector *)(source.ptr + at)
                                                 : pad_block(source, at, spare);
}

/* Takes in one of the sources after the first. */
ALWAYS_INLINE void gather(BitsOperation operation, Vector *others, Vector *repeated,
                          const Vector *source) {
    if (operation == BITS_ONE) *repeated |= *others & *source;
    if (operation == BITS_AND) *others &= *source;
    else if (operation == BITS_XOR) *others ^= *source;
    else *others |= *source;
}

ALWAYS_INLINE void conclude(BitsOperation operation, Vector *out, const Vector *first,
                            const Vector *others, const Vector *repeated) {
    switch (operation) {
    case BITS_AND:
    case BITS_ANDOR: *out = *first & *others; break;
    case BITS_OR: *out = *first | *others; break;
    case BITS_XOR: *out = *first ^ *others; break;
    case BITS_ONE: *out = (*first ^ *others) & ~*repeated; break;
    case BITS_NOT: *out = ~*first; break;
    case BITS_DIFF: *out = *first & ~*others; break;
    case BITS_DIFF1: *out = ~*first & *others; break;
    }
}

/* A block of the result is finished in registers before it is stored, which is why a source may be
 * overwritten. A source that has run out is dropped, so that short ones cost only their length. */
ALWAYS_INLINE void combine_blocks(BitsOperation operation, char *out, size_t len, Str *sources,
                                  size_t count) {
    Vector spare[BLOCK_VECTORS];
    for (size_t at = 0; at < len; at += BLOCK_SIZE) {
        Vector others[BLOCK_VECTORS], repeated[BLOCK_VECTORS];
        EACH_VECTOR(i) {
            repeated[i] = (Vector){0};
            others[i] = operation == BITS_AND ? ~repeated[i] : repeated[i];
        }
        for (size_t source = count - 1; source > 0; source--) {
            const Vector *block = block_at(sources[source], at, spare);
            EACH_VECTOR(i) gather(operation, &others[i], &repeated[i], &block[i]);
            if (UNLIKELY(block == spare)) sources[source] = sources[--count];
        }
        const Vector *first = block_at(sources[0], at, spare);
        Vector *result = LIKELY(len - at >= BLOCK_SIZE) ? (Vector *)(out + at) : spare;
        EACH_VECTOR(i) conclude(operation, &result[i], &first[i], &others[i], &repeated[i]);
        if (result == spare) memcpy(out + at, spare, len - at);
    }
}

/* Gives each operation a loop of its own. */
ALWAYS_INLINE void combine_bytes(BitsOperation operation, char *out, size_t len, Str *sources,
                                 size_t count) {
    switch (operation) {
    case BITS_AND: combine_blocks(BITS_AND, out, len, sources, count); break;
    case BITS_OR: combine_blocks(BITS_OR, out, len, sources, count); break;
    case BITS_XOR: combine_blocks(BITS_XOR, out, len, sources, count); break;
    case BITS_ONE: combine_blocks(BITS_ONE, out, len, sources, count); break;
    case BITS_NOT: combine_blocks(BITS_NOT, out, len, sources, count); break;
    case BITS_DIFF: combine_blocks(BITS_DIFF, out, len, sources, count); break;
    case BITS_DIFF1: combine_blocks(BITS_DIFF1, out, len, sources, count); break;
    case BITS_ANDOR: combine_blocks(BITS_ANDOR, out, len, sources, count); break;
    }
}

/* ---- The choice of instructions */

#ifdef FOR_AVX2
/* It counts a whole cache line in one instruction. */
FOR_AVX512 static uint64_t count_avx512(const char *at, size_t len) {
    size_t head = MIN(len, -(uintptr_t)at % CACHE_LINE), lines = (len - head) / CACHE_LINE / 4 * 4;
    const __m512i *line = (const __m512i *)(at + head);
    __m512i sums[4] = {0};
    for (const __m512i *end = line + lines; line < end; line += 4)
        UNROLLED(i, 4) sums[i] += _mm512_popcnt_epi64(line[i]);
    return count_bytes(at, head) + _mm512_reduce_add_epi64(sums[0] + sums[1] + sums[2] + sums[3]) +
           count_bytes((const char *)line, len - head - lines * CACHE_LINE);
}

FOR_AVX2 static uint64_t count_avx2(const char *bytes, size_t len) {
    return count_bytes(bytes, len);
}

FOR_AVX2 static size_t span_avx2(const char *bytes, size_t len, uint64_t filler) {
    return span_bytes(bytes, len, filler);
}

FOR_AVX2 static void combine_avx2(BitsOperation operation, char *out, size_t len, Str *sources,
                                  size_t count) {
    combine_bytes(operation, out, len, sources, count);
}
#endif

/* ---- Ranges of bits */

/* The bits of its byte that lie at or after `offset`. */
static unsigned mask_from(uint64_t offset) { return 0xffu >> offset % 8; }

uint64_t bits_count(const char *bytes, uint64_t start, uint64_t end) {
    if (start >= end) return 0;
    size_t first = start / 8, len = end / 8 - first;
    uint64_t count = SIMD_CHOOSE(
        SIMD_AVX512, count_avx512(bytes + first, len),
        SIMD_CHOOSE(SIMD_AVX2, count_avx2(bytes + first, len), count_bytes(bytes + first, len)));
    if (end % 8) count += __builtin_popcount((uint8_t)bytes[end / 8] & ~mask_from(end));
    if (start % 8) count -= __builtin_popcount((uint8_t)bytes[first] & ~mask_from(start));
    return count;
}

uint64_t bits_find(const char *bytes, uint64_t start, uint64_t end, bool bit) {
    if (start >= end) return end;
    uint64_t filler = bit ? 0 : UINT64_MAX;
    size_t at = start / 8;
    uint8_t found = ((uint8_t)bytes[at] ^ filler) & mask_from(start);
    if (!found) {
        size_t len = (end + 7) / 8 - ++at;
        at += SIMD_CHOOSE(SIMD_AVX2, span_avx2(bytes + at, len, filler),
                          span_bytes(bytes + at, len, filler));
        if (at * 8 >= end) return end;
        found = (uint8_t)bytes[at] ^ filler;
    }
    uint64_t offset = at * 8 + __builtin_clz((uint32_t)found << 24);
    return MIN(offset, end);
}

void bits_combine(BitsOperation operation, char *out, size_t len, Str *sources, size_t count) {
    /* AND alone cannot drop a source that has run out, but from there on it gives zeros. */
    size_t live = len;
    if (operation == BITS_AND)
        for (size_t i = 0; i < count; i++) live = MIN(live, sources[i].len);

    SIMD_CHOOSE(SIMD_AVX2, combine_avx2(operation, out, live, sources, count),
                combine_bytes(operation, out, live, sources, count));
    memset(out + live, 0, len - live);
}

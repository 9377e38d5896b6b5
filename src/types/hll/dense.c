/* Loops over all registers. Three bytes hold a group of four registers. With AVX2, eight groups
 * make a block, which is one vector when it is spread out. */
#include "types/hll/dense.h"

#include "base/str.h"
#include "types/simd.h"

#ifdef FOR_AVX2
#include <immintrin.h>
#endif

enum { VALUE_MASK = HLL_VALUES - 1, GROUPS = HLL_REGISTERS / 4, BLOCK_GROUPS = 8 };

/* ---- Single registers ---- */

/* Two bytes that hold a register. They lie within its group, so never past the end. */
typedef struct {
    size_t offset;
    unsigned shift;
} Window;

static Window window_of(unsigned index) {
    size_t offset = index / 4 * 3 + index % 4 / 2;
    return (Window){offset, index * 6 - (unsigned)offset * 8};
}

static unsigned load_window(const char *packed, Window window) {
    const uint8_t *bytes = (const uint8_t *)packed + window.offset;
    return bytes[0] | bytes[1] << 8;
}

unsigned hll_dense_get(const char *packed, unsigned index) {
    Window window = window_of(index);
    return load_window(packed, window) >> window.shift & VALUE_MASK;
}

void hll_dense_set(char *packed, HllMark mark) {
    Window window = window_of(mark.index);
    unsigned bits = load_window(packed, window) & ~(VALUE_MASK << window.shift);
    bits |= mark.value << window.shift;
    packed[window.offset] = (char)bits;
    packed[window.offset + 1] = (char)(bits >> 8);
}

/* ---- For any processor ---- */

static void merge_groups(uint8_t *values, const char *packed, size_t first, size_t end) {
    for (size_t group = first; group < end; group++) {
        const uint8_t *bytes = (const uint8_t *)packed + 3 * group;
        uint32_t bits = bytes[0] | bytes[1] << 8 | bytes[2] << 16;
        for (size_t i = 4 * group; i < 4 * group + 4; i++, bits >>= 6)
            values[i] = MAX(values[i], bits & VALUE_MASK);
    }
}

static void pack_groups(char *packed, const uint8_t *values, size_t first, size_t end) {
    for (size_t group = first; group < end; group++) {
        const uint8_t *four = values + 4 * group;
        uint32_t bits = four[0] | four[1] << 6 | four[2] << 12 | four[3] << 18;
        for (size_t i = 3 * group; i < 3 * group + 3; i++, bits >>= 8) packed[i] = (char)bits;
    }
}

/* Neighbours go to different tallies, since they are often equal and would wait for each other. */
HllHistogram hll_dense_histogram(const HllRegisters *registers) {
    enum { TALLIES = 4 };
    HllHistogram tallies[TALLIES] = {0};
    for (size_t i = 0; i < HLL_REGISTERS; i++) tallies[i % TALLIES].counts[registers->values[i]]++;
    for (size_t i = 1; i < TALLIES; i++)
        for (size_t value = 0; value < HLL_VALUES; value++)
            tallies[0].counts[value] += tallies[i].counts[value];
    return tallies[0];
}

/* ---- For AVX2 ---- */

#ifdef FOR_AVX2

/* A block is loaded with four bytes to spare at each end, so that each half of the vector gets four
 * groups. The first and last blocks have no such bytes. */
FOR_AVX2 static void merge_avx2(uint8_t *values, const char *packed) {
    const __m256i windows =
        _mm256_setr_epi8(4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, 15, //
                         0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11);
    merge_groups(values, packed, 0, BLOCK_GROUPS);
#pragma GCC unroll 2
    for (size_t group = BLOCK_GROUPS; group < GROUPS - BLOCK_GROUPS; group += BLOCK_GROUPS) {
        __m256i bits = _mm256_loadu_si256((const __m256i *)(packed + 3 * group - 4));
        /* Each 16-bit lane gets two registers, which the product moves to its top 12 bits. */
        bits = _mm256_mullo_epi16(_mm256_shuffle_epi8(bits, windows), _mm256_set1_epi32(0x10010));
        __m256i even = _mm256_srli_epi16(bits, 4) & _mm256_set1_epi16(VALUE_MASK);
        __m256i odd = _mm256_srli_epi16(bits, 2) & _mm256_set1_epi16(VALUE_MASK << 8);
        __m256i *block = (__m256i *)(values + 4 * group);
        *block = _mm256_max_epu8(*block, even | odd);
    }
    merge_groups(values, packed, GROUPS - BLOCK_GROUPS, GROUPS);
}

/* Each store runs four bytes into what the next one writes. */
FOR_AVX2 static void pack_avx2(char *packed, const uint8_t *values) {
    const __m256i squeeze = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
    for (size_t group = 0; group < GROUPS - BLOCK_GROUPS; group += BLOCK_GROUPS) {
        __m256i bits = *(const __m256i *)(values + 4 * group);
        bits = _mm256_maddubs_epi16(bits, _mm256_set1_epi16(1 | 1 << (8 + 6)));
        bits = _mm256_madd_epi16(bits, _mm256_set1_epi32(1 | 1 << (16 + 12)));
        bits = _mm256_shuffle_epi8(bits, squeeze);
        _mm_storeu_si128((__m128i *)(packed + 3 * group), _mm256_castsi256_si128(bits));
        _mm_storeu_si128((__m128i *)(packed + 3 * group + 12), _mm256_extracti128_si256(bits, 1));
    }
    pack_groups(packed, values, GROUPS - BLOCK_GROUPS, GROUPS);
}

/* Values are weighed in bands of eight, whose relative weights fit in a byte. Most chunks have none
 * in the upper bands. */
enum { BAND = 8, CHUNK_BLOCKS = 16 };

FOR_AVX2 static __m256i add_bytes(__m256i bytes) {
    return _mm256_sad_epu8(bytes, _mm256_setzero_si256());
}

FOR_AVX2 static uint64_t add_words(__m256i words) {
    return (uint64_t)words[0] + words[1] + words[2] + words[3];
}

FOR_AVX2 static __m256i weigh_band(const __m256i *chunk, int first) {
    const __m256i weights = _mm256_set1_epi64x(0x0102040810204080);
    __m256i sum = {0};
#pragma GCC unroll 4
    for (size_t block = 0; block < CHUNK_BLOCKS; block++) {
        /* A value outside the band gets its top bit set, for which the shuffle gives zero. */
        __m256i place = _mm256_sub_epi8(chunk[block], _mm256_set1_epi8((char)first));
        place = _mm256_adds_epu8(place, _mm256_set1_epi8(0x80 - BAND));
        sum += add_bytes(_mm256_shuffle_epi8(weights, place));
    }
    return sum << (HLL_LOW_MAX - (first + BAND - 1));
}

FOR_AVX2 static bool weigh_avx2(const uint8_t *values, HllWeight *weight) {
    __m256i all_zeros = {0}, sum = {0};
    const __m256i *end = (const __m256i *)(values + HLL_REGISTERS);
    for (const __m256i *chunk = (const __m256i *)values; chunk < end; chunk += CHUNK_BLOCKS) {
        __m256i highest = {0}, zeros = {0};
#pragma GCC unroll 16
        for (size_t block = 0; block < CHUNK_BLOCKS; block++) {
            highest = _mm256_max_epu8(highest, chunk[block]);
            zeros = _mm256_sub_epi8(zeros, _mm256_cmpeq_epi8(chunk[block], _mm256_setzero_si256()));
        }
        all_zeros += add_bytes(zeros);
        for (int first = 1;; first += BAND) {
            if (!_mm256_movemask_epi8(
                    _mm256_cmpgt_epi8(highest, _mm256_set1_epi8((char)(first - 1)))))
                break;
            if (first + BAND - 1 > HLL_LOW_MAX) return false;
            sum += weigh_band(chunk, first);
        }
    }
    *weight = (HllWeight){add_words(all_zeros), add_words(sum)};
    return true;
}

/* ---- For AVX-512, where a block is sixteen groups ---- */

enum { WIDE_GROUPS = 2 * BLOCK_GROUPS };
#define WIDE_BYTES_MASK ((UINT64_C(1) << 3 * WIDE_GROUPS) - 1)

typedef uint8_t WideBytes __attribute__((vector_size(4 * WIDE_GROUPS)));

/* Byte i of the result is i / `per` * `step` + i % `per`. */
FOR_AVX512 static __m512i places_by(unsigned per, unsigned step) {
    WideBytes places;
#pragma GCC unroll 64
    for (unsigned i = 0; i < sizeof places; i++) places[i] = (uint8_t)(i / per * step + i % per);
    return (__m512i)places;
}

FOR_AVX512 static void merge_avx512(uint8_t *values, const char *packed) {
    const __m512i spread = places_by(8, 6), shifts = _mm512_set1_epi64(0x2a241e18120c0600);
    for (size_t group = 0; group < GROUPS; group += WIDE_GROUPS) {
        __m512i bits = _mm512_maskz_loadu_epi8(WIDE_BYTES_MASK, packed + 3 * group);
        bits = _mm512_multishift_epi64_epi8(shifts, _mm512_permutexvar_epi8(spread, bits));
        __m512i *block = (__m512i *)(values + 4 * group);
        *block = _mm512_max_epu8(*block, bits & _mm512_set1_epi8(VALUE_MASK));
    }
}

FOR_AVX512 static void pack_avx512(char *packed, const uint8_t *values) {
    const __m512i squeeze = places_by(3, 4);
    for (size_t group = 0; group < GROUPS; group += WIDE_GROUPS) {
        __m512i bits = *(const __m512i *)(values + 4 * group);
        bits = _mm512_maddubs_epi16(bits, _mm512_set1_epi16(1 | 1 << (8 + 6)));
        bits = _mm512_madd_epi16(bits, _mm512_set1_epi32(1 | 1 << (16 + 12)));
        _mm512_mask_storeu_epi8(packed + 3 * group, WIDE_BYTES_MASK,
                                _mm512_permutexvar_epi8(squeeze, bits));
    }
}

#endif

void hll_dense_merge(HllRegisters *registers, const char *packed) {
    uint8_t *values = registers->values;
    SIMD_CHOOSE(SIMD_AVX512, merge_avx512(values, packed),
                SIMD_CHOOSE(SIMD_AVX2, merge_avx2(values, packed),
                            merge_groups(values, packed, 0, GROUPS)));
}

void hll_dense_pack(char *packed, const HllRegisters *registers) {
    const uint8_t *values = registers->values;
    SIMD_CHOOSE(
        SIMD_AVX512, pack_avx512(packed, values),
        SIMD_CHOOSE(SIMD_AVX2, pack_avx2(packed, values), pack_groups(packed, values, 0, GROUPS)));
}

bool hll_dense_weigh(UNUSED const HllRegisters *registers, UNUSED HllWeight *weight) {
    return SIMD_CHOOSE(SIMD_AVX2, weigh_avx2(registers->values, weight), false);
}

/* The bit algorithms, against models that take one bit at a time. Every test runs with each level
 * of vector instructions that this processor has. Strings have blocks of their exact size, so that
 * the address sanitizer sees any access past an end. */
#include "types/bits.h"

#include "base/mem.h"
#include "base/random.h"
#include "types/simd.h"
#include "unit.h"

enum { ROUNDS = 1500, MAX_LEN = 900, MAX_SOURCES = 5 };

static bool bit_at(Str bytes, uint64_t offset) {
    return offset / 8 < bytes.len && (uint8_t)bytes.ptr[offset / 8] >> (7 - offset % 8) & 1;
}

/* Noise, or all zeros or all ones but for a few bits. */
static char *random_bytes(size_t len) {
    char *bytes = mem_alloc(MAX(len, 1));
    bool noise = random_below(2);
    memset(bytes, random_below(2) ? 0xff : 0, len);
    for (size_t i = 0; i < len; i++) {
        if (noise) bytes[i] = (char)random_next();
        else if (random_below(len) == 0) bytes[i] = (char)(bytes[i] ^ 1 << random_below(8));
    }
    return bytes;
}

/* Often one that ends on or beside the edge of a vector. */
static size_t random_len(void) {
    return random_below(2) ? random_below(MAX_LEN) : 32 * (1 + random_below(16)) - random_below(2);
}

static void reads_and_writes_fields(UNUSED void **state) {
    enum { LEN = 12 };
    for (unsigned width = 1; width <= 64; width++) {
        for (uint64_t offset = 0; offset < LEN * 8 + 9; offset++) {
            char *bytes = random_bytes(LEN), copy[LEN];
            Str before = {memcpy(copy, bytes, LEN), LEN};
            uint64_t expected = 0, value = random_next(), end = offset + width;
            for (uint64_t i = offset; i < end; i++) expected = expected << 1 | bit_at(before, i);
            assert_int_equal(bits_get((Str){bytes, LEN}, offset, width), expected);

            if (end <= LEN * 8) bits_put(bytes, offset, width, value);
            for (uint64_t i = 0; end <= LEN * 8 && i < LEN * 8; i++) {
                bool bit = i >= offset && i < end ? value >> (end - 1 - i) & 1 : bit_at(before, i);
                assert_int_equal(bit_at((Str){bytes, LEN}, i), bit);
            }
            mem_free(bytes);
        }
    }
}

static void check_range(Str bytes, uint64_t start, uint64_t end) {
    uint64_t count = 0, first[2] = {end, end};
    for (uint64_t i = end; i-- > start;) {
        count += bit_at(bytes, i);
        first[bit_at(bytes, i)] = i;
    }
    assert_int_equal(bits_count(bytes.ptr, start, end), count);
    assert_int_equal(bits_find(bytes.ptr, start, end, false), first[0]);
    assert_int_equal(bits_find(bytes.ptr, start, end, true), first[1]);
}

static void counts_and_finds_in_ranges(UNUSED void **state) {
    for (int round = 0; round < ROUNDS; round++) {
        size_t len = random_len();
        Str bytes = {random_bytes(len), len};
        uint64_t start = random_below(len * 8 + 1), rest = len * 8 - start;
        check_range(bytes, 0, len * 8);
        check_range(bytes, start, start + random_below(rest + 1));
        check_range(bytes, start, start + random_below(MIN(rest, 20) + 1));
        mem_free((char *)bytes.ptr);
    }
}

static bool combined_bit(BitsOperation operation, const Str *sources, size_t count, uint64_t at) {
    bool first = bit_at(sources[0], at);
    size_t ones = 0;
    for (size_t i = 0; i < count; i++) ones += bit_at(sources[i], at);
    const bool results[] = {
        [BITS_AND] = ones == count,
        [BITS_OR] = ones > 0,
        [BITS_XOR] = ones % 2,
        [BITS_ONE] = ones == 1,
        [BITS_NOT] = !first,
        [BITS_DIFF] = first && ones == 1,
        [BITS_DIFF1] = !first && ones > 0,
        [BITS_ANDOR] = first && ones > 1,
    };
    return results[operation];
}

static void check_combination(BitsOperation operation, size_t count, bool in_place) {
    Str sources[MAX_SOURCES], given[MAX_SOURCES];
    size_t len = 0;
    for (size_t i = 0; i < count; i++) {
        size_t source_len = random_len();
        given[i] = sources[i] = (Str){random_bytes(source_len), source_len};
        len = MAX(len, source_len);
    }
    char *out = random_bytes(len);
    if (in_place) {
        Str *shared = &given[random_below(count)];
        shared->ptr = memcpy(out, shared->ptr, shared->len);
    }
    bits_combine(operation, out, len, given, count);
    for (uint64_t at = 0; at < len * 8; at++)
        assert_int_equal(bit_at((Str){out, len}, at), combined_bit(operation, sources, count, at));
    for (size_t i = 0; i < count; i++) mem_free((char *)sources[i].ptr);
    mem_free(out);
}

static void combines_sources_of_any_lengths(UNUSED void **state) {
    for (int round = 0; round < ROUNDS; round++) {
        BitsOperation operation = round % (BITS_ANDOR + 1);
        size_t count = operation == BITS_NOT ? 1 : 1 + random_below(MAX_SOURCES);
        check_combination(operation, count, random_below(2));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_and_writes_fields),
        cmocka_unit_test(counts_and_finds_in_ranges),
        cmocka_unit_test(combines_sources_of_any_lengths),
    };
    random_seed(1);
    int failures = 0;
    for (SimdLevel level = SIMD_PORTABLE, best = simd_level(); level <= best; level++) {
        simd_limit(level);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}

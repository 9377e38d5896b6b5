/* HyperLogLog strings against a plain array of registers, with each level of vector instructions
 * that this processor has. Untrusted bytes get blocks of their exact size, so that the address
 * sanitizer sees any access past an end. */
#include "types/hll/hll.h"

#include "base/mem.h"
#include "base/random.h"
#include "types/simd.h"
#include "unit.h"

static void assert_holds(Str hll, const HllRegisters *model) {
    assert_int_not_equal(hll_form(hll), HLL_NEITHER);
    assert_true(hll_is_sound(hll));
    HllRegisters registers = {0};
    hll_merge(&registers, hll);
    assert_memory_equal(registers.values, model->values, HLL_REGISTERS);
    assert_int_equal(hll_count(hll), hll_count_registers(model));
}

/* Low values in a narrow range of registers make runs that split and join. */
static HllMark random_mark(unsigned range) {
    unsigned index = (HLL_REGISTERS - range / 2 + random_below(range)) % HLL_REGISTERS;
    return (HllMark){index, 1 + random_below(random_below(2000) ? 3 : 40)};
}

static void drafts_follow_the_model(UNUSED void **state) {
    for (int round = 0; round < 150; round++) {
        size_t max_len = random_below(6000);
        unsigned range = 2u << random_below(HLL_INDEX_BITS);
        HllRegisters model = {0};
        HllDraft draft;
        hll_draft_open(&draft, hll_empty(), max_len);
        for (uint64_t steps = random_below(3000); steps > 0; steps--) {
            HllMark mark = random_mark(range);
            assert_int_equal(hll_draft_raise(&draft, mark), mark.value > model.values[mark.index]);
            model.values[mark.index] = MAX(model.values[mark.index], mark.value);
        }
        Str hll = hll_draft_string(&draft);
        assert_true(hll_form(hll) == HLL_DENSE || hll.len <= MAX(max_len, hll_empty().len));
        assert_holds(hll, &model);

        for (uint64_t steps = random_below(500); steps > 0; steps--) {
            HllMark mark = random_mark(range);
            model.values[mark.index] = MAX(model.values[mark.index], mark.value);
        }
        hll_draft_raise_all(&draft, &model);
        assert_holds(hll_draft_string(&draft), &model);
    }
}

static void dense_loops_take_every_value(UNUSED void **state) {
    char *packed = mem_alloc(HLL_PACKED_SIZE);
    for (unsigned values = 1; values <= HLL_VALUES; values++) {
        HllRegisters stored, merged, expected;
        HllHistogram histogram = {0};
        for (size_t i = 0; i < HLL_REGISTERS; i++) {
            stored.values[i] = random_below(values);
            merged.values[i] = random_below(values);
            expected.values[i] = MAX(stored.values[i], merged.values[i]);
            histogram.counts[expected.values[i]]++;
        }
        hll_dense_pack(packed, &stored);
        hll_dense_merge(&merged, packed);
        assert_memory_equal(merged.values, expected.values, HLL_REGISTERS);
        HllHistogram actual = hll_dense_histogram(&merged);
        assert_memory_equal(actual.counts, histogram.counts, sizeof histogram.counts);

        HllWeight weight;
        bool is_weighed = hll_dense_weigh(&merged, &weight);
        assert_int_equal(is_weighed, simd_level() > SIMD_PORTABLE && values <= HLL_LOW_MAX + 1);
        if (!is_weighed) continue;
        assert_int_equal(weight.zeros, histogram.counts[0]);
        for (unsigned value = 1; value <= HLL_LOW_MAX; value++)
            weight.weight -= (uint64_t)histogram.counts[value] << (HLL_LOW_MAX - value);
        assert_int_equal(weight.weight, 0);
    }
    mem_free(packed);
}

/* The registers that the runs cover, or -1 if the last is cut short. */
static long coverage(const uint8_t *bytes, size_t len) {
    long covered = 0;
    for (size_t i = 0; i < len; i++) {
        if (bytes[i] >= 0x80) covered += bytes[i] % 4 + 1;
        else if (bytes[i] < 0x40) covered += bytes[i] + 1;
        else if (++i == len) return -1;
        else covered += (bytes[i - 1] - 0x40) * 256 + bytes[i] + 1;
    }
    return covered;
}

static void judges_any_bytes(UNUSED void **state) {
    static const uint8_t alphabet[] = {0, 1, 0x3f, 0x80, 0x83, 0xff, 0xc1, 0x40, 0x40, 0x41, 0x7f};
    size_t sound = 0;
    for (int round = 0; round < 30000; round++) {
        size_t len = random_below(200), kinds = 6 + random_below(6);
        uint8_t *bytes = mem_alloc(MAX(len, 1));
        for (size_t i = 0; i < len; i++) bytes[i] = alphabet[random_below(kinds)];
        long missing = len < 2 ? 0 : HLL_REGISTERS - coverage(bytes, len - 2);
        if (missing > 0 && missing <= HLL_REGISTERS && random_below(4)) {
            missing -= (long)random_below(3);
            bytes[len - 2] = 0x40 | (missing >> 8 & 0x3f);
            bytes[len - 1] = (uint8_t)missing;
        }
        bool expected = coverage(bytes, len) == HLL_REGISTERS;
        assert_int_equal(hll_sparse_is_sound((Str){(char *)bytes, len}), expected);
        sound += expected;
        mem_free(bytes);
    }
    assert_true(sound > 1000);
}

static void passes_its_self_test(UNUSED void **state) { assert_null(hll_self_test()); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drafts_follow_the_model),
        cmocka_unit_test(dense_loops_take_every_value),
        cmocka_unit_test(judges_any_bytes),
        cmocka_unit_test(passes_its_self_test),
    };
    random_seed(1);
    int failures = 0;
    for (SimdLevel level = SIMD_PORTABLE, best = simd_level(); level <= best; level++) {
        simd_limit(level);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}

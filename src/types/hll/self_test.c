/* PFSELFTEST: checks that this build, on this processor, gets HyperLogLogs right. It takes a few
 * milliseconds, and its input is fixed, so it cannot fail by chance. */
#include <math.h>

#include "base/number.h"
#include "types/hll/hll.h"

enum { ELEMENTS = 100000, MAX_SPARSE_LEN = 3000 };

/* Five standard errors. */
#define TOLERANCE (5 * 1.04 / sqrt(HLL_REGISTERS))

static bool holds(Str hll, const HllRegisters *expected) {
    if (hll_form(hll) == HLL_NEITHER || !hll_is_sound(hll)) return false;
    HllRegisters actual = {0};
    hll_merge(&actual, hll);
    return memcmp(actual.values, expected->values, HLL_REGISTERS) == 0;
}

/* Every register holds every value once, beside neighbours that differ. */
static const char *test_packing(void) {
    HllRegisters registers;
    char packed[HLL_PACKED_SIZE], singly[HLL_PACKED_SIZE] = {0};
    for (unsigned round = 0; round < HLL_VALUES; round++) {
        for (unsigned i = 0; i < HLL_REGISTERS; i++) {
            registers.values[i] = (round + i * 37 + i / 61) % HLL_VALUES;
            hll_dense_set(singly, (HllMark){i, registers.values[i]});
        }
        hll_dense_pack(packed, &registers);
        if (memcmp(packed, singly, sizeof packed) != 0) return "registers are packed wrongly";
        for (unsigned i = 0; i < HLL_REGISTERS; i++)
            if (hll_dense_get(packed, i) != registers.values[i]) return "a register is misread";
    }
    return NULL;
}

static const char *test_counting(void) {
    HllRegisters model = {0};
    HllDraft draft;
    hll_draft_open(&draft, hll_empty(), MAX_SPARSE_LEN);
    for (int64_t added = 1, checkpoint = 1; added <= ELEMENTS; added++) {
        char digits[NUMBER_MAX_LEN];
        HllMark mark = hll_mark((Str){digits, number_format(digits, added)});
        bool raises = mark.value > model.values[mark.index];
        if (raises) model.values[mark.index] = (uint8_t)mark.value;
        if (hll_draft_raise(&draft, mark) != raises) return "a change is misreported";
        if (added < checkpoint) continue;

        checkpoint *= 10;
        Str hll = hll_draft_string(&draft);
        if (!holds(hll, &model)) return "a register is lost";
        uint64_t count = hll_count(hll);
        if (count != hll_count_registers(&model)) return "the forms give different counts";
        if (fabs((double)count / (double)added - 1) > TOLERANCE) return "a count is too far off";
    }
    return NULL;
}

const char *hll_self_test(void) {
    const char *failure = test_packing();
    return failure ? failure : test_counting();
}

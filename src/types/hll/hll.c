/* The header, the hash function and the estimator, and the choice between the two forms. */
#include "types/hll/hll.h"

#include <math.h>

enum {
    FORM_AT = 4,
    COUNT_AT = 8,
    STALE_AT = HLL_HEADER_SIZE - 1,
    STALE = 0x80,
    RANK_BITS = 64 - HLL_INDEX_BITS,
};

static uint64_t little_endian(uint64_t word) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

/* ---- The header ---- */

HllForm hll_form(Str string) {
    if (string.len < HLL_HEADER_SIZE || memcmp(string.ptr, "HYLL", FORM_AT) != 0)
        return HLL_NEITHER;
    if (string.ptr[FORM_AT] == HLL_DENSE && string.len == HLL_DENSE_SIZE) return HLL_DENSE;
    return string.ptr[FORM_AT] == HLL_SPARSE ? HLL_SPARSE : HLL_NEITHER;
}

static bool is_dense(Str hll) { return hll.ptr[FORM_AT] == HLL_DENSE; }

bool hll_is_sound(Str hll) { return is_dense(hll) || hll_sparse_is_sound(hll_body(hll)); }

Str hll_empty(void) { return STR("HYLL\1\0\0\0\0\0\0\0\0\0\0\0\x7f\xff"); }

bool hll_cached_count(Str hll, uint64_t *count) {
    *count = little_endian(load_u64(hll.ptr + COUNT_AT));
    return !(hll.ptr[STALE_AT] & STALE);
}

void hll_cache_count(char *hll, uint64_t count) {
    count = little_endian(count);
    memcpy(hll + COUNT_AT, &count, sizeof count);
}

void hll_forget_count(char *hll) { hll[STALE_AT] = (char)(hll[STALE_AT] | STALE); }

/* ---- Elements ---- */

#define MURMUR_FACTOR UINT64_C(0xc6a4a7935bd1e995)
#define MURMUR_SEED UINT64_C(0xadc83b19)

static uint64_t fold(uint64_t word) { return word ^ word >> 47; }

/* Austin Appleby's MurmurHash64A, with the seed that the format fixes. */
static uint64_t murmur(Str bytes) {
    uint64_t hash = MURMUR_SEED ^ bytes.len * MURMUR_FACTOR, tail = 0;
    for (; bytes.len >= sizeof hash; bytes = str_skip(bytes, sizeof hash)) {
        hash ^= fold(little_endian(load_u64(bytes.ptr)) * MURMUR_FACTOR) * MURMUR_FACTOR;
        hash *= MURMUR_FACTOR;
    }
    for (size_t i = bytes.len; i-- > 0;) tail = tail << 8 | (uint8_t)bytes.ptr[i];
    if (bytes.len > 0) hash = (hash ^ tail) * MURMUR_FACTOR;
    return fold(fold(hash) * MURMUR_FACTOR);
}

HllMark hll_mark(Str element) {
    uint64_t hash = murmur(element);
    unsigned zeros = __builtin_ctzll(hash >> HLL_INDEX_BITS | UINT64_C(1) << RANK_BITS);
    return (HllMark){hash % HLL_REGISTERS, zeros + 1};
}

/* ---- The estimate ----
 *
 * This is the improved raw estimator of Otmar Ertl, "New cardinality estimation algorithms for
 * HyperLogLog sketches" (2017). Each series is summed until a term no longer changes it. */

/* x + the sum over k >= 1 of x^(2^k) 2^(k-1), which corrects for registers that are still zero. */
static double sigma(double x) {
    if (x == 1) return INFINITY;
    double sum = x;
    for (uint64_t weight = 1;; weight *= 2) {
        x *= x;
        double next = sum + x * (double)weight;
        if (next == sum) return sum;
        sum = next;
    }
}

/* (1 - x - the sum over k >= 1 of (1 - x^(2^-k))^2 2^-k) / 3, likewise for those that are full. */
static double tau(double x) {
    if (x == 0 || x == 1) return 0;
    double sum = 1 - x;
    for (int k = 1;; k++) {
        x = sqrt(x);
        double next = sum - ldexp((1 - x) * (1 - x), -k);
        if (next == sum) return sum / 3;
        sum = next;
    }
}

/* `sum` stands for the registers that are not zero. */
static uint64_t estimate(double zeros, double sum) {
    const double m = HLL_REGISTERS, alpha = 0.5 * M_LOG2E;
    double count = round(alpha * m * m / (sum + m * sigma(zeros / m)));
    return (uint64_t)MIN(count, 0x1p63);
}

static uint64_t estimate_by_weight(HllWeight weight) {
    return estimate((double)weight.zeros, (double)weight.weight / (UINT64_C(1) << HLL_LOW_MAX));
}

uint64_t hll_count_registers(const HllRegisters *registers) {
    HllWeight weight;
    if (hll_dense_weigh(registers, &weight)) return estimate_by_weight(weight);
    HllHistogram histogram = hll_dense_histogram(registers);
    double sum = HLL_REGISTERS * tau(1 - (double)histogram.counts[RANK_BITS + 1] / HLL_REGISTERS);
    for (size_t value = RANK_BITS; value > 0; value--) sum = (sum + histogram.counts[value]) / 2;
    return estimate(histogram.counts[0], sum);
}

void hll_merge(HllRegisters *registers, Str hll) {
    if (is_dense(hll)) hll_dense_merge(registers, hll_body(hll).ptr);
    else hll_sparse_merge(registers, hll_body(hll));
}

void hll_pack(char *hll, const HllRegisters *registers) {
    hll[FORM_AT] = HLL_DENSE;
    hll_dense_pack(hll + HLL_HEADER_SIZE, registers);
}

uint64_t hll_count(Str hll) {
    if (!is_dense(hll)) return estimate_by_weight(hll_sparse_weigh(hll_body(hll)));
    HllRegisters registers = {0};
    hll_merge(&registers, hll);
    return hll_count_registers(&registers);
}

/* ---- Drafts ---- */

void hll_draft_open(HllDraft *draft, Str hll, size_t max_sparse_len) {
    memcpy(draft->bytes, hll.ptr, hll.len);
    draft->form = hll_form(hll);
    draft->runs = (HllRuns){.bytes = draft->bytes + HLL_HEADER_SIZE, .len = hll_body(hll).len};
    draft->max_runs_len = max_sparse_len - MIN(max_sparse_len, HLL_HEADER_SIZE);
}

Str hll_draft_string(const HllDraft *draft) {
    size_t body_len = draft->form == HLL_DENSE ? HLL_PACKED_SIZE : draft->runs.len;
    return (Str){draft->bytes, HLL_HEADER_SIZE + body_len};
}

static void pack(HllDraft *draft, const HllRegisters *registers) {
    draft->form = HLL_DENSE;
    hll_pack(draft->bytes, registers);
}

NOINLINE void hll_draft_make_dense(HllDraft *draft) {
    HllRegisters registers = {0};
    hll_merge(&registers, hll_draft_string(draft));
    pack(draft, &registers);
}

bool hll_draft_raise(HllDraft *draft, HllMark mark) {
    if (draft->form == HLL_SPARSE) {
        HllOutcome outcome = hll_sparse_raise(&draft->runs, mark, draft->max_runs_len);
        if (outcome != HLL_OUTGROWN) return outcome == HLL_RAISED;
        hll_draft_make_dense(draft);
    }
    char *packed = draft->bytes + HLL_HEADER_SIZE;
    if (hll_dense_get(packed, mark.index) >= mark.value) return false;
    hll_dense_set(packed, mark);
    return true;
}

static bool is_zero(const uint8_t *line) {
    typedef uint64_t Words __attribute__((vector_size(16), may_alias));
    const Words *words = (const Words *)line;
    Words any = words[0] | words[1] | words[2] | words[3];
    return !(any[0] | any[1]);
}

/* Runs take the registers one by one, since their spelling and the moment at which they outgrow
 * their limit depend on that. */
void hll_draft_raise_all(HllDraft *draft, const HllRegisters *registers) {
    for (unsigned line = 0; line < HLL_REGISTERS && draft->form == HLL_SPARSE; line += CACHE_LINE) {
        if (is_zero(registers->values + line)) continue;
        for (unsigned first = line; first < line + CACHE_LINE; first += sizeof(uint64_t)) {
            for (uint64_t left = little_endian(load_u64(registers->values + first)); left;) {
                unsigned byte = __builtin_ctzll(left) / 8;
                hll_draft_raise(draft, (HllMark){first + byte, registers->values[first + byte]});
                left &= ~(UINT64_C(0xff) << 8 * byte);
            }
        }
    }
    if (draft->form == HLL_DENSE) pack(draft, registers);
}

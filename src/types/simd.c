/* Asks the processor for its vector instructions. */
#include "types/simd.h"

static SimdLevel limit = SIMD_BEST;

void simd_limit(SimdLevel most) { limit = most; }

SimdLevel simd_level(void) {
#ifdef __x86_64__
    if (limit >= SIMD_AVX512 && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vpopcntdq"))
        return SIMD_AVX512;
    if (limit >= SIMD_AVX2 && __builtin_cpu_supports("avx2")) return SIMD_AVX2;
#endif
    return SIMD_PORTABLE;
}

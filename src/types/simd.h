/* Which vector instructions the loops over long strings may use. A function marked FOR_AVX2 or
 * FOR_AVX512 must be called only at that level or above. */
#pragma once

typedef enum { SIMD_PORTABLE, SIMD_AVX2, SIMD_AVX512, SIMD_BEST = SIMD_AVX512 } SimdLevel;

#ifdef __x86_64__
#define FOR_AVX2 __attribute__((target("avx2,popcnt")))
#define FOR_AVX512 __attribute__((target("avx2,popcnt,avx512bw,avx512vbmi,avx512vpopcntdq")))
/* Evaluates one of them. Other processors do not even compile the first. */
#define SIMD_CHOOSE(level, fast, otherwise) (simd_level() >= (level) ? (fast) : (otherwise))
#else
#define SIMD_CHOOSE(level, fast, otherwise) (otherwise)
#endif

/* The best that the processor has, within the limit. */
SimdLevel simd_level(void);
void simd_limit(SimdLevel most);

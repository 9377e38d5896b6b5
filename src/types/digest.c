/* Digests on any processor. */
#include "types/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "types/simd.h"

uint64_t digest_of(Str bytes) {
    return SIMD_CHOOSE(SIMD_AVX2, digest_with_avx2(bytes), XXH3_64bits(bytes.ptr, bytes.len));
}

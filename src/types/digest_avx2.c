/* xxHash picks its instructions when it is compiled, so the Makefile builds this file for AVX2. */
#include "types/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t digest_with_avx2(Str bytes) { return XXH3_64bits(bytes.ptr, bytes.len); }

/* The hash by which clients know a string: XXH3 with no secret, as in Redis. */
#pragma once

#include "base/str.h"

uint64_t digest_of(Str bytes);
/* The same, for digest_of alone. */
uint64_t digest_with_avx2(Str bytes);

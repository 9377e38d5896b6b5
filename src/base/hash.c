/* XXH3 with a whole random secret: with a seed alone it has collisions that hold for every seed. */
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.h"

static _Alignas(CACHE_LINE) unsigned char secret[XXH3_SECRET_DEFAULT_SIZE];

void hash_init(void) { random_secret(secret, sizeof secret); }

void hash_init_seeded(uint64_t seed) { XXH3_generateSecret_fromSeed(secret, seed); }

FLATTEN uint64_t hash_bytes(Str bytes) {
    return XXH3_64bits_withSecret(bytes.ptr, bytes.len, secret, sizeof secret);
}

/* A key's 128-bit hash chooses a part and gives a fingerprint, which is appended to that. Each part
 * is later put through a table that fits in the cache. */
#include "persist/rdb/repeats.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/random.h"

struct Repeats {
    unsigned char secret[XXH3_SECRET_DEFAULT_SIZE];
    Buf parts[REPEATS_PARTS];
};

Repeats *repeats_create(void) {
    Repeats *repeats = mem_zalloc(sizeof *repeats);
    random_secret(repeats->secret, sizeof repeats->secret);
    return repeats;
}

void repeats_free(Repeats *repeats) {
    for (size_t i = 0; i < REPEATS_PARTS; i++) buf_free(&repeats->parts[i]);
    mem_free(repeats);
}

void repeats_add(Repeats *repeats, uint64_t db, Str name) {
    XXH128_hash_t hash =
        XXH3_128bits_withSecret(name.ptr, name.len, repeats->secret, sizeof repeats->secret);
    uint64_t print = (hash.low64 + 2 * db) | 1; /* 0 is a free place in the table */
    buf_append(&repeats->parts[hash.high64 % REPEATS_PARTS], (Str){(char *)&print, sizeof print});
}

bool repeats_found_in(Repeats *repeats, size_t part) {
    Buf *prints = &repeats->parts[part];
    size_t places = 1;
    while (places < 2 * prints->len / sizeof(uint64_t)) places *= 2;
    uint64_t *table = mem_zalloc(places * sizeof *table);
    bool is_found = false;
    for (size_t at = 0; at < prints->len && !is_found; at += sizeof(uint64_t)) {
        uint64_t print = load_u64(prints->ptr + at), place = print / 2;
        while (table[place &= places - 1] && table[place] != print) place++;
        is_found = table[place] != 0;
        table[place] = print;
    }
    mem_free(table);
    buf_free(prints);
    return is_found;
}

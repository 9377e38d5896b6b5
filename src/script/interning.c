/* Lua keeps one copy of each string, in a hash table, and 5.1 hashes at most 31 of its bytes. Long
 * strings that differ elsewhere, as JSON values do, share a chain, and making them takes quadratic
 * time. Tables that have them as keys go by the same hash. So strings are found and made here. */
#include "script/interning.h"

#include "base/hash.h"

enum { REDIS_HASHED_LEN = 64, MAX_CHAINS = 1 << 30 };

/* Lua's own. The first counts the memory for the collector. Both may raise an error. */
void *lua_reallocate(lua_State *lua, void *block, size_t old_size,
                     size_t size) __asm__("luaM_realloc_");
void lua_rechain(lua_State *lua, int chain_count) __asm__("__real_luaS_resize");

void offer_to_shrink(lua_State *lua, int chain_count) __asm__("__wrap_luaS_resize");

static size_t made_since_offer;

/* The collector offers after each cycle, when the table is at its emptiest. One that is about to
 * fill again would be halved and doubled in every cycle. */
__attribute__((used)) void offer_to_shrink(lua_State *lua, int chain_count) {
    uint32_t present = internals_shared(lua)->chain_count;
    if (present == 0 || made_since_offer < present / 4) lua_rechain(lua, chain_count);
    made_since_offer = 0;
}

/* The hash decides the order of `pairs` and of encoded objects. So what is short enough to be a
 * likely key gets the value that it has in Redis, and the rest a far quicker one. */
static uint32_t hash_whole(Str text) {
    if (text.len > REDIS_HASHED_LEN) return (uint32_t)hash_bytes(text);
    uint32_t hash = (uint32_t)text.len;
    while (text.len > 0) hash ^= 32 * hash + hash / 4 + (uint8_t)text.ptr[--text.len];
    return hash;
}

static LuaString **chain_of(const LuaShared *shared, uint32_t hash) {
    return &shared->chains[hash & (shared->chain_count - 1)];
}

static LuaString *make(lua_State *lua, Str text, uint32_t hash) {
    LuaShared *shared = internals_shared(lua);
    LuaString *string = lua_reallocate(lua, NULL, 0, sizeof *string + text.len + 1);
    LuaString **chain = chain_of(shared, hash);
    *string = (LuaString){*chain, LUA_TSTRING, shared->current_marks & LUA_WHITES, .hash = hash,
                          .len = text.len};
    str_copy(string->bytes, text);
    string->bytes[text.len] = '\0';
    *chain = string;
    made_since_offer++;
    if (UNLIKELY(++shared->string_count > shared->chain_count) && shared->chain_count < MAX_CHAINS)
        lua_rechain(lua, 2 * (int)shared->chain_count);
    return string;
}

__attribute__((used)) LuaString *interning_find(lua_State *lua, const char *bytes, size_t len) {
    const LuaShared *shared = internals_shared(lua);
    Str text = {bytes, len};
    uint32_t hash = hash_whole(text);
    for (LuaString *known = *chain_of(shared, hash); known; known = known->next) {
        if (known->hash != hash || !str_equal(internals_text(known), text)) continue;
        /* With the other white, it is garbage that the sweep has yet to reach. */
        if (known->marks & LUA_WHITES & ~shared->current_marks) known->marks ^= LUA_WHITES;
        return known;
    }
    return make(lua, text, hash);
}

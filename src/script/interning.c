/* Lua keeps one copy of each string, in a hash table, and 5.1 hashes at most 31 of its bytes. Long
 * strings that differ elsewhere, as JSON values do, share a chain, and making them takes quadratic
 * time. Tables that have them as keys go by the same hash.
 *
 * The linker sends Lua's requests for a string here. A long one is sought by all its bytes. If it
 * is new, Lua makes it, and it is then moved to where that search will find it. */
#include "script/interning.h"

#include "base/hash.h"

_Static_assert(LUA_VERSION_NUM == 501, "the layouts below are those of 5.1");

enum {
    WHOLLY_HASHED_LEN = 31,
    REDIS_HASHED_LEN = 128,
    WHITES = 3, /* the collector's two marks for what it has not reached; one is the current */
};

/* The beginnings of three of Lua's private structures. */
typedef struct String {
    struct String *next;
    uint8_t type, marks, keyword;
    uint32_t hash;
    size_t len;
    char bytes[];
} String;

typedef struct {
    String **chains;
    uint32_t string_count, chain_count;
    lua_Alloc allocate;
    void *allocator;
    uint8_t current_marks;
} Shared;

typedef struct {
    void *next;
    uint8_t type, marks, status;
    void *top, *base;
    Shared *shared;
} Thread;

String *lua_intern(lua_State *lua, const char *bytes, size_t len) __asm__("__real_luaS_newlstr");
String *intern(lua_State *lua, const char *bytes, size_t len) __asm__("__wrap_luaS_newlstr");

static Shared *shared_of(lua_State *lua) { return ((Thread *)lua)->shared; }

static String **chain_of(const Shared *shared, uint32_t hash) {
    return &shared->chains[hash & (shared->chain_count - 1)];
}

/* The hash decides the order of `pairs` and of encoded objects. So what is short enough to be a
 * likely key gets the value that it has in Redis, and the rest a far quicker one. */
static uint32_t hash_whole(Str text) {
    if (text.len > REDIS_HASHED_LEN) return (uint32_t)hash_bytes(text);
    uint32_t hash = (uint32_t)text.len;
    while (text.len > 0) hash ^= 32 * hash + hash / 4 + (uint8_t)text.ptr[--text.len];
    return hash;
}

static void move(const Shared *shared, String *string, uint32_t hash) {
    String **link = chain_of(shared, string->hash);
    while (*link != string) link = &(*link)->next;
    *link = string->next;
    link = chain_of(shared, hash);
    string->hash = hash;
    string->next = *link;
    *link = string;
}

static NOINLINE String *intern_long(lua_State *lua, Str text) {
    const Shared *shared = shared_of(lua);
    uint32_t hash = hash_whole(text);
    for (String *known = *chain_of(shared, hash); known; known = known->next) {
        if (known->hash != hash || !str_equal((Str){known->bytes, known->len}, text)) continue;
        /* With the other white, it is garbage that the sweep has yet to reach. */
        if (known->marks & WHITES & ~shared->current_marks) known->marks ^= WHITES;
        return known;
    }
    String *made = lua_intern(lua, text.ptr, text.len);
    move(shared, made, hash);
    return made;
}

__attribute__((used)) String *intern(lua_State *lua, const char *bytes, size_t len) {
    return LIKELY(len <= WHOLLY_HASHED_LEN) ? lua_intern(lua, bytes, len)
                                            : intern_long(lua, (Str){bytes, len});
}

void interning_check(lua_State *lua) {
    void *allocator;
    const Shared *shared = shared_of(lua);
    ASSERT(shared->allocate == lua_getallocf(lua, &allocator) && shared->allocator == allocator);
    Str sample = STR("a string that is too long for Lua to hash whole");
    stack_push(lua, sample);
    const String *string = (const String *)lua_tostring(lua, -1) - 1;
    ASSERT(string->len == sample.len && string->hash == hash_whole(sample) &&
           (string->marks & WHITES) == (shared->current_marks & WHITES));
    lua_pop(lua, 1);
}

/* Calling a type's methods for the store, each in the newest version that the module has. */
#include "base/number.h"
#include "module/parts.h"
#include "module/type/type.h"
#include "store/flush.h"

enum { MOST_EFFORT_IN_PLACE = 64 }; /* as in Redis, whose modules measure their effort by it */

static const RedisModuleTypeMethods *methods_of(const Custom *custom) {
    return &type_from(custom->type)->methods;
}

/* ---- Methods that are told of keys ---- */

struct RedisModuleKeyOptCtx {
    Subject from, to;
    bool was_frozen;
};

static RedisModuleKeyOptCtx begin(Whereabouts from, Whereabouts to) {
    return (RedisModuleKeyOptCtx){{.where = from}, {.where = to}, type_begin_interlude()};
}

static void end(RedisModuleKeyOptCtx *keys) {
    type_end_interlude(keys->was_frozen);
    module_string_release(keys->from.name);
    module_string_release(keys->to.name);
}

static const RedisModuleString *get_key(RedisModuleKeyOptCtx *keys) {
    return subject_name(&keys->from);
}
static const RedisModuleString *get_to_key(RedisModuleKeyOptCtx *keys) {
    return subject_name(&keys->to);
}
static int get_db(RedisModuleKeyOptCtx *keys) { return keys->from.where.db; }
static int get_to_db(RedisModuleKeyOptCtx *keys) { return keys->to.where.db; }

static void *copy(const Custom *custom, Whereabouts from, Whereabouts to) {
    const RedisModuleTypeMethods *methods = methods_of(custom);
    RedisModuleKeyOptCtx keys = begin(from, to);
    void *object = methods->copy2 ? methods->copy2(&keys, custom->object)
                                  : methods->copy(subject_name(&keys.from), subject_name(&keys.to),
                                                  custom->object);
    end(&keys);
    return object;
}

static size_t memory(const Custom *custom, Whereabouts where, size_t samples) {
    const RedisModuleTypeMethods *methods = methods_of(custom);
    RedisModuleKeyOptCtx keys = begin(where, NOWHERE);
    size_t bytes = methods->mem_usage2  ? methods->mem_usage2(&keys, custom->object, samples)
                   : methods->mem_usage ? methods->mem_usage(custom->object)
                                        : 0;
    end(&keys);
    return bytes;
}

/* ---- Freeing ---- */

/* An effort of 0 asks for another thread outright. */
static bool is_much_work(const Custom *custom, RedisModuleKeyOptCtx *keys) {
    const RedisModuleTypeMethods *methods = methods_of(custom);
    size_t effort = methods->free_effort2 ? methods->free_effort2(keys, custom->object)
                    : methods->free_effort
                        ? methods->free_effort(subject_name(&keys->from), custom->object)
                        : 1;
    return effort == 0 || effort > MOST_EFFORT_IN_PLACE;
}

static void unlink_value(Custom *custom, Whereabouts where) {
    const RedisModuleTypeMethods *methods = methods_of(custom);
    RedisModuleKeyOptCtx keys = begin(where, NOWHERE);
    if (methods->unlink2) methods->unlink2(&keys, custom->object);
    else if (methods->unlink) methods->unlink(subject_name(&keys.from), custom->object);
    /* A module that is still loading may yet fail, and its code be gone. */
    custom->is_unwanted = custom->is_unwanted && !type_from(custom->type)->module->is_loading &&
                          is_much_work(custom, &keys);
    end(&keys);
}

static void free_object(const Custom *custom) {
    RedisModuleTypeFreeFunc free_it = methods_of(custom)->free;
    if (!free_it) return;
    if (custom->is_unwanted) {
        flush_elsewhere(free_it, custom->object);
        return;
    }
    bool was_frozen = type_begin_interlude();
    free_it(custom->object);
    type_end_interlude(was_frozen);
}

/* ---- Digests ---- */

struct RedisModuleDigest {
    CustomDigest *sum;
    RedisModuleKeyOptCtx keys;
};

static bool digest_value(const Custom *custom, Whereabouts where, CustomDigest *sum) {
    if (!methods_of(custom)->digest) return false;
    RedisModuleDigest digest = {sum, begin(where, NOWHERE)};
    methods_of(custom)->digest(&digest, custom->object);
    end(&digest.keys);
    return true;
}

static void add_bytes(RedisModuleDigest *digest, const char *bytes, size_t len) {
    digest->sum->add_item(digest->sum, (Str){bytes, len});
}

static void add_integer(RedisModuleDigest *digest, long long value) {
    char digits[NUMBER_MAX_LEN];
    add_bytes(digest, digits, number_format(digits, value));
}

static void end_sequence(RedisModuleDigest *digest) { digest->sum->end_sequence(digest->sum); }
static const RedisModuleString *get_digest_key(RedisModuleDigest *digest) {
    return get_key(&digest->keys);
}
static int get_digest_db(RedisModuleDigest *digest) { return get_db(&digest->keys); }

const CustomMethods type_methods = {unlink_value, free_object, copy, memory, digest_value};

void module_register_type_methods(void) {
    static const ApiRow rows[] = {
        API(GetKeyNameFromOptCtx, get_key),    API(GetToKeyNameFromOptCtx, get_to_key),
        API(GetDbIdFromOptCtx, get_db),        API(GetToDbIdFromOptCtx, get_to_db),
        API(DigestAddStringBuffer, add_bytes), API(DigestAddLongLong, add_integer),
        API(DigestEndSequence, end_sequence),  API(GetKeyNameFromDigest, get_digest_key),
        API(GetDbIdFromDigest, get_digest_db),
    };
    api_register(rows, COUNT_OF(rows));
}

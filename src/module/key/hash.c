/* Keys that hold hashes. */
#include <errno.h>

#include "module/key/key.h"
#include "module/parts.h"
#include "types/hash/hash.h"

enum {
    SET_FLAGS = REDISMODULE_HASH_NX | REDISMODULE_HASH_XX | REDISMODULE_HASH_CFIELDS |
                REDISMODULE_HASH_COUNT_ALL,
};

/* Takes the next field's name, or returns false at the NULL that ends them. */
static bool take_name(va_list *arguments, int flags, Str *name) {
    const void *given = va_arg(*arguments, const void *);
    if (given)
        *name = flags & REDISMODULE_HASH_CFIELDS ? str_from(given) : module_string_str(given);
    return given;
}

static mstime_t as_expiry(Deadline deadline) {
    return deadline == NO_DEADLINE ? REDISMODULE_NO_EXPIRE : (mstime_t)deadline;
}

/* Returns whether the field counts towards HashSet's result. */
static bool set_field(Value *hash, int flags, Str name, const RedisModuleString *value,
                      bool *has_changed) {
    HashSlot slot;
    bool exists = hash_find(hash, name, &slot), deletes = value == REDISMODULE_HASH_DELETE;
    if (exists ? flags & REDISMODULE_HASH_NX : flags & REDISMODULE_HASH_XX || deletes) return false;
    if (deletes) hash_remove(hash, &slot);
    else hash_put(hash, &slot, module_string_str(value), NO_DEADLINE);
    *has_changed = true;
    return exists || flags & REDISMODULE_HASH_COUNT_ALL;
}

static int set_fields(RedisModuleKey *key, int flags, ...) {
    Edit edit;
    if (flags & ~SET_FLAGS) return errno = EINVAL, 0;
    if (!key_view(key, TYPE_HASH, REDISMODULE_WRITE | KEY_MAY_BE_MISSING, &edit.value)) return 0;
    bool are_revealed = key_reveal_fields(key), has_changed = false;
    key_edit(key, TYPE_HASH, &edit);
    int count = 0;
    va_list arguments;
    va_start(arguments, flags);
    for (Str name; take_name(&arguments, flags, &name);)
        count += set_field(&edit.value, flags, name, va_arg(arguments, RedisModuleString *),
                           &has_changed);
    va_end(arguments);
    key_hide_fields(are_revealed);
    if (has_changed) key_commit(key, &edit);
    if (count == 0) errno = ENOENT;
    return count;
}

static int get_fields(RedisModuleKey *key, int flags, ...) {
    Value hash;
    if (flags & REDISMODULE_HASH_EXISTS && flags & REDISMODULE_HASH_EXPIRE_TIME)
        return REDISMODULE_ERR;
    if (!key_view(key, TYPE_HASH, KEY_MAY_BE_MISSING, &hash)) return REDISMODULE_ERR;
    bool are_revealed = key_reveal_fields(key);
    va_list arguments;
    va_start(arguments, flags);
    for (Str name; take_name(&arguments, flags, &name);) {
        HashSlot slot;
        bool exists = hash_find(&hash, name, &slot);
        void *out = va_arg(arguments, void *);
        if (flags & REDISMODULE_HASH_EXISTS) *(int *)out = exists;
        else if (flags & REDISMODULE_HASH_EXPIRE_TIME)
            *(mstime_t *)out = as_expiry(slot.field.deadline);
        else
            *(RedisModuleString **)out =
                exists ? module_string_create(key->ctx, slot.field.value) : NULL;
    }
    va_end(arguments);
    key_hide_fields(are_revealed);
    return REDISMODULE_OK;
}

static mstime_t field_min_expire(RedisModuleKey *key) {
    Value hash;
    if (!key_view(key, TYPE_HASH, 0, &hash)) return REDISMODULE_NO_EXPIRE;
    return as_expiry(hash_soonest_deadline(&hash));
}

void module_register_hash_keys(void) {
    static const ApiRow rows[] = {
        API(HashSet, set_fields),
        API(HashGet, get_fields),
        API(HashFieldMinExpire, field_min_expire),
    };
    api_register(rows, COUNT_OF(rows));
}

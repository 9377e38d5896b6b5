/* Keys that hold lists. A list finds any index in logarithmic time, so a handle keeps no place in
 * it. */
#include <errno.h>

#include "module/key/key.h"
#include "module/parts.h"
#include "types/list/list.h"

static ListEnd end_of(int where) { return where == REDISMODULE_LIST_HEAD ? LIST_HEAD : LIST_TAIL; }

/* Makes an index that may count from the tail into one of `places` from the head. */
static bool resolve(long *index, size_t places) {
    if (*index < 0) *index += (long)places;
    if (*index >= 0 && (size_t)*index < places) return true;
    errno = EDOM;
    return false;
}

static bool find(const RedisModuleKey *key, int mode, long *index, Value *list) {
    return key_view(key, TYPE_LIST, mode, list) && resolve(index, list_count(list));
}

static int push(RedisModuleKey *key, int where, RedisModuleString *item) {
    if (!item) return api_fail(EINVAL);
    Edit edit;
    if (!key_view(key, TYPE_LIST, REDISMODULE_WRITE | KEY_MAY_BE_MISSING, &edit.value))
        return REDISMODULE_ERR;
    key_edit(key, TYPE_LIST, &edit);
    list_push(&edit.value, end_of(where), (Str[]){module_string_str(item)}, 1);
    key_commit(key, &edit);
    return REDISMODULE_OK;
}

static RedisModuleString *pop(RedisModuleKey *key, int where) {
    Edit edit;
    if (!key_view(key, TYPE_LIST, REDISMODULE_WRITE, &edit.value)) return NULL;
    key_edit(key, TYPE_LIST, &edit);
    RedisModuleString *item = module_string_create(key->ctx, list_peek(&edit.value, end_of(where)));
    list_drop(&edit.value, end_of(where), 1);
    key_commit(key, &edit);
    return item;
}

static RedisModuleString *get(RedisModuleKey *key, long index) {
    Value list;
    if (!find(key, REDISMODULE_READ, &index, &list)) return NULL;
    return module_string_create(key->ctx, list_get(&list, (size_t)index));
}

static int put(RedisModuleKey *key, long index, RedisModuleString *item,
               void (*change)(Value *, size_t, Str)) {
    Edit edit;
    key_edit(key, TYPE_LIST, &edit);
    change(&edit.value, (size_t)index, module_string_str(item));
    key_commit(key, &edit);
    return REDISMODULE_OK;
}

static int set(RedisModuleKey *key, long index, RedisModuleString *item) {
    if (!item) return api_fail(EINVAL);
    Value list;
    if (!find(key, REDISMODULE_WRITE, &index, &list)) return REDISMODULE_ERR;
    return put(key, index, item, list_set);
}

/* The index is the one that the item will have, so 0 and -1 also fit a missing list. */
static int insert(RedisModuleKey *key, long index, RedisModuleString *item) {
    if (!item) return api_fail(EINVAL);
    Value list;
    int needs = REDISMODULE_WRITE | (index == 0 || index == -1 ? KEY_MAY_BE_MISSING : 0);
    if (!key_view(key, TYPE_LIST, needs, &list) || !resolve(&index, list_count(&list) + 1))
        return REDISMODULE_ERR;
    return put(key, index, item, list_insert);
}

static int delete_item(RedisModuleKey *key, long index) {
    Edit edit;
    if (!find(key, REDISMODULE_WRITE, &index, &edit.value)) return REDISMODULE_ERR;
    key_edit(key, TYPE_LIST, &edit);
    list_delete(&edit.value, (size_t)index);
    key_commit(key, &edit);
    return REDISMODULE_OK;
}

void module_register_list_keys(void) {
    static const ApiRow rows[] = {
        API(ListPush, push), API(ListPop, pop),       API(ListGet, get),
        API(ListSet, set),   API(ListInsert, insert), API(ListDelete, delete_item),
    };
    api_register(rows, COUNT_OF(rows));
}

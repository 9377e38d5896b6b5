/* RedisModuleDict: an ordered dictionary, for any one thread. An iterator holds a copy of its key
 * and no node, so the dictionary may change under it. */
#include "base/mem.h"
#include "base/treap.h"
#include "module/parts.h"
#include "module/string.h"

struct RedisModuleDict {
    Treap treap;
};

struct RedisModuleDictIter {
    const Treap *treap;
    Buf key;
    bool has_yielded; /* that key, so the next step goes beyond it */
    bool has_ended;
};

/* ---- The whole ---- */

static size_t malloc_size(RedisModuleDict *dict) { return mem_size(dict) + dict->treap.bytes; }

static void release(void *object) {
    RedisModuleDict *dict = object;
    mem_count_as_foreign(-(ptrdiff_t)malloc_size(dict));
    treap_clear(&dict->treap);
    mem_free(dict);
}

static RedisModuleDict *create(RedisModuleCtx *ctx) {
    RedisModuleDict *dict = mem_zalloc(sizeof *dict);
    mem_count_as_foreign((ptrdiff_t)malloc_size(dict));
    context_adopt(ctx, dict, release);
    return dict;
}

static void free_dict(RedisModuleCtx *ctx, RedisModuleDict *dict) {
    context_disown(ctx, dict);
    release(dict);
}

static uint64_t size(RedisModuleDict *dict) { return dict->treap.count; }

/* ---- Keys ---- */

static int put(RedisModuleDict *dict, Str key, void *value, bool replaces) {
    TreapNode *node = treap_find(&dict->treap, key);
    if (node) {
        if (replaces) node->value = value;
        return REDISMODULE_ERR; /* even for a replacement, as in Redis */
    }
    size_t bytes = dict->treap.bytes;
    treap_insert(&dict->treap, key, value);
    mem_count_as_foreign((ptrdiff_t)(dict->treap.bytes - bytes));
    return REDISMODULE_OK;
}

static int set_c(RedisModuleDict *dict, void *key, size_t len, void *value) {
    return put(dict, (Str){key, len}, value, false);
}

static int replace_c(RedisModuleDict *dict, void *key, size_t len, void *value) {
    return put(dict, (Str){key, len}, value, true);
}

static void *get_c(RedisModuleDict *dict, void *key, size_t len, int *is_missing) {
    const TreapNode *node = treap_find(&dict->treap, (Str){key, len});
    if (is_missing) *is_missing = !node;
    return node ? node->value : NULL;
}

static int del_c(RedisModuleDict *dict, void *key, size_t len, void *old_value) {
    size_t bytes = dict->treap.bytes;
    void *value;
    if (!treap_remove(&dict->treap, (Str){key, len}, &value)) return REDISMODULE_ERR;
    mem_count_as_foreign(-(ptrdiff_t)(bytes - dict->treap.bytes));
    if (old_value) memcpy(old_value, &value, sizeof value);
    return REDISMODULE_OK;
}

/* ---- Iterators ---- */

static void arrive(RedisModuleDictIter *iterator, const TreapNode *node) {
    iterator->has_ended = !node;
    if (!node) return;
    iterator->key.len = 0;
    buf_append(&iterator->key, treap_key(node));
}

/* Whatever its documentation says, Redis's returns whether it knows the operator. */
static int reseek_c(RedisModuleDictIter *iterator, const char *op, void *bytes, size_t len) {
    const Treap *treap = iterator->treap;
    Str key = {bytes, len};
    iterator->has_yielded = false;
    switch (op[0]) {
    case '^': arrive(iterator, treap_end(treap, TREAP_DOWN)); return true;
    case '$': arrive(iterator, treap_end(treap, TREAP_UP)); return true;
    case '<': arrive(iterator, treap_seek(treap, key, TREAP_DOWN, op[1] != '=')); return true;
    case '>': arrive(iterator, treap_seek(treap, key, TREAP_UP, op[1] != '=')); return true;
    case '=': arrive(iterator, treap_find(treap, key)); return true;
    default: arrive(iterator, NULL); return false;
    }
}

static RedisModuleDictIter *start_c(RedisModuleDict *dict, const char *op, void *key, size_t len) {
    RedisModuleDictIter *iterator = mem_zalloc(sizeof *iterator);
    iterator->treap = &dict->treap;
    reseek_c(iterator, op, key, len);
    return iterator;
}

static void stop(RedisModuleDictIter *iterator) {
    buf_free(&iterator->key);
    mem_free(iterator);
}

static void *step(RedisModuleDictIter *iterator, TreapWay way, size_t *len, void **value) {
    if (iterator->has_ended) return NULL;
    const TreapNode *node =
        treap_seek(iterator->treap, buf_str(&iterator->key), way, iterator->has_yielded);
    arrive(iterator, node);
    if (!node) return NULL;
    iterator->has_yielded = true;
    if (len) *len = node->len;
    if (value) *value = node->value;
    return (void *)buf_cstr(&iterator->key);
}

static void *next_c(RedisModuleDictIter *iterator, size_t *len, void **value) {
    return step(iterator, TREAP_UP, len, value);
}

static void *previous_c(RedisModuleDictIter *iterator, size_t *len, void **value) {
    return step(iterator, TREAP_DOWN, len, value);
}

static int compare_c(RedisModuleDictIter *iterator, const char *op, void *key, size_t len) {
    if (iterator->has_ended || !op[0]) return REDISMODULE_ERR;
    int order = str_compare(buf_str(&iterator->key), (Str){key, len});
    return api_status(order == 0 ? op[1] == '=' : op[0] == (order < 0 ? '<' : '>'));
}

/* ---- The same with strings ---- */

static int set(RedisModuleDict *dict, RedisModuleString *key, void *value) {
    return set_c(dict, key->ptr, key->len, value);
}

static int replace(RedisModuleDict *dict, RedisModuleString *key, void *value) {
    return replace_c(dict, key->ptr, key->len, value);
}

static void *get(RedisModuleDict *dict, RedisModuleString *key, int *is_missing) {
    return get_c(dict, key->ptr, key->len, is_missing);
}

static int del(RedisModuleDict *dict, RedisModuleString *key, void *old_value) {
    return del_c(dict, key->ptr, key->len, old_value);
}

/* The ends need no key. */
static int reseek(RedisModuleDictIter *iterator, const char *op, RedisModuleString *key) {
    return reseek_c(iterator, op, key ? key->ptr : NULL, key ? key->len : 0);
}

static RedisModuleDictIter *start(RedisModuleDict *dict, const char *op, RedisModuleString *key) {
    return start_c(dict, op, key ? key->ptr : NULL, key ? key->len : 0);
}

static RedisModuleString *next(RedisModuleCtx *ctx, RedisModuleDictIter *iterator, void **value) {
    return next_c(iterator, NULL, value) ? module_string_create(ctx, buf_str(&iterator->key))
                                         : NULL;
}

static RedisModuleString *previous(RedisModuleCtx *ctx, RedisModuleDictIter *iterator,
                                   void **value) {
    return previous_c(iterator, NULL, value) ? module_string_create(ctx, buf_str(&iterator->key))
                                             : NULL;
}

static int compare(RedisModuleDictIter *iterator, const char *op, RedisModuleString *key) {
    return compare_c(iterator, op, key->ptr, key->len);
}

void module_register_dicts(void) {
    static const ApiRow rows[] = {
        API(CreateDict, create),
        API(FreeDict, free_dict),
        API(DictSize, size),
        API(MallocSizeDict, malloc_size),
        API(DictSet, set),
        API(DictSetC, set_c),
        API(DictReplace, replace),
        API(DictReplaceC, replace_c),
        API(DictGet, get),
        API(DictGetC, get_c),
        API(DictDel, del),
        API(DictDelC, del_c),
        API(DictIteratorStart, start),
        API(DictIteratorStartC, start_c),
        API(DictIteratorReseek, reseek),
        API(DictIteratorReseekC, reseek_c),
        API(DictIteratorStop, stop),
        API(DictNext, next),
        API(DictNextC, next_c),
        API(DictPrev, previous),
        API(DictPrevC, previous_c),
        API(DictCompare, compare),
        API(DictCompareC, compare_c),
    };
    api_register(rows, COUNT_OF(rows));
}

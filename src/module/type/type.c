/* Creating types, and reaching their values through keys. */
#include "module/type/type.h"

#include "base/log.h"
#include "base/mem.h"
#include "module/key/key.h"
#include "module/parts.h"
#include "module/type/lending.h"
#include "store/customs.h"

/* ---- Values ---- */

static void *get_value(RedisModuleKey *key) {
    const Custom *custom = lending_take_in_hand(key);
    return custom ? custom->object : NULL;
}

static RedisModuleType *get_type(RedisModuleKey *key) {
    const Custom *custom = customs_in(key_record(key));
    return custom ? type_from(custom->type) : NULL;
}

/* As in Redis, the key is deleted first, and so loses its deadline. */
static int set_value(RedisModuleKey *key, RedisModuleType *type, void *object) {
    if (!key_is_writable(key)) return REDISMODULE_ERR;
    if (!type->base.can_be_saved && !type->has_warned)
        log_warning("The module type %s cannot be saved, so snapshots leave its keys out",
                    type->base.name);
    type->has_warned = true;
    Entry entry = key_entry(key);
    if (entry.record) entry_delete(&entry);
    customs_set(&entry, custom_create(&type->base, object), NO_DEADLINE);
    key_note_change(key);
    key_note_loan(key);
    return REDISMODULE_OK;
}

static int replace_value(RedisModuleKey *key, RedisModuleType *type, void *object, void **old) {
    if (!key_is_writable(key) || get_type(key) != type) return REDISMODULE_ERR;
    Custom *custom = lending_take_in_hand(key);
    if (old) *old = custom->object;
    custom->object = object;
    return REDISMODULE_OK;
}

/* ---- Types ---- */

static size_t size_of_methods(uint64_t version) {
    switch (version) {
    case 1: return offsetof(RedisModuleTypeMethods, aux_load);
    case 2: return offsetof(RedisModuleTypeMethods, free_effort);
    case 3: return offsetof(RedisModuleTypeMethods, mem_usage2);
    case 4: return offsetof(RedisModuleTypeMethods, aux_save2);
    default: return sizeof(RedisModuleTypeMethods);
    }
}

static RedisModuleType *create_type(RedisModuleCtx *ctx, const char *name, int version,
                                    RedisModuleTypeMethods *methods) {
    static const CustomKeeper keeper = {type_save, type_load, type_save_aux, type_load_aux,
                                        lending_begin_walk};
    bool is_reserved = strcmp(name, "AAAAAAAAA") == 0 && version == 0; /* its id is zero */
    if (!ctx->module->is_loading || !rdb_custom_can_spell(name) || is_reserved ||
        custom_find_type(name) || version < 0 || version >= 1 << CUSTOM_VERSION_BITS ||
        methods->version == 0)
        return NULL;
    RedisModuleType *type = mem_zalloc(sizeof *type);
    type->module = ctx->module;
    memcpy(&type->methods, methods, size_of_methods(methods->version));
    type->base = (CustomType){.version = version,
                              .can_be_saved = type->methods.rdb_save && type->methods.rdb_load,
                              .can_be_copied = type->methods.copy || type->methods.copy2,
                              .methods = &type_methods};
    memcpy(type->base.name, name, CUSTOM_NAME_LEN);
    rdb_custom_register(&keeper);
    custom_add_type(&type->base);
    return type;
}

static const char *refuse_unload(const Module *module) {
    CHAIN_EACH (RedisModuleType, type, custom_types(), base.link)
        if (type->module == module)
            return "the module exports one or more module-side data types, can't unload";
    return NULL;
}

/* Only after a failed load. */
static void forget(Module *module) {
    CHAIN_EACH (RedisModuleType, type, custom_types(), base.link) {
        if (type->module != module) continue;
        customs_delete_all(&type->base);
        custom_remove_type(&type->base);
        mem_free(type);
    }
}

/* ---- Defragmenting ---- */

/* Shrike moves nothing that a module has allocated, so like Redis without `activedefrag`, it never
 * calls these. */
static int accept_defrag(UNUSED RedisModuleCtx *ctx, UNUSED RedisModuleDefragFunc function) {
    return REDISMODULE_OK;
}

static int accept_defrag_in_steps(UNUSED RedisModuleCtx *ctx,
                                  UNUSED RedisModuleDefragFunc2 function) {
    return REDISMODULE_OK;
}

static int accept_defrag_ends(UNUSED RedisModuleCtx *ctx, UNUSED RedisModuleDefragFunc start,
                              UNUSED RedisModuleDefragFunc end) {
    return REDISMODULE_OK;
}

void module_register_types(void) {
    static const ModuleHooks hooks = {.refuse_unload = refuse_unload, .forget = forget};
    static const ApiRow rows[] = {
        API(CreateDataType, create_type),
        API(ModuleTypeGetType, get_type),
        API(ModuleTypeGetValue, get_value),
        API(ModuleTypeSetValue, set_value),
        API(ModuleTypeReplaceValue, replace_value),
        API(RegisterDefragFunc, accept_defrag),
        API(RegisterDefragFunc2, accept_defrag_in_steps),
        API(RegisterDefragCallbacks, accept_defrag_ends),
    };
    module_add_hooks(&hooks);
    api_register(rows, COUNT_OF(rows));
}

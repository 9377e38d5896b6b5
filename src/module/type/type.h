/* RedisModuleType: a type of value that a module defines. */
#pragma once

#include "module/string.h"
#include "persist/rdb/custom.h"
#include "store/store.h"

struct RedisModuleType {
    CustomType base;
    Module *module;
    RedisModuleTypeMethods methods; /* those beyond the module's version are NULL */
    bool has_warned;                /* that its values cannot be saved */
};

static inline RedisModuleType *type_from(const CustomType *base) { return (RedisModuleType *)base; }

/* A key that a callback may ask about. Few do, so its name becomes a string only then. */
typedef struct {
    Whereabouts where;
    RedisModuleString *name;
} Subject;

/* NULL if there is no key. The caller releases `name` in the end. */
static inline RedisModuleString *subject_name(Subject *subject) {
    if (!subject->name && subject->where.key.ptr)
        subject->name = module_string_create(NULL, subject->where.key);
    return subject->name;
}

/* The store calls a module in the middle of its own work, with records in hand. Between these two,
 * looking a key up deletes nothing. The second takes the first's result. */
static inline bool type_begin_interlude(void) {
    bool was_frozen = store_is_frozen();
    store_freeze(true);
    return was_frozen;
}

static inline void type_end_interlude(bool was_frozen) { store_freeze(was_frozen); }

/* module/type/methods.c */
extern const CustomMethods type_methods;

/* module/type/io.c: whether a value is being saved, and the members of the CustomKeeper. */
bool type_is_saving(void);
void type_save(RdbOutput *out, const Custom *custom, Whereabouts where);
Custom *type_load(RdbInput *in, const CustomType *type, int version, Whereabouts where);
bool type_save_aux(RdbOutput *out, const CustomType *type, AuxPlace place);
void type_load_aux(RdbInput *in, const CustomType *type, int version, AuxPlace place);

/* The list of modules' types, and the large form that wraps their values. */
#include "types/custom.h"

#include "base/heap.h"

static Chain types;

static const char *encoding(UNUSED const Value *value) { return "raw"; }

static bool is_empty(UNUSED const Value *value) { return false; }

void custom_add_type(CustomType *type) {
    static const ValueClass class = {is_empty, .encoding = encoding};
    value_register_class(TYPE_MODULE, &class);
    chain_append(&types, &type->link);
}

void custom_remove_type(CustomType *type) { chain_remove(&types, &type->link); }

const Chain *custom_types(void) { return &types; }

const CustomType *custom_find_type(const char *name) {
    CHAIN_EACH (CustomType, type, &types, link)
        if (strcmp(type->name, name) == 0) return type;
    return NULL;
}

void custom_free_object(Custom *custom) {
    if (custom->is_freed) return;
    custom->is_freed = true;
    custom->type->methods->free(custom);
}

static void free_at_once(Large *large) {
    custom_free_object((Custom *)large);
    heap_free_pinned(large);
}

/* The module may take long to measure its object, so it is asked only by customs_weigh. */
static size_t memory(UNUSED const Large *large) { return sizeof(Custom); }

Custom *custom_create(const CustomType *type, void *object) {
    static const LargeKind kind = {.memory = memory, .free_at_once = free_at_once};
    Custom *custom = heap_alloc_pinned(sizeof *custom);
    *custom = (Custom){{.kind = &kind}, type, .object = object};
    return custom;
}

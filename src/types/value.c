/* The classes of values, and values that no key holds. */
#include "types/value.h"

#include "base/mem.h"

static const ValueClass *classes[TYPE_COUNT];

void value_register_class(ValueType type, const ValueClass *class) { classes[type] = class; }

const ValueClass *value_class(ValueType type) { return classes[type]; }

static void splice(Value *value, size_t offset, size_t removed, size_t added) {
    LooseValue *loose = CONTAINER_OF(value, LooseValue, value);
    size_t len = value->packed.len - removed + added;
    if (len > loose->capacity) {
        char *old = loose->capacity ? value_bytes(value) : NULL;
        loose->capacity = MAX(2 * len, 256);
        value->packed.ptr = mem_realloc(old, loose->capacity);
    }
    char *at = value_bytes(value) + offset;
    memmove(at + added, at + removed, len - offset - added);
    value->packed.len = len;
}

static void promote(Value *value, Large *large) {
    value_free_loose(CONTAINER_OF(value, LooseValue, value));
    value->large = large;
}

LooseValue value_loose(void) {
    static const ValueHome home = {splice, promote};
    return (LooseValue){.value = {.packed = STR(""), .home = &home}};
}

void value_free_loose(LooseValue *loose) {
    if (loose->capacity) mem_free(value_bytes(&loose->value));
    if (loose->value.large) large_free(loose->value.large);
    *loose = value_loose();
}

void value_move_loose(LooseValue *loose, Value *to) {
    Value from = loose->value;
    if (from.large) value_promote(to, from.large);
    else str_copy(value_splice(to, 0, 0, from.packed.len), from.packed);
    loose->value.large = NULL;
}

/* Modules expect a terminator after a string, and may keep any that they are given, so an argument
 * cannot stay a slice of the input. It is copied into a block that is on loan: if the module has
 * not retained it by the end of the call, the block waits for the next argument of like size. The
 * sizes step as the allocator's do, so one that is retained wastes nothing. The strings that a
 * module makes and frees in the course of a call use the same blocks. */
#include "module/string.h"

#include "base/mem.h"
#include "module/services/memory.h"

enum {
    HEADER_BYTES = offsetof(RedisModuleString, room),
    LOAN_STEP = 16,
    LOAN_CLASSES = 17, /* class n has n steps, and 0 is for a string that cannot be used again */
    SPARES_PER_CLASS = 32,
    DOUBLING_MAX = MIB,
};

static struct {
    size_t count;
    RedisModuleString *all[SPARES_PER_CLASS];
} spares[LOAN_CLASSES];

ALWAYS_INLINE RedisModuleString *fill(RedisModuleString *string, Str bytes) {
    string->len = bytes.len;
    str_copy(string->room, bytes);
    string->room[bytes.len] = '\0';
    return string;
}

static NOINLINE RedisModuleString *allocate(size_t size, size_t class) {
    RedisModuleString *string = module_memory_alloc(size);
    string->ptr = string->room;
    atomic_init(&string->references, 1);
    string->loan_class = (uint8_t) class;
    return string;
}

ALWAYS_INLINE RedisModuleString *obtain(size_t len, bool owns_spares) {
    size_t class = (HEADER_BYTES + len + LOAN_STEP) / LOAN_STEP;
    if (UNLIKELY(class >= LOAN_CLASSES)) return allocate(HEADER_BYTES + len + 1, 0);
    if (LIKELY(owns_spares && spares[class].count)) return spares[class].all[--spares[class].count];
    return allocate(class * LOAN_STEP, class);
}

static bool is_shared(RedisModuleString *string) {
    return atomic_load_explicit(&string->references, memory_order_acquire) > 1;
}

static NOINLINE void drop_reference(RedisModuleString *string) {
    if (is_shared(string) && atomic_fetch_sub(&string->references, 1) > 1) return;
    if (string->ptr != string->room) module_memory_free(string->ptr);
    module_memory_free(string);
}

ALWAYS_INLINE void let_go(RedisModuleString *string, bool owns_spares) {
    size_t class = owns_spares && !is_shared(string) ? string->loan_class : 0;
    if (UNLIKELY(!class || spares[class].count == SPARES_PER_CLASS)) drop_reference(string);
    else spares[class].all[spares[class].count++] = string;
}

static void release_object(void *string) { module_string_release(string); }

RedisModuleString *module_string_adopt(RedisModuleCtx *ctx, RedisModuleString *string) {
    context_adopt(ctx, string, release_object);
    return string;
}

RedisModuleString *module_string_create(RedisModuleCtx *ctx, Str bytes) {
    ASSERT(bytes.len < SIZE_MAX / 2);
    RedisModuleString *string = obtain(bytes.len, context_is_entered_here());
    if (bytes.ptr) return module_string_adopt(ctx, fill(string, bytes));
    string->len = bytes.len;
    memset(string->room, 0, bytes.len + 1);
    return module_string_adopt(ctx, string);
}

RedisModuleString *module_string_retain(RedisModuleString *string) {
    atomic_fetch_add_explicit(&string->references, 1, memory_order_relaxed);
    return string;
}

void module_string_release(RedisModuleString *string) {
    if (string) let_go(string, context_is_entered_here());
}

size_t module_string_memory(const RedisModuleString *string) {
    return mem_size(string) + (string->ptr != string->room ? mem_size(string->ptr) : 0);
}

/* ---- Growing ---- */

bool module_string_append(RedisModuleString *string, Str more) {
    if (is_shared(string)) return false;
    if (more.len == 0) return true;
    char *old = string->ptr, *grown = old;
    size_t size = string->len + more.len + 1;
    if (size > (old == string->room ? mem_size(string) - HEADER_BYTES : mem_size(old))) {
        size += size < DOUBLING_MAX ? size : size / 4;
        grown = memcpy(module_memory_alloc(size), old, string->len);
        string->loan_class = 0;
    }
    memmove(grown + string->len, more.ptr, more.len); /* which may lie in `old` */
    string->len += more.len;
    grown[string->len] = '\0';
    string->ptr = grown;
    if (old != grown && old != string->room) module_memory_free(old);
    return true;
}

void module_string_trim(RedisModuleString *string) {
    if (string && string->ptr != string->room)
        string->ptr = module_memory_realloc(string->ptr, string->len + 1);
}

/* ---- Loans ---- */

RedisModuleString *module_string_lend(Str bytes) { return fill(obtain(bytes.len, true), bytes); }

void module_string_take_back(RedisModuleString *string) { let_go(string, true); }

/* Modules shuffle their argv, so they get a second array. */
FLATTEN void module_string_lend_all(LentArguments *lent, const Str *argv, size_t argc) {
    bool are_few = 2 * argc <= COUNT_OF(lent->few);
    lent->items = are_few ? lent->few : mem_resize_array(NULL, 2 * argc, sizeof(void *));
    lent->count = (int)argc;
    for (size_t i = 0; i < argc; i++)
        lent->items[i] = lent->items[argc + i] = module_string_lend(argv[i]);
}

void module_string_take_all_back(LentArguments *lent) {
    for (int i = 0; i < lent->count; i++) module_string_take_back(lent->items[lent->count + i]);
    if (lent->items != lent->few) mem_free(lent->items);
}

Str *module_string_views(RedisModuleString *const *strings, size_t count) {
    Str *views = mem_resize_array(NULL, count, sizeof(Str));
    for (size_t i = 0; i < count; i++) views[i] = module_string_str(strings[i]);
    return views;
}

/* A collection, as the code of its type sees it, wherever it is kept.
 *
 * A small one is a run of packed bytes, which the store keeps inside the key's record. A large one
 * is a structure of its own. No bytes and no structure is the empty collection of every type, so a
 * missing key needs no special case. */
#pragma once

#include "types/deadline.h"
#include "types/large.h"

typedef enum {
    TYPE_STRING,
    TYPE_LIST,
    TYPE_SET,
    TYPE_ZSET,
    TYPE_HASH,
    TYPE_STREAM,
    TYPE_MODULE, /* any type that a module defines: see types/custom.h */
    TYPE_COUNT,
} ValueType;

typedef struct Value {
    Str packed; /* unaligned; empty once there is a `large` */
    Large *large;
    const struct ValueHome *home; /* NULL in a view for reading */
} Value;

/* How whoever keeps a value makes room in it. Use the functions below. */
typedef struct ValueHome {
    void (*splice)(Value *value, size_t offset, size_t removed, size_t added);
    void (*promote)(Value *value, Large *large);
} ValueHome;

static inline bool value_exists(const Value *value) { return value->packed.len || value->large; }

/* Whether two views are of one collection, as when a command names a key twice. */
static inline bool value_is_same(const Value *a, const Value *b) {
    return a->large == b->large && (a->large || a->packed.ptr == b->packed.ptr);
}

/* The packed bytes, for changing in place. */
static inline char *value_bytes(Value *value) { return (char *)value->packed.ptr; }

/* Replaces `removed` packed bytes at `offset` with `added` undefined ones, and returns those. The
 * bytes may move, so nothing that the caller goes on to read may point into them. */
static inline char *value_splice(Value *value, size_t offset, size_t removed, size_t added) {
    if (removed != added) value->home->splice(value, offset, removed, added);
    return value_bytes(value) + offset;
}

/* Replaces the packed bytes with a large form, for good. The value then owns it. */
static inline void value_promote(Value *value, Large *large) { value->home->promote(value, large); }

/* A value that no key holds, such as a result that is being built. Zeroed memory is not one. */
typedef struct {
    Value value;
    size_t capacity;
} LooseValue;

LooseValue value_loose(void);
void value_free_loose(LooseValue *loose);
/* Gives the empty collection `to` its contents. It must still be freed. */
void value_move_loose(LooseValue *loose, Value *to);

enum { VALUE_EXPIRE_STEP = 256 };

/* Hears of parts that are about to expire. */
typedef void ValueExpiring(const Str *names, size_t count, void *context);

/* What the store needs to know of a type. */
typedef struct {
    /* Whether the key should be deleted. Takes constant time. */
    bool (*is_empty)(const Value *value);
    /* Redis's name for the nearest form. */
    const char *(*encoding)(const Value *value);

    /* These two are for a type whose parts expire on their own. The first gives a time no later
     * than the earliest of their deadlines, in constant time, or NO_DEADLINE. The second removes
     * parts whose deadline is before `now`: all of a packed value's, or up to VALUE_EXPIRE_STEP. */
    Deadline (*next_deadline)(const Value *value);
    void (*expire)(Value *value, Deadline now, ValueExpiring *expiring, void *context);
} ValueClass;

/* For every type but strings. The class must last as long as the process. */
void value_register_class(ValueType type, const ValueClass *class);
const ValueClass *value_class(ValueType type);

/* As TYPE gives it, except that a module's type has a name of its own. */
static inline const char *value_type_name(ValueType type) {
    static const char *const names[TYPE_COUNT] = {"string", "list",   "set",   "zset",
                                                  "hash",   "stream", "module"};
    return names[type];
}

/* The state of loading a part of a large value into the cache. That goes in stages, each of which
 * starts to load what the next one needs, so that the misses of many commands overlap. Nothing
 * changes between them. All but the value begins as zero. */
typedef struct {
    const Large *large;
    Str string;     /* in its place, for a long string */
    unsigned stage; /* the caller counts it up */
    uint64_t words[4];
    const void *pointers[4];
} Prefetch;

/* Values of the types that modules define. Such a value is a pointer that only its module can
 * follow, so all that is done to it goes through the methods of its type.
 *
 * It is always a large form, but is neither compacted nor freed in steps. Freeing it frees it at
 * once, since a module may keep an index of its values, and would find a stale one there. */
#pragma once

#include "types/value.h"

enum { CUSTOM_NAME_LEN = 9, CUSTOM_VERSION_BITS = 10 };

/* The key that a value belongs to. */
typedef struct {
    Str key;
    int db;
} Whereabouts;

#define NOWHERE ((Whereabouts){.db = -1})

typedef struct CustomType {
    char name[CUSTOM_NAME_LEN + 1];
    int version; /* of what it saves */
    bool can_be_saved, can_be_copied;
    const struct CustomMethods *methods;
    Link link;
} CustomType;

typedef struct {
    Large large; /* its link is the store's, while a key holds it */
    const CustomType *type;
    void *object;
    uint64_t key_hash; /* the store's */
    bool is_unwanted;  /* UNLINK is removing it, so another thread may free the object */
    bool is_freed;     /* the object is, ahead of the rest */
} Custom;

/* Takes a value's contents as sequences, whose order does not matter, of items, whose order does.
 */
typedef struct CustomDigest {
    void (*add_item)(struct CustomDigest *digest, Str item);
    void (*end_sequence)(struct CustomDigest *digest);
} CustomDigest;

/* None of them changes a key. */
typedef struct CustomMethods {
    /* The value is about to leave its key, other than by a flush. */
    void (*unlink)(Custom *custom, Whereabouts where);
    void (*free)(const Custom *custom);
    /* Returns the new object, or NULL for a failure. */
    void *(*copy)(const Custom *custom, Whereabouts from, Whereabouts to);
    size_t (*memory)(const Custom *custom, Whereabouts where, size_t samples);
    /* Returns false if the type has no digest. */
    bool (*digest)(const Custom *custom, Whereabouts where, CustomDigest *digest);
} CustomMethods;

/* ---- Types ---- */

/* Its name must be new. It may be taken out again only while it has no values. */
void custom_add_type(CustomType *type);
void custom_remove_type(CustomType *type);
const Chain *custom_types(void);
/* NULL if there is none. */
const CustomType *custom_find_type(const char *name);

/* ---- Values ---- */

/* Takes over the object. large_free frees both. */
Custom *custom_create(const CustomType *type, void *object);
/* Frees only the object, after which the value is fit for nothing but large_free. */
void custom_free_object(Custom *custom);

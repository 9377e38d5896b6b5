/* Building a collection from members that arrive in batches and may be repeated, as those of a file
 * or of a long command do. It is several times as fast as adding them one by one, and gives the
 * same form.
 *
 * The value starts empty. `more` is about how many members later batches will bring, and is 0 for
 * the last batch alone. Memory is set aside for them. A function returns false if a name is
 * repeated, and the value is then fit only to be freed. */
#pragma once

#include "types/hash/hash.h"
#include "types/zset/zset.h"

enum { BULK_BATCH = 1024 }; /* the most members in one */

/* Fields that are due are kept. */
MUST_USE bool bulk_hash(Value *hash, const HashField *fields, size_t count, size_t more);

MUST_USE bool bulk_set(Value *set, const Str *members, size_t count, size_t more);
/* The same, but a small set keeps its order even if all its members are integers. */
MUST_USE bool bulk_set_of_text(Value *set, const Str *members, size_t count, size_t more);

/* The members of a large sorted set, which is of no use until the last batch has ranked them.
 * Begins as zero. */
typedef struct {
    struct Keyed *members;
    size_t count, capacity;
} Unranked;

/* The items may come in any order, and are left in any. */
MUST_USE bool bulk_zset(Value *zset, Unranked *unranked, ZsetItem *items, size_t count,
                        size_t more);
/* Call afterwards, whether or not the last batch came. */
void bulk_zset_end(Unranked *unranked);

/* For a command that makes a key of many members. Each of these fills the value if it is empty,
 * that pays, and no name is repeated. Otherwise it returns false, having changed nothing. `pairs`
 * are as in HSET and ZADD. */
MUST_USE bool bulk_try_hash(Value *hash, const Str *pairs, size_t count, Deadline deadline);
MUST_USE bool bulk_try_set(Value *set, const Str *members, size_t count);
MUST_USE bool bulk_try_zset(Value *zset, const Str *pairs, const double *scores, size_t count);

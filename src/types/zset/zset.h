/* Sorted sets: names with scores, in the order of score and then of name. A score is never NaN, and
 * a negative zero is kept as zero. The rank of a member is the number of members before it.
 *
 * A name that comes from a set is valid until that set changes, and must not be passed to a
 * function that changes it. */
#pragma once

#include "types/dict.h"

typedef struct {
    Str name;
    double score;
} ZsetItem;

extern const ValueClass zset_class;

size_t zset_count(const Value *zset);

/* These return false if there is no such member. */
bool zset_score(const Value *zset, Str name, double *score);
bool zset_rank(const Value *zset, Str name, size_t *rank, double *score);

/* The scores of many names, which is faster than one at a time. NaN stands for a missing member. */
void zset_scores(const Value *zset, const Str *names, size_t count, double *scores);

/* How many members have a score below this one, or with `or_equal`, not above it. */
size_t zset_count_below(const Value *zset, double score, bool or_equal);
/* The same by name, which makes sense if the scores are all equal. */
size_t zset_count_below_name(const Value *zset, Str name, bool or_equal);

/* ---- Changing ---- */

typedef enum {
    ZSET_ONLY_NEW = 1,
    ZSET_ONLY_EXISTING = 2,
    ZSET_ONLY_GREATER = 4, /* these two do not hold back a new member */
    ZSET_ONLY_LESS = 8,
    ZSET_INCREMENT = 16,
} ZsetOption;

typedef enum {
    ZSET_ADDED,
    ZSET_UPDATED,
    ZSET_UNCHANGED,   /* it had that score already */
    ZSET_SKIPPED,     /* because of an option */
    ZSET_NOT_A_NUMBER /* the sum of opposite infinities; nothing has changed */
} ZsetOutcome;

/* Adds a member or changes its score. With ZSET_INCREMENT, `*score` becomes the sum. */
ZsetOutcome zset_add(Value *zset, Str name, double *score, unsigned options);

bool zset_remove(Value *zset, Str name);
/* The ranks must exist. */
void zset_remove_ranks(Value *zset, size_t first, size_t count);

/* Puts items in the order of a set. */
void zset_sort(ZsetItem *items, size_t count);
/* Fills an empty set, such as a LooseValue's, with items of different names that are in order. */
void zset_fill(Value *zset, const ZsetItem *items, size_t count);

/* ---- Reading in order ---- */

enum { ZSET_READER_BATCH = 64 };

typedef enum {
    ZSET_BACKWARDS = 1,
    ZSET_FEW_NAMES =
        2, /* most members will be judged by score alone, so names are not prefetched */
} ZsetReading;

/* The set must not change while it is read. A reader needs no closing. */
typedef struct {
    Value zset;
    unsigned how;
    size_t first, count; /* the ranks that are not in the batch yet */
    size_t taken, filled;
    const char *packed_next;
    double scores[ZSET_READER_BATCH];
    union {
        Str names[ZSET_READER_BATCH];
        const Member *members[ZSET_READER_BATCH];
    };
} ZsetReader;

/* Begins to read the ranks from `first` to `first + count - 1`, which must exist. */
void zset_read(ZsetReader *reader, const Value *zset, size_t first, size_t count, unsigned how);

/* Each moves on to the next member, or returns false. */
bool zset_next(ZsetReader *reader, ZsetItem *item);
bool zset_next_score(ZsetReader *reader, double *score);
Str zset_current_name(const ZsetReader *reader);

/* Writes the members of those ranks. */
void zset_gather(const Value *zset, size_t first, size_t count, ZsetItem *items);

/* ---- The large form ---- */

/* Its index by name, or NULL while the set is small. It is for scanning, sampling and saving. The
 * values are the scores, as doubles in the machine's byte order. */
static inline Dict *zset_dict(const Value *zset) { return (Dict *)zset->large; }
ZsetItem zset_item(const Value *zset, const Member *member);

/* For the `prefetch` of a command's row: what it takes to score, rank or change a member. */
bool zset_prefetch_score(Prefetch *prefetch, Str name);
bool zset_prefetch_rank(Prefetch *prefetch, Str name);
bool zset_prefetch_change(Prefetch *prefetch, Str name);
/* Loads the place where a score belongs. This takes one stage, and may be added to any of those. */
void zset_prefetch_place(const Prefetch *prefetch, double score);

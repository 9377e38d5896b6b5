/* The forms of a set, shared by its source files.
 *
 * A small set is a packed number, which holds its count and its form, and then its members: either
 * sorted integers of one width, or packed strings in the order of their arrival. A large set is a
 * Dict with empty values. A set only ever moves towards the later of these three. */
#pragma once

#include "base/number.h"
#include "types/packed.h"
#include "types/set/integers.h"
#include "types/set/set.h"

enum { SMALL_STRINGS = 1, SMALL_WIDTH_BITS = 2 };
/* Whatever the settings say, since a search reads them all, and a change may move them all. */
enum { SMALL_STRINGS_MAX_BYTES = MIB };

/* A view of a small set. */
typedef struct {
    Str body;
    size_t count;
    size_t width; /* of its integers, or SMALL_STRINGS */
} Small;

/* The empty collection is a set of no integers. */
static inline Small small_of(const Value *set) {
    if (set->packed.len == 0) return (Small){STR(""), 0, sizeof(int16_t)};
    const char *at = set->packed.ptr;
    uint64_t header = packed_take_number(&at);
    return (Small){str_skip(set->packed, (size_t)(at - set->packed.ptr)),
                   header >> SMALL_WIDTH_BITS, (size_t)1 << header % (1 << SMALL_WIDTH_BITS)};
}

static inline Integers small_integers(Small small) {
    return (Integers){small.body.ptr, small.count, small.width};
}

static inline bool set_is_integers(const Value *set) {
    return !set->large && small_of(set).width != SMALL_STRINGS;
}

/* value_splice within the body, which then has that count and width. */
char *small_splice(Value *set, size_t offset, size_t removed, size_t added, size_t count,
                   size_t width);

/* Fills the empty collection `set` with members that are known to differ. The rest begins as zero.
 */
typedef struct {
    Value *set;
    size_t most; /* members that it may get */
    DictLoad load;
} SetBuilder;

/* Skips the packed forms if none could hold the `least` members that are to come. */
void set_expect_distinct(Value *set, size_t least);
SetVisitor set_build;
void set_build_end(SetBuilder *builder);

/* Gathers members for a visitor. */
typedef struct {
    SetVisitor *visit;
    void *context;
    bool is_wanted; /* the visitor has not ended the visit */
    size_t count;
    Str members[SET_BATCH];
    char digits[SET_BATCH][NUMBER_MAX_LEN];
} Feed;

static inline void feed_begin(Feed *feed, SetVisitor *visit, void *context) {
    feed->visit = visit;
    feed->context = context;
    feed->is_wanted = true;
    feed->count = 0;
}

static inline void feed_flush(Feed *feed) {
    if (feed->count > 0 && feed->is_wanted)
        feed->is_wanted = feed->visit(feed->members, feed->count, feed->context);
    feed->count = 0;
}

static inline void feed_add(Feed *feed, Str member) {
    feed->members[feed->count++] = member;
    if (feed->count == SET_BATCH) feed_flush(feed);
}

static inline void feed_add_integer(Feed *feed, int64_t value) {
    char *digits = feed->digits[feed->count];
    feed_add(feed, (Str){digits, number_format(digits, value)});
}

void set_visit_integers(Integers integers, SetVisitor *visit, void *context);

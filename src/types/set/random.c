/* Random members of a set. */
#include "base/random.h"
#include "base/mem.h"
#include "types/picks.h"
#include "types/set/private.h"

/* A way through a small set that only goes forward. */
typedef struct {
    Small small;
    size_t index;
    const char *at;
} Walk;

/* Returns where the member at `index` begins, or for the count, where the last one ends. */
static const char *walk_to(Walk *walk, size_t index) {
    if (walk->small.width != SMALL_STRINGS) return walk->small.body.ptr + index * walk->small.width;
    for (; walk->index < index; walk->index++) packed_take_str(&walk->at);
    return walk->at;
}

static void feed_entry(Feed *feed, Small small, const char *entry) {
    if (small.width == SMALL_STRINGS) feed_add(feed, packed_take_str(&entry));
    else feed_add_integer(feed, integers_at((Integers){entry, 1, small.width}, 0));
}

/* ---- Distinct members ---- */

/* Leaves the members' offsets in the body in place of their indexes. */
static void sample_small(Small small, size_t count, Picks *picks, Feed *feed) {
    picks_choose(picks, count, small.count);
    Walk walk = {small, 0, small.body.ptr};
    for (size_t i = 0; i < count; i++) {
        const char *entry = walk_to(&walk, picks->indexes[i]);
        picks->indexes[i] = (size_t)(entry - small.body.ptr);
        feed_entry(feed, small, entry);
    }
    feed_flush(feed);
}

/* Closes the gaps that the members at these rising offsets leave. */
static void remove_entries(Value *set, const size_t *offsets, size_t count) {
    Small small = small_of(set);
    char *body = value_bytes(set) + (small.body.ptr - set->packed.ptr);
    size_t len = offsets[0];
    for (size_t i = 0; i < count; i++) {
        const char *kept = body + offsets[i];
        if (small.width == SMALL_STRINGS) packed_take_str(&kept);
        else kept += small.width;
        size_t size = (size_t)(body + (i + 1 < count ? offsets[i + 1] : small.body.len) - kept);
        memmove(body + len, kept, size);
        len += size;
    }
    small_splice(set, len, small.body.len - len, 0, small.count - count, small.width);
}

void set_pop(Value *set, size_t count, SetVisitor *visit, void *context) {
    Feed feed;
    feed_begin(&feed, visit, context);
    if (set->large) {
        for (; count > 0; count--) {
            const Member *member = table_random(&set_dict(set)->table);
            Key key = key_named(member_name(member));
            feed_add(&feed, key.name);
            feed_flush(&feed);
            dict_remove(set_dict(set), key.hash, member);
        }
    } else if (count > 0) {
        Picks picks;
        sample_small(small_of(set), count, &picks, &feed);
        remove_entries(set, picks.indexes, count);
        picks_free(&picks);
    }
}

/* ---- With repeats ---- */

static void draw_strings(Small small, size_t count, Feed *feed) {
    Str *members = mem_resize_array(NULL, small.count, sizeof *members);
    const char *at = small.body.ptr;
    for (size_t i = 0; i < small.count; i++) members[i] = packed_take_str(&at);
    for (; count > 0 && feed->is_wanted; count--)
        feed_add(feed, members[random_below(small.count)]);
    mem_free(members);
}

/* ---- Either ---- */

static bool feed_members(const Member *const *members, size_t count, void *context) {
    Feed *feed = context;
    for (size_t i = 0; i < count; i++) feed_add(feed, member_name(members[i]));
    return feed->is_wanted;
}

void set_sample(const Value *set, size_t count, bool repeats, SetVisitor *visit, void *context) {
    Feed feed;
    feed_begin(&feed, visit, context);
    if (!repeats && count == set_count(set)) {
        set_visit(set, visit, context);
    } else if (set->large) {
        dict_sample(set_dict(set), count, repeats, feed_members, &feed);
    } else if (!repeats) {
        Picks picks;
        sample_small(small_of(set), count, &picks, &feed);
        picks_free(&picks);
    } else if (set_is_integers(set)) {
        Integers integers = small_integers(small_of(set));
        for (; count > 0 && feed.is_wanted; count--)
            feed_add_integer(&feed, integers_at(integers, random_below(integers.count)));
    } else {
        draw_strings(small_of(set), count, &feed);
    }
    feed_flush(&feed);
}

/* Finding, adding and removing members, and the changes of form that follow. */
#include "base/buf.h"
#include "types/forms.h"
#include "types/set/private.h"
#include "types/wanted.h"

size_t set_count(const Value *set) {
    return set->large ? dict_count(set_dict(set)) : small_of(set).count;
}

Integers set_integers(const Value *set) {
    return set_is_integers(set) ? small_integers(small_of(set)) : (Integers){0};
}

/* ---- Visiting ---- */

void set_visit_integers(Integers integers, SetVisitor *visit, void *context) {
    Feed feed;
    feed_begin(&feed, visit, context);
    for (size_t i = 0; i < integers.count && feed.is_wanted; i++)
        feed_add_integer(&feed, integers_at(integers, i));
    feed_flush(&feed);
}

static void visit_strings(Small small, SetVisitor *visit, void *context) {
    Feed feed;
    feed_begin(&feed, visit, context);
    const char *at = small.body.ptr;
    for (size_t i = 0; i < small.count && feed.is_wanted; i++)
        feed_add(&feed, packed_take_str(&at));
    feed_flush(&feed);
}

/* Each batch is loaded while the visitor has the one before it. */
static void visit_dict(const Dict *dict, SetVisitor *visit, void *context) {
    TableReader reader = {0};
    void *items[SET_BATCH];
    Str members[SET_BATCH];
    for (size_t next = table_read(&dict->table, &reader, items, SET_BATCH); next > 0;) {
        size_t count = next;
        for (size_t i = 0; i < count; i++) members[i] = member_name(items[i]);
        next = table_read(&dict->table, &reader, items, SET_BATCH);
        if (!visit(members, count, context)) return;
    }
}

void set_visit(const Value *set, SetVisitor *visit, void *context) {
    if (set->large) visit_dict(set_dict(set), visit, context);
    else if (set_is_integers(set))
        set_visit_integers(small_integers(small_of(set)), visit, context);
    else visit_strings(small_of(set), visit, context);
}

static void feed_member(void *member, void *feed) { feed_add(feed, member_name(member)); }

uint64_t set_scan(const Value *set, uint64_t cursor, size_t count, SetVisitor *visit,
                  void *context) {
    if (!set->large) {
        set_visit(set, visit, context);
        return 0;
    }
    Feed feed;
    feed_begin(&feed, visit, context);
    cursor = table_scan(&set_dict(set)->table, cursor, count, feed_member, &feed);
    feed_flush(&feed);
    return cursor;
}

/* ---- Finding ---- */

/* Members tend to share their beginnings, so the last byte is what tells them apart. The empty
 * string has none, and is matched by the zero that is its length. */
static const char *find_string(Small small, Str member) {
    packed_prefetch(small.body);
    char last = 0;
    if (member.len > 0) last = member.ptr[member.len - 1];
    for (const char *at = small.body.ptr, *end = at + small.body.len; at < end;) {
        const char *entry = at;
        Str stored = packed_take_str(&at);
        if (UNLIKELY((stored.len == member.len) & (at[-1] == last)) &&
            str_equal_short(stored, member))
            return entry;
    }
    return NULL;
}

/* Writes the member's offset in the body. */
static bool find_small(Small small, Str member, size_t *offset) {
    if (small.width == SMALL_STRINGS) {
        const char *entry = find_string(small, member);
        if (entry) *offset = (size_t)(entry - small.body.ptr);
        return entry != NULL;
    }
    int64_t value;
    if (!number_parse(member, &value) || !integers_find(small_integers(small), value, offset))
        return false;
    *offset *= small.width;
    return true;
}

bool set_contains(const Value *set, Str member) {
    if (set->large) return dict_find(set_dict(set), key_named(member)) != NULL;
    size_t offset;
    return find_small(small_of(set), member, &offset);
}

static uint32_t find_strings(Small small, const Str *members, size_t count) {
    Wanted wanted;
    wanted_begin(&wanted, members, count);
    uint32_t found = 0;
    for (const char *at = small.body.ptr, *end = at + small.body.len; at < end;)
        found |= wanted_match(&wanted, packed_take_str(&at));
    return found;
}

static uint32_t find_integers(Small small, const Str *members, size_t count) {
    int64_t values[SET_BATCH];
    uint32_t parsed = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = 0;
        parsed |= (uint32_t)number_parse(members[i], &values[i]) << i;
    }
    return parsed ? parsed & integers_find_many(small_integers(small), values, count) : 0;
}

/* Hashes up to SET_BATCH members, and loads what finding them will need. */
static void prepare(const Dict *dict, const Str *members, size_t count, Key *keys) {
    for (size_t i = 0; i < count; i++) keys[i] = key_named(members[i]);
    if (count > 1) dict_prefetch_many(dict, keys, count);
}

uint32_t set_contains_many(const Value *set, const Str *members, size_t count) {
    _Static_assert(SET_BATCH <= 32, "a bit for each member");
    if (set->large) {
        const Member *found[SET_BATCH];
        return dict_find_many(set_dict(set), members, count, found);
    }
    Small small = small_of(set);
    if (count > WANTED_FEW)
        return (small.width == SMALL_STRINGS ? find_strings : find_integers)(small, members, count);
    uint32_t found = 0;
    for (size_t i = 0, offset; i < count; i++)
        found |= (uint32_t)find_small(small, members[i], &offset) << i;
    return found;
}

/* ---- Changes of form ---- */

char *small_splice(Value *set, size_t offset, size_t removed, size_t added, size_t count,
                   size_t width) {
    uint64_t header = count << SMALL_WIDTH_BITS | (unsigned)__builtin_ctzl(width);
    size_t had = set->packed.len - small_of(set).body.len, needs = packed_number_size(header);
    if (offset == 0) {
        value_splice(set, 0, had + removed, needs + added);
    } else {
        value_splice(set, had + offset, removed, added);
        value_splice(set, 0, had, needs);
    }
    return packed_put_number(value_bytes(set), header) + offset;
}

static bool load_members(const Str *members, size_t count, void *load) {
    for (size_t i = 0; i < count; i++) dict_load(load, members[i], STR(""), NO_DEADLINE);
    return true;
}

static NOINLINE void make_large(Value *set) {
    DictLoad load;
    dict_load_begin(&load, dict_create(0), set_count(set));
    set_visit(set, load_members, &load);
    dict_load_end(&load);
    value_promote(set, &load.dict->large);
}

static bool suits_strings(size_t count, size_t len) {
    return count <= (size_t)forms()->set_max_entries && len <= (size_t)forms()->set_max_value;
}

/* Turns integers into strings, or if `member` would not fit beside those, into the large form. */
static NOINLINE void make_room_for_text(Value *set, Str member) {
    Small small = small_of(set);
    if (!suits_strings(small.count + 1, member.len)) {
        make_large(set);
        return;
    }
    Buf body = {0};
    size_t longest = 0;
    for (size_t i = 0; i < small.count; i++) {
        char entry[1 + NUMBER_MAX_LEN];
        size_t len = number_format(entry + 1, integers_at(small_integers(small), i));
        packed_put_number(entry, len);
        buf_append(&body, (Str){entry, 1 + len});
        longest = MAX(longest, len);
    }
    if (!suits_strings(small.count, longest)) make_large(set);
    else
        str_copy(small_splice(set, 0, small.body.len, body.len, small.count, SMALL_STRINGS),
                 buf_str(&body));
    buf_free(&body);
}

static NOINLINE void widen(Value *set, size_t width) {
    Small small = small_of(set);
    size_t len = small.body.len;
    char *body = small_splice(set, len, 0, small.count * width - len, small.count, width) - len;
    for (size_t i = small.count; i-- > 0;)
        integers_put(body, width, i, integers_at((Integers){body, small.count, small.width}, i));
}

void set_expect(Value *set, Str first, size_t count) {
    if (set->large) return;
    bool suits_integers = count <= (size_t)forms()->set_max_integers;
    int64_t value;
    if (value_exists(set)) {
        if (set_is_integers(set) ? !suits_integers : !suits_strings(count, 0)) make_large(set);
    } else if (!suits_integers || !number_parse(first, &value)) {
        if (!suits_strings(count, 0)) make_large(set);
        else if (!suits_integers) small_splice(set, 0, 0, 0, 0, SMALL_STRINGS);
    }
}

/* ---- Adding and removing ---- */

/* These two return false, and add nothing, if the set has had to become large. */

static bool insert_integer(Value *set, size_t index, int64_t value) {
    Small small = small_of(set);
    if (small.count >= (size_t)forms()->set_max_integers) {
        make_large(set);
        return false;
    }
    size_t width = MAX(small.width, integers_width_for(value));
    if (width > small.width && small.count > 0) widen(set, width);
    integers_put(small_splice(set, index * width, 0, width, small.count + 1, width), width, 0,
                 value);
    return true;
}

static bool append_string(Value *set, Str member) {
    Small small = small_of(set);
    if (small.width != SMALL_STRINGS && small.count > 0) {
        make_room_for_text(set, member);
        small = small_of(set);
    }
    if (!set->large && (!suits_strings(small.count + 1, member.len) ||
                        small.body.len + packed_str_size(member) > SMALL_STRINGS_MAX_BYTES))
        make_large(set);
    if (set->large) return false;
    size_t size = packed_str_size(member);
    packed_put_str(small_splice(set, small.body.len, 0, size, small.count + 1, SMALL_STRINGS),
                   member);
    return true;
}

/* The set may be large afterwards. */
static bool add_to_small(Value *set, Str member, bool is_new) {
    Small small = small_of(set);
    bool fits;
    int64_t value;
    if (small.width != SMALL_STRINGS && number_parse(member, &value)) {
        size_t index;
        if (integers_find(small_integers(small), value, &index)) return false;
        fits = insert_integer(set, index, value);
    } else {
        if (!is_new && small.width == SMALL_STRINGS && find_string(small, member)) return false;
        fits = append_string(set, member);
    }
    if (!fits) dict_add(set_dict(set), key_named(member), STR(""), NO_DEADLINE);
    return true;
}

size_t set_add(Value *set, const Str *members, size_t count) {
    size_t added = 0, done = 0;
    while (done < count && !set->large) added += add_to_small(set, members[done++], false);
    for (Key keys[SET_BATCH]; done < count; done += SET_BATCH) {
        size_t batch = MIN(count - done, SET_BATCH);
        prepare(set_dict(set), members + done, batch, keys);
        for (size_t i = 0; i < batch; i++) {
            if (dict_find(set_dict(set), keys[i])) continue;
            dict_add(set_dict(set), keys[i], STR(""), NO_DEADLINE);
            added++;
        }
    }
    return added;
}

void set_expect_distinct(Value *set, size_t least) {
    if (least > (size_t)MAX(forms()->set_max_integers, forms()->set_max_entries)) make_large(set);
}

bool set_build(const Str *members, size_t count, void *context) {
    SetBuilder *builder = context;
    Value *set = builder->set;
    size_t done = 0;
    while (done < count && !set->large) add_to_small(set, members[done++], true);
    if (set->large && !builder->load.dict)
        dict_load_begin(&builder->load, set_dict(set), builder->most);
    return load_members(members + done, count - done, &builder->load);
}

void set_build_end(SetBuilder *builder) {
    if (builder->load.dict) dict_load_end(&builder->load);
}

void set_assign_integers(Value *set, const int64_t *values, size_t count) {
    if (count == 0) return;
    size_t width = MAX(integers_width_for(values[0]), integers_width_for(values[count - 1]));
    char *body = small_splice(set, 0, 0, count * width, count, width);
    for (size_t i = 0; i < count; i++) integers_put(body, width, i, values[i]);
    if (count > (size_t)forms()->set_max_integers) make_large(set);
}

static bool remove_from_small(Value *set, Str member) {
    Small small = small_of(set);
    size_t offset, size = small.width == SMALL_STRINGS ? packed_str_size(member) : small.width;
    if (!find_small(small, member, &offset)) return false;
    small_splice(set, offset, size, 0, small.count - 1, small.width);
    return true;
}

size_t set_remove(Value *set, const Str *members, size_t count) {
    size_t removed = 0, done = 0;
    while (done < count && !set->large) removed += remove_from_small(set, members[done++]);
    for (Key keys[SET_BATCH]; done < count; done += SET_BATCH) {
        size_t batch = MIN(count - done, SET_BATCH);
        prepare(set_dict(set), members + done, batch, keys);
        for (size_t i = 0; i < batch; i++) {
            const Member *member = dict_find(set_dict(set), keys[i]);
            if (member) dict_remove(set_dict(set), keys[i].hash, member);
            removed += member != NULL;
        }
    }
    return removed;
}

/* ---- The class ---- */

static bool is_empty(const Value *set) { return set_count(set) == 0; }

static const char *encoding(const Value *set) {
    if (set->large) return "hashtable";
    return set_is_integers(set) ? "intset" : "listpack";
}

const ValueClass set_class = {.is_empty = is_empty, .encoding = encoding};

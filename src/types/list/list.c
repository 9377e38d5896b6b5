/* Lists, in either form.
 *
 * The packed form is a single run (run.h) with no item apart:
 *
 *   count:1  size:1 ...  bytes ...
 *
 * A list that outgrows it becomes a tree of such runs (large.c). What only reads goes from run
 * to run, and need not know which form it is in. */
#include "types/list/list.h"

#include "types/forms.h"
#include "types/list/large.h"

enum { PACKED_MAX_ITEMS = UINT8_MAX, PACKED_MAX_BYTES = 2 * KIB };
enum { MANY_ITEMS = 64 }; /* worth copying the last chunk for */

static LargeList *large_of(const Value *list) { return (LargeList *)list->large; }

/* ---- The packed form ---- */

static Run packed_run(const Value *list) {
    if (list->packed.len == 0) return (Run){(const uint8_t *)"", "", 0, 0, false};
    const uint8_t *sizes = (const uint8_t *)list->packed.ptr + 1;
    uint32_t count = sizes[-1];
    return (Run){sizes, (const char *)sizes + count, count, (uint32_t)list->packed.len - 1 - count,
                 false};
}

/* Whether the list stays packed with these items more. If not, it is now large. */
ALWAYS_INLINE bool stays_packed(Value *list, const Str *items, size_t count, size_t *len) {
    if (list->large) return false;
    bool fits = list_count(list) + count <= PACKED_MAX_ITEMS;
    *len = 0;
    for (size_t i = 0; fits && i < count; i++) {
        fits = items[i].len < RUN_APART;
        *len += items[i].len;
    }
    if (LIKELY(fits && list->packed.len + count + *len <= PACKED_MAX_BYTES)) return true;
    value_promote(list, &large_list_create(packed_run(list))->large);
    return false;
}

/* Inserts items of `len` bytes in all, in their order or the opposite one. */
ALWAYS_INLINE void packed_insert(Value *list, size_t index, const Str *items, size_t count,
                                 size_t len, bool reverses) {
    Run old = packed_run(list);
    size_t between =
        old.count - index + run_offset(old, index); /* the new sizes and the new bytes */
    if (old.count == 0) value_splice(list, 0, 0, 1 + count + len);
    else value_splice(list, 1 + index + between, 0, count + len);
    value_bytes(list)[0] = (char)(old.count + count);
    char *sizes = value_bytes(list) + 1 + index, *at = sizes + count + between;
    memmove(sizes + count, sizes, between);
    for (size_t i = 0; i < count; i++) {
        Str item = items[reverses ? count - 1 - i : i];
        sizes[i] = (char)item.len;
        str_copy(at, item);
        at += item.len;
    }
}

static void packed_delete(Value *list, size_t index, size_t count) {
    Run old = packed_run(list);
    if (count == old.count) {
        value_splice(list, 0, list->packed.len, 0);
        return;
    }
    size_t offset = run_offset(old, index), len = run_offset(old, index + count) - offset;
    size_t between = old.count - index - count + offset;
    char *sizes = value_bytes(list) + 1 + index;
    value_bytes(list)[0] = (char)(old.count - count);
    memmove(sizes, sizes + count, between);
    value_splice(list, 1 + index + between, count + len, 0);
}

static void packed_remove(Value *list, const RunMatches *matches, ListEnd from) {
    RunBuffer buffer;
    Run kept = run_without(packed_run(list), matches, from, &buffer);
    char *at = value_splice(list, 0, list->packed.len, kept.count ? 1 + run_size(kept) : 0);
    if (kept.count == 0) return;
    *at++ = (char)kept.count;
    memcpy(at, kept.sizes, kept.count);
    memcpy(at + kept.count, kept.bytes, kept.len);
}

/* ---- Reading ---- */

size_t list_count(const Value *list) {
    return list->large ? large_of(list)->root.count : packed_run(list).count;
}

/* The run that holds the item at `*index`, which is changed to count from the run's start. */
ALWAYS_INLINE Run find_run(const Value *list, size_t *index) {
    return list->large ? tree_find(&large_of(list)->root, index) : packed_run(list);
}

Str list_get(const Value *list, size_t index) {
    Run run = find_run(list, &index);
    return run_item(run, index);
}

Str list_peek(const Value *list, ListEnd end) {
    return list_get(list, end == LIST_HEAD ? 0 : list_count(list) - 1);
}

void list_read(const Value *list, size_t start, size_t count, Str *items) {
    for (size_t done = 0, part; done < count; done += part) {
        size_t index = start + done;
        Run run = find_run(list, &index);
        part = MIN(count - done, run.count - index);
        run_read(run, index, part, items + done);
    }
}

/* The next run of a search that has `left` items to go to the other end, and where it starts. */
static Run next_run(const Value *list, ListEnd from, size_t left, size_t *start) {
    size_t index = from == LIST_HEAD ? list_count(list) - left : left - 1, within = index;
    Run run = find_run(list, &within);
    *start = index - within;
    return run;
}

void list_search(const Value *list, ListSearch search, ListMatch *report, void *context) {
    size_t count = list_count(list), reach = MIN(search.reach, count);
    size_t found = 0, wanted = MIN(search.skipped, count) + MIN(search.most, count);
    for (size_t seen = 0, start; seen < reach && found < wanted;) {
        Run whole = next_run(list, search.from, count - seen, &start);
        Run run = run_end(whole, search.from, MIN(whole.count, reach - seen));
        start += (size_t)(run.sizes - whole.sizes);
        seen += run.count;
        RunMatches matches;
        run_match(run, search.item, search.from, wanted - found, &matches);
        for (size_t i = 0; i < matches.count; i++)
            if (found++ >= search.skipped) report(start + matches.indexes[i], context);
    }
}

/* ---- Changing ---- */

void list_push(Value *list, ListEnd end, const Str *items, size_t count) {
    size_t len;
    if (count == 0) return;
    if (stays_packed(list, items, count, &len)) {
        if (end == LIST_HEAD) packed_insert(list, 0, items, count, len, true);
        else packed_insert(list, list_count(list), items, count, len, false);
    } else if (UNLIKELY(count >= MANY_ITEMS) && end == LIST_TAIL) {
        large_list_append(large_of(list), items, count);
    } else {
        for (size_t i = 0; i < count; i++) large_list_push(large_of(list), end, items[i]);
    }
}

void list_drop(Value *list, ListEnd end, size_t count) {
    if (count == 0) return;
    if (list->large) large_list_drop(large_of(list), end, count);
    else packed_delete(list, end == LIST_HEAD ? 0 : list_count(list) - count, count);
}

void list_move(Value *from, ListEnd from_end, Value *to, ListEnd to_end) {
    Str item = list_peek(from, from_end);
    char copy[RUN_APART]; /* a push may move a short item of its own list, but none that is apart */
    if (from == to && item.len < RUN_APART) {
        str_copy(copy, item);
        item.ptr = copy;
    }
    list_push(to, to_end, &item, 1);
    list_drop(from, from_end, 1);
}

void list_set(Value *list, size_t index, Str item) {
    size_t len;
    bool is_in_place = !list->large && packed_run(list).sizes[index] >= item.len;
    if (!is_in_place && !stays_packed(list, &item, 1, &len)) {
        large_list_put(large_of(list), index, true, item);
        return;
    }
    Run run = packed_run(list);
    size_t offset = 1 + run.count + run_offset(run, index);
    str_copy(value_splice(list, offset, run.sizes[index], item.len), item);
    value_bytes(list)[1 + index] = (char)item.len;
}

void list_insert(Value *list, size_t index, Str item) {
    size_t len;
    if (index == 0 || index == list_count(list))
        list_push(list, index ? LIST_TAIL : LIST_HEAD, &item, 1);
    else if (stays_packed(list, &item, 1, &len)) packed_insert(list, index, &item, 1, len, false);
    else large_list_put(large_of(list), index, false, item);
}

void list_delete(Value *list, size_t index) {
    if (!list->large) {
        packed_delete(list, index, 1);
        return;
    }
    size_t within = index;
    find_run(list, &within);
    RunMatches one;
    one.count = 1;
    one.indexes[0] = (uint16_t)within;
    large_list_remove(large_of(list), index - within, &one, LIST_HEAD);
}

size_t list_remove(Value *list, Str item, ListEnd from, size_t most) {
    size_t removed = 0;
    for (size_t left = list_count(list), start; left > 0 && removed < most;) {
        Run run = next_run(list, from, left, &start);
        left -= run.count;
        RunMatches matches;
        run_match(run, item, from, most - removed, &matches);
        if (matches.count == 0) continue;
        removed += matches.count;
        if (list->large) large_list_remove(large_of(list), start, &matches, from);
        else packed_remove(list, &matches, from);
    }
    return removed;
}

/* ---- The class ---- */

static bool is_empty(const Value *list) { return list_count(list) == 0; }

/* Goes by about the size that Redis's listpack of these items would have. */
static const char *encoding(const Value *list) {
    enum { LISTPACK_HEADER = 7, COUNTED_MAX_BYTES = 8 * KIB, LEVEL_MAX = 5 };
    size_t count = list_count(list);
    size_t payload = list->large ? large_of(list)->root.payload : packed_run(list).len;
    int64_t limit = forms()->list_max_size;
    size_t max_bytes = limit < 0 ? (size_t)2 * KIB << MIN(-limit, LEVEL_MAX) : COUNTED_MAX_BYTES;
    bool fits = LISTPACK_HEADER + 2 * count + payload <= max_bytes &&
                (limit < 0 || count <= (size_t)MAX(limit, 1));
    return fits ? "listpack" : "quicklist";
}

const ValueClass list_class = {.is_empty = is_empty, .encoding = encoding};

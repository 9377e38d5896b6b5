/* SORT and SORT_RO. The items are gathered in an array, put in order, and then answered or stored.
 */
#include "base/double.h"
#include "base/mem.h"
#include "commands/collation.h"
#include "commands/families.h"
#include "commands/restate.h"
#include "commands/sort_pattern.h"
#include "commands/span.h"
#include "exec/acl/acl.h"
#include "exec/demand.h"
#include "resp/encode.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/sorting.h"
#include "types/zset/ranking.h"
#include "types/zset/zset.h"

enum { OUTPUT_BATCH = 64, WORK_BYTES_PER_ITEM = 2 * sizeof(Str) + 2 * sizeof(Keyed) };

typedef struct {
    bool is_descending, is_alphabetical;
    bool keeps_order;  /* there is a BY that names no keys */
    bool may_read_all; /* its user has been found to */
    SortPattern by;
    int64_t offset, limit;
    SortPattern *gets;
    size_t get_count;
    size_t store; /* the destination's argument, or 0 */
} Options;

typedef struct {
    Str *all;
    size_t count;
    Buf copies;           /* of a set's members */
    bool has_hexadecimal; /* among their weights */
} Items;

/* ---- Options ---- */

static void add_get(Options *options, size_t most, SortPattern pattern) {
    if (!options->gets) options->gets = mem_resize_array(NULL, most, sizeof pattern);
    options->gets[options->get_count++] = pattern;
}

static bool check_slot(Call *call, Str pattern, const char *option) {
    if (!db_has_slots() || slot_of_pattern(pattern) == db_hash_slot(call_key(call, 1).hash))
        return true;
    reply_error(call->reply,
                "ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may "
                "be in different slots.",
                option);
    return false;
}

/* A pattern can lead to any key. */
static bool check_access(Call *call, Options *options, const char *option) {
    if (!options->may_read_all) options->may_read_all = acl_call_may_read_all(call);
    if (options->may_read_all) return true;
    reply_error(call->reply, "ERR %s option of SORT denied due to insufficient ACL permissions.",
                option);
    return false;
}

/* Reads the option at `*at`, and moves past it. */
static bool parse_option(Call *call, size_t *at, Options *options) {
    Str word = call->argv[(*at)++];
    size_t left = call->argc - *at;
    if (str_is(word, "ASC") || str_is(word, "DESC")) {
        options->is_descending = str_is(word, "DESC");
    } else if (str_is(word, "ALPHA")) {
        options->is_alphabetical = true;
    } else if (left >= 2 && str_is(word, "LIMIT")) {
        *at += 2;
        return call_parse_integer(call, call->argv[*at - 2], &options->offset) &&
               call_parse_integer(call, call->argv[*at - 1], &options->limit);
    } else if (left >= 1 && str_is(word, "BY")) {
        options->by = sort_pattern_parse(call->argv[(*at)++]);
        options->keeps_order |= options->by.kind != PATTERN_KEY;
        if (options->by.kind == PATTERN_KEY)
            return check_slot(call, call->argv[*at - 1], "BY") && check_access(call, options, "BY");
    } else if (left >= 1 && str_is(word, "GET")) {
        Str pattern = call->argv[(*at)++];
        add_get(options, call->argc / 2, sort_pattern_parse(pattern));
        return (str_is(pattern, "#") || check_slot(call, pattern, "GET")) &&
               check_access(call, options, "GET");
    } else if (left >= 1 && str_is(word, "STORE") && call->command->row.flags & CMD_WRITE) {
        options->store = (*at)++;
    } else {
        call_syntax_error(call);
        return false;
    }
    return true;
}

static bool parse_options(Call *call, Options *options) {
    for (size_t at = 2; at < call->argc;)
        if (!parse_option(call, &at, options)) return false;
    return true;
}

static size_t find_destination(const Str *argv, size_t argc) {
    size_t found = 0;
    for (size_t i = 2; i + 1 < argc; i++) {
        if (str_is(argv[i], "STORE")) found = ++i;
        else if (str_is(argv[i], "LIMIT")) i += 2;
        else if (str_is(argv[i], "BY") || str_is(argv[i], "GET")) i++;
    }
    return found;
}

/* The part of `count` items in order that LIMIT leaves. */
static Span limited(const Options *options, size_t count) {
    size_t start = MIN((uint64_t)MAX(options->offset, 0), count);
    return (Span){start, start + MIN((uint64_t)options->limit, count - start)};
}

/* ---- Gathering ---- */

static bool copy_members(const Str *members, size_t count, void *context) {
    Items *items = context;
    for (size_t i = 0; i < count; i++) {
        str_copy(buf_reserve(&items->copies, members[i].len + 1), members[i]);
        items->copies.len += members[i].len;
        items->all[items->count++].len = members[i].len;
    }
    return true;
}

static void gather_set(Items *items, const Value *set) {
    items->count = 0;
    set_visit(set, copy_members, items);
    const char *at = items->copies.ptr;
    for (size_t i = 0; i < items->count; at += items->all[i++].len) items->all[i].ptr = at;
}

static void gather_zset(Items *items, const Value *zset, size_t start) {
    ZsetReader reader;
    zset_read(&reader, zset, start, items->count, 0);
    ZsetItem item;
    for (size_t i = 0; zset_next(&reader, &item); i++) items->all[i] = item.name;
}

/* Gathers a span of a list or sorted set, or all of a set. */
static void gather(Items *items, ValueType type, const Value *source, Span span) {
    items->count = span_len(span);
    items->all = mem_resize_array(NULL, items->count + 1, sizeof(Str));
    if (items->count == 0) return;
    if (type == TYPE_LIST) list_read(source, span.start, items->count, items->all);
    else if (type == TYPE_ZSET) gather_zset(items, source, span.start);
    else gather_set(items, source);
}

static void keep_only(Items *items, Span span) {
    items->count = span_len(span);
    memmove(items->all, items->all + span.start, items->count * sizeof(Str));
}

static void reverse(Items *items) {
    for (size_t i = 0, j = items->count; i + 1 < j; i++) {
        Str item = items->all[i];
        items->all[i] = items->all[--j];
        items->all[j] = item;
    }
}

/* ---- Ordering ---- */

/* A missing weight is zero. Equal ones are decided by the items. Returns false if one is not a
 * number. */
static bool key_by_numbers(Keyed *keyed, const Str *weights, Items *items) {
    for (size_t i = 0; i < items->count; i++) {
        double number = 0;
        if (weights[i].ptr && !double_parse(weights[i], &number)) return false;
        items->has_hexadecimal |= weights[i].ptr && double_is_hexadecimal(weights[i]);
        keyed[i] = (Keyed){ranking_key(number), &items->all[i]};
    }
    return true;
}

/* A missing weight comes before any text. */
static void key_by_texts(Keyed *keyed, Str *weights, size_t count) {
    for (size_t i = 0; i < count; i++) {
        keyed[i] = (Keyed){weights[i].ptr != NULL, &weights[i]};
        if (!weights[i].ptr) weights[i] = STR("");
    }
}

static Str text_at(const void *item) { return *(const Str *)item; }

/* Leaves the items that LIMIT asks for, in order. Returns false if a weight is not a number. */
static bool order(Db *db, const Options *options, Items *items) {
    size_t count = items->count;
    Keyed *keyed = mem_resize_array(NULL, count + 1, 2 * sizeof(Keyed) + sizeof(Str));
    Str *weights = (Str *)(keyed + 2 * count);
    if (options->by.kind == PATTERN_KEY)
        sort_pattern_follow(db, &options->by, 1, items->all, count, weights);
    else memcpy(weights, items->all, count * sizeof(Str));

    Buf collated = {0};
    bool is_valid = options->is_alphabetical || key_by_numbers(keyed, weights, items);
    if (options->is_alphabetical) {
        /* What is stored must come out the same on a replica, whatever its locale. */
        if (!options->store) collation_transform(weights, count, &collated);
        key_by_texts(keyed, weights, count);
    }
    if (is_valid) {
        Span span = limited(options, count);
        sorting_run(keyed, keyed + count, count,
                    (Sorting){text_at, span.end, options->is_descending});
        const Str *texts = options->is_alphabetical ? weights : items->all;
        items->count = span_len(span);
        for (size_t i = 0; i < items->count; i++)
            weights[i] = items->all[(const Str *)keyed[span.start + i].item - texts];
        memcpy(items->all, weights, items->count * sizeof(Str));
    }
    buf_free(&collated);
    mem_free(keyed);
    return is_valid;
}

static size_t count_of(ValueType type, const Value *source) {
    if (type == TYPE_LIST) return list_count(source);
    return type == TYPE_SET ? set_count(source) : zset_count(source);
}

/* Finds the items of the result. Has replied with an error when it returns false. */
static bool select_items(Call *call, Options options, Items *items) {
    const Record *record = db_read(call->db, call_key(call, 1));
    ValueType type = record ? record_type(record) : TYPE_LIST;
    if (type != TYPE_SET && type != TYPE_ZSET && !call_check_type(call, record, TYPE_LIST))
        return false;
    Value source = record_value(record);
    size_t count = count_of(type, &source);
    Span span = limited(&options, count);
    bool reads_span = options.keeps_order && type != TYPE_SET;
    size_t work_bytes = reads_span ? span_len(span) * sizeof(Str) : count * WORK_BYTES_PER_ITEM;
    if (work_bytes > MIB && !demand_check_growth(call, 0, work_bytes)) return false;

    if (reads_span) {
        if (options.is_descending) span = (Span){count - span.end, count - span.start};
        gather(items, type, &source, span);
        if (options.is_descending) reverse(items);
        return true;
    }
    gather(items, type, &source, (Span){0, count});
    if (options.keeps_order && !options.store) {
        keep_only(items, span);
        return true;
    }
    if (options.keeps_order) { /* a set's own order is not the same on a replica */
        options.by.kind = PATTERN_ITEM;
        options.is_alphabetical = true;
    }
    if (order(call->db, &options, items)) return true;
    reply_error(call->reply, "ERR One or more scores can't be converted into double");
    return false;
}

/* ---- The result ---- */

/* Into the list, or if there is none, the reply. */
static void emit(Reply *reply, Value *list, Str *results, size_t count) {
    for (Str *result = results; result < results + count; result++) {
        if (list) *result = result->ptr ? *result : STR("");
        else if (result->ptr) reply_bulk(reply, *result);
        else reply_null(reply);
    }
    if (list) list_push(list, LIST_TAIL, results, count);
}

/* Patterns can make a result of any size. Its effect may hold all of it at once. */
static bool check_room(Call *call, const Str *results, size_t count, size_t *total_bytes) {
    size_t bytes = count * ENCODE_BULK_EXTRA;
    for (size_t i = 0; i < count; i++) bytes += results[i].len;
    *total_bytes += bytes;
    size_t effect_bytes = effects_are_wanted() ? (DEMAND_REQUEST_COPIES - 1) * *total_bytes : 0;
    return demand_check_growth(call, 0, bytes + effect_bytes);
}

/* Returns false if it has given up: on a reply that nobody will get, or with an error, on a list.
 */
static bool emit_all(Call *call, const Options *options, const Items *items, Value *list) {
    size_t width = MAX(options->get_count, 1), step = MAX(OUTPUT_BATCH / width, 1), bytes = 0;
    Str *fetched = options->gets ? mem_resize_array(NULL, step * width, sizeof(Str)) : NULL;
    bool goes_on = true;
    for (size_t done = 0, count; goes_on && done < items->count; done += count) {
        Str *batch = items->all + done;
        count = MIN(step, items->count - done);
        for (size_t i = count; i < MIN(2 * step, items->count - done); i++)
            cache_load(batch[i].ptr);
        if (fetched) sort_pattern_follow(call->db, options->gets, width, batch, count, fetched);
        goes_on = list ? !fetched || check_room(call, fetched, count * width, &bytes)
                       : !call->reply->output.broken;
        if (goes_on) emit(call->reply, list, fetched ? fetched : batch, count * width);
    }
    mem_free(fetched);
    return goes_on;
}

static void conclude(Call *call, const Options *options, const Items *items) {
    size_t count = items->count * MAX(options->get_count, 1);
    if (!options->store) {
        reply_array(call->reply, count);
        emit_all(call, options, items, NULL);
        return;
    }
    LooseValue result = value_loose();
    if (!emit_all(call, options, items, &result.value)) {
        value_free_loose(&result);
        return;
    }
    Entry entry = call_open(call, options->store);
    bool changes = entry.record || count > 0;
    edit_store(&entry, TYPE_LIST, &result, EVENT_LIST, "sortstore");
    /* Equal weights leave the order open, and a replay would see fields that are due. */
    bool reads_other_keys = options->by.kind == PATTERN_KEY || options->gets;
    if (changes && (reads_other_keys || items->has_hexadecimal) && call_own_effects(call))
        restate_key(&entry);
    reply_integer(call->reply, (int64_t)count);
}

/* SORT, SORT_RO key [option ...] */
static void sort(Call *call) {
    Options options = {.limit = -1};
    Items items = {0};
    if (parse_options(call, &options) && select_items(call, options, &items))
        conclude(call, &options, &items);
    mem_free(options.gets);
    mem_free(items.all);
    buf_free(&items.copies);
}

#define CATEGORIES (ACL_SET | ACL_SORTEDSET | ACL_LIST | ACL_DANGEROUS)
#define READ_KEYS KEY_AT(1, KEY_RO | KEY_ACCESS), KEY_UNKNOWN(KEY_RO | KEY_ACCESS)
#define SYNTAX                                                                                     \
    "key [BY by-pattern:pattern] [LIMIT offset:int count:int] [GET get-pattern:pattern] ... "      \
    "[ASC | DESC] [ALPHA]"

static const CommandRow rows[] = {
    {"sort", sort, -2, CMD_WRITE | CMD_DENYOOM, CATEGORIES, "1.0.0",
     SYNTAX " [STORE destination:key]",
     "Orders the items of a list, set or sorted set, by themselves or by other keys.",
     KEYS(READ_KEYS, KEY_UNKNOWN(KEY_OW | KEY_UPDATE)), .find_key = find_destination},
    {"sort_ro", sort, -2, CMD_READONLY, CATEGORIES, "7.0.0", SYNTAX,
     "SORT without STORE, which a replica may run.", KEYS(READ_KEYS)},
};

void sort_commands_register(void) {
    collation_register();
    command_register("generic", rows, COUNT_OF(rows));
}

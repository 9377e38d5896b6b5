/* Pushing to lists, and the commands that go by index. pop.c and search.c have the rest.
 */
#include "base/number.h"
#include "commands/families.h"
#include "commands/list/value.h"

enum { REPLY_BATCH = 128 };

void list_reply_span(Reply *reply, const Value *list, Span span, ListEnd from) {
    reply_array(reply, span_len(span));
    for (size_t left = span_len(span), count; left > 0; left -= count) {
        Str items[REPLY_BATCH];
        count = MIN(left, COUNT_OF(items));
        list_read(list, from == LIST_HEAD ? span.end - left : span.start + left - count, count,
                  items);
        for (size_t i = 0; i < count; i++)
            reply_bulk(reply, items[from == LIST_HEAD ? i : count - 1 - i]);
    }
}

bool list_prefetch_head(Prefetch *prefetch, UNUSED const Str *argv, UNUSED size_t argc) {
    return list_prefetch_end(prefetch, LIST_HEAD);
}

bool list_prefetch_tail(Prefetch *prefetch, UNUSED const Str *argv, UNUSED size_t argc) {
    return list_prefetch_end(prefetch, LIST_TAIL);
}

static bool prefetch_index(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    int64_t index = 0;
    return (prefetch->stage > 0 || number_parse(argv[2], &index)) && list_prefetch(prefetch, index);
}

/* LPUSH, RPUSH, LPUSHX, RPUSHX key element ... */
static void push(Call *call, ListEnd end, bool creates) {
    Edit edit;
    if (!call_edit(call, 1, TYPE_LIST, &edit)) return;
    if (!creates && !value_exists(&edit.value)) {
        reply_integer(call->reply, 0);
        return;
    }
    list_push(&edit.value, end, call->argv + 2, call->argc - 2);
    reply_integer(call->reply, (int64_t)list_count(&edit.value));
    edit_commit(&edit, list_push_event(end));
}

static void lpush(Call *call) { push(call, LIST_HEAD, true); }

static void rpush(Call *call) { push(call, LIST_TAIL, true); }

static void lpushx(Call *call) { push(call, LIST_HEAD, false); }

static void rpushx(Call *call) { push(call, LIST_TAIL, false); }

/* LLEN key */
static void llen(Call *call) {
    Value list;
    if (call_read(call, 1, TYPE_LIST, &list))
        reply_integer(call->reply, (int64_t)list_count(&list));
}

/* Reads the second argument as the span of one item, which is empty if there is no such item. */
static bool parse_index(Call *call, const Value *list, Span *span) {
    int64_t index;
    if (!call_parse_integer(call, call->argv[2], &index)) return false;
    *span = span_between(index, index, list_count(list));
    return true;
}

/* LINDEX key index */
static void lindex(Call *call) {
    Value list;
    Span span = {0};
    if (!call_read(call, 1, TYPE_LIST, &list)) return;
    if (value_exists(&list) && !parse_index(call, &list, &span)) return;
    if (span_len(span)) reply_bulk(call->reply, list_get(&list, span.start));
    else reply_null(call->reply);
}

/* LSET key index element */
static void lset(Call *call) {
    Edit edit;
    if (!call_edit(call, 1, TYPE_LIST, &edit)) return;
    if (!value_exists(&edit.value)) {
        reply_error(call->reply, "ERR no such key");
        return;
    }
    Span span;
    if (!parse_index(call, &edit.value, &span)) return;
    if (!span_len(span)) {
        reply_error(call->reply, "ERR index out of range");
        return;
    }
    list_set(&edit.value, span.start, call->argv[3]);
    reply_ok(call->reply);
    edit_commit(&edit, "lset");
}

static bool parse_range(Call *call, int64_t *first, int64_t *last) {
    return call_parse_integer(call, call->argv[2], first) &&
           call_parse_integer(call, call->argv[3], last);
}

/* LRANGE key start stop */
static void lrange(Call *call) {
    int64_t first, last;
    Value list;
    if (!parse_range(call, &first, &last) || !call_read(call, 1, TYPE_LIST, &list)) return;
    list_reply_span(call->reply, &list, span_between(first, last, list_count(&list)), LIST_HEAD);
}

/* LTRIM key start stop */
static void ltrim(Call *call) {
    int64_t first, last;
    Edit edit;
    if (!parse_range(call, &first, &last) || !call_edit(call, 1, TYPE_LIST, &edit)) return;
    reply_ok(call->reply);
    if (!value_exists(&edit.value)) return;
    size_t count = list_count(&edit.value);
    Span kept = span_between(first, last, count);
    list_drop(&edit.value, LIST_TAIL, count - kept.end);
    list_drop(&edit.value, LIST_HEAD, kept.start);
    edit_commit(&edit, "ltrim");
}

#define PUSH_FLAGS (CMD_WRITE | CMD_DENYOOM | CMD_FAST)
#define PUSH_KEYS KEYS(KEY_AT(1, KEY_RW | KEY_INSERT))

static const CommandRow rows[] = {
    {"lpush", lpush, -3, PUSH_FLAGS, ACL_LIST, "1.0.0", "key element ...",
     "Adds each item in turn at the head of a list.", PUSH_KEYS, LIST_PREFETCH(list_prefetch_head)},
    {"rpush", rpush, -3, PUSH_FLAGS, ACL_LIST, "1.0.0", "key element ...",
     "Adds each item in turn at the tail of a list.", PUSH_KEYS, LIST_PREFETCH(list_prefetch_tail)},
    {"lpushx", lpushx, -3, PUSH_FLAGS, ACL_LIST, "2.2.0", "key element ...",
     "LPUSH, except that it creates no list.", PUSH_KEYS, LIST_PREFETCH(list_prefetch_head)},
    {"rpushx", rpushx, -3, PUSH_FLAGS, ACL_LIST, "2.2.0", "key element ...",
     "RPUSH, except that it creates no list.", PUSH_KEYS, LIST_PREFETCH(list_prefetch_tail)},
    {"llen", llen, 2, CMD_READONLY | CMD_FAST, ACL_LIST, "1.0.0", "key",
     "Counts the items in a list.", KEYS(KEY_AT(1, KEY_RO))},
    {"lindex", lindex, 3, CMD_READONLY, ACL_LIST, "1.0.0", "key index:int",
     "Reads the item at an index.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     LIST_PREFETCH(prefetch_index)},
    {"lset", lset, 4, CMD_WRITE | CMD_DENYOOM, ACL_LIST, "1.0.0", "key index:int element",
     "Replaces the item at an index.", KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)),
     LIST_PREFETCH(prefetch_index)},
    {"lrange", lrange, 4, CMD_READONLY, ACL_LIST, "1.0.0", "key start:int stop:int",
     "Reads the items from one index to another.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     LIST_PREFETCH(prefetch_index)},
    {"ltrim", ltrim, 4, CMD_WRITE, ACL_LIST, "1.0.0", "key start:int stop:int",
     "Keeps only the items from one index to another.", KEYS(KEY_AT(1, KEY_RW | KEY_DELETE)),
     LIST_PREFETCH(list_prefetch_tail)},
};

void list_commands_register(void) {
    value_register_class(TYPE_LIST, &list_class);
    command_register("list", rows, COUNT_OF(rows));
}

/* The list commands that look for an item by its value. */
#include "commands/families.h"
#include "commands/list/value.h"
#include "exec/draft.h"

static void keep_index(size_t index, void *kept) { *(int64_t *)kept = (int64_t)index; }

/* The index of the first match that the search reports, or -1. */
static int64_t first_match(const Value *list, ListSearch search) {
    int64_t index = -1;
    search.most = 1;
    list_search(list, search, keep_index, &index);
    return index;
}

static size_t zero_means_all(uint64_t count) { return count ? count : SIZE_MAX; }

/* Reads a count whose sign says from which end to count. */
static bool parse_directed(Call *call, Str text, ListEnd *from, uint64_t *count) {
    int64_t number;
    if (!call_parse_signed_count(call, text, &number)) return false;
    *from = number < 0 ? LIST_TAIL : LIST_HEAD;
    *count = (uint64_t)(number < 0 ? -number : number);
    return true;
}

static bool parse_rank(Call *call, Str text, ListSearch *search) {
    uint64_t rank;
    if (!parse_directed(call, text, &search->from, &rank)) return false;
    if (rank == 0)
        reply_error(
            call->reply,
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second "
            "... or use negative to start from the end of the list");
    search->skipped = rank - 1;
    return rank > 0;
}

static bool parse_limit(Call *call, Str text, size_t *limit, const char *error) {
    uint64_t count;
    if (!call_parse_count(call, text, &count, error)) return false;
    *limit = zero_means_all(count);
    return true;
}

static bool parse_lpos_option(Call *call, size_t index, ListSearch *search) {
    if (index + 1 < call->argc) {
        Str name = call->argv[index], text = call->argv[index + 1];
        if (str_is(name, "RANK")) return parse_rank(call, text, search);
        if (str_is(name, "COUNT"))
            return parse_limit(call, text, &search->most, "ERR COUNT can't be negative");
        if (str_is(name, "MAXLEN"))
            return parse_limit(call, text, &search->reach, "ERR MAXLEN can't be negative");
    }
    call_syntax_error(call);
    return false;
}

static void draft_index(size_t index, void *context) {
    Draft *draft = context;
    reply_integer(&draft->reply, (int64_t)index);
    draft->count++;
}

/* LPOS key element [RANK rank] [COUNT count] [MAXLEN len] */
static void lpos(Call *call) {
    ListSearch search = {.item = call->argv[2], .reach = SIZE_MAX};
    for (size_t i = 3; i < call->argc; i += 2)
        if (!parse_lpos_option(call, i, &search)) return;
    Value list;
    if (!call_read(call, 1, TYPE_LIST, &list)) return;
    if (search.most > 0) {
        Draft draft;
        draft_begin(&draft, call);
        list_search(&list, search, draft_index, &draft);
        draft_finish(&draft, call->reply);
        return;
    }
    int64_t index = first_match(&list, search);
    if (index < 0) reply_null(call->reply);
    else reply_integer(call->reply, index);
}

/* LINSERT key <BEFORE | AFTER> pivot element */
static void linsert(Call *call) {
    bool is_after = str_is(call->argv[2], "AFTER");
    if (!is_after && !str_is(call->argv[2], "BEFORE")) {
        call_syntax_error(call);
        return;
    }
    Edit edit;
    if (!call_edit(call, 1, TYPE_LIST, &edit)) return;
    int64_t pivot =
        first_match(&edit.value, (ListSearch){.item = call->argv[3], .reach = SIZE_MAX});
    if (pivot < 0) {
        reply_integer(call->reply, value_exists(&edit.value) ? -1 : 0);
        return;
    }
    list_insert(&edit.value, (size_t)pivot + is_after, call->argv[4]);
    reply_integer(call->reply, (int64_t)list_count(&edit.value));
    edit_commit(&edit, "linsert");
}

/* LREM key count element */
static void lrem(Call *call) {
    ListEnd from;
    uint64_t count;
    Edit edit;
    if (!parse_directed(call, call->argv[2], &from, &count) ||
        !call_edit(call, 1, TYPE_LIST, &edit))
        return;
    size_t removed = list_remove(&edit.value, call->argv[3], from, zero_means_all(count));
    reply_integer(call->reply, (int64_t)removed);
    if (removed) edit_commit(&edit, "lrem");
}

static const CommandRow rows[] = {
    {"lpos", lpos, -3, CMD_READONLY, ACL_LIST, "6.0.6",
     "key element [RANK rank:int] [COUNT num-matches:int] [MAXLEN len:int]",
     "Finds the indexes at which a list has an item.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     LIST_PREFETCH(list_prefetch_head)},
    {"linsert", linsert, 5, CMD_WRITE | CMD_DENYOOM, ACL_LIST, "2.2.0",
     "key <BEFORE | AFTER> pivot element", "Adds an item next to the first that equals the pivot.",
     KEYS(KEY_AT(1, KEY_RW | KEY_INSERT)), LIST_PREFETCH(list_prefetch_head)},
    {"lrem", lrem, 4, CMD_WRITE, ACL_LIST, "1.0.0", "key count:int element",
     "Removes the first, the last or all items with a given value.",
     KEYS(KEY_AT(1, KEY_RW | KEY_DELETE)), LIST_PREFETCH(list_prefetch_head)},
};

void list_search_commands_register(void) { command_register("list", rows, COUNT_OF(rows)); }

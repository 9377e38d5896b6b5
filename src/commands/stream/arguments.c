/* Parsing the arguments that stream commands share. */
#include <errno.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/number.h"
#include "commands/stream/call.h"

enum { ID_TEXT_MAX = 127 };

/* Redis takes whatever strtoull does, such as "007" and "+7", except a plain negative number. */
static COLD bool parse_unusual_part(Str text, uint64_t *part) {
    int64_t negative;
    if (text.len == 0 || (number_parse(text, &negative) && negative < 0)) return false;
    char terminated[ID_TEXT_MAX + 1], *end;
    *(char *)mempcpy(terminated, text.ptr, text.len) = '\0';
    errno = 0;
    *part = strtoull(terminated, &end, 10);
    return errno == 0 && *end == '\0';
}

static COLD bool parse_unusual_id(Str text, uint64_t default_seq, StreamId *id) {
    if (text.len > ID_TEXT_MAX) return false;
    text.len = strnlen(text.ptr, text.len);
    const char *dash = memchr(text.ptr, '-', text.len);
    Str ms = dash ? str_head(text, (size_t)(dash - text.ptr)) : text;
    id->seq = default_seq;
    return parse_unusual_part(ms, &id->ms) &&
           (!dash || parse_unusual_part(str_skip(text, ms.len + 1), &id->seq));
}

/* Takes as many digits as cannot overflow. Returns whether there were any. */
ALWAYS_INLINE bool take_digits(Str *text, uint64_t *number) {
    size_t len = 0, most = MIN(text->len, 19);
    uint64_t sum = 0;
    for (unsigned digit; len < most && (digit = (uint8_t)text->ptr[len] - (unsigned)'0') <= 9;
         len++)
        sum = sum * 10 + digit;
    *number = sum;
    *text = str_skip(*text, len);
    return len > 0;
}

static bool parse_id(Str text, uint64_t default_seq, StreamId *id) {
    Str rest = text;
    id->seq = default_seq;
    bool is_plain = take_digits(&rest, &id->ms);
    if (is_plain && rest.len && *rest.ptr == '-') {
        rest = str_skip(rest, 1);
        is_plain = take_digits(&rest, &id->seq);
    }
    return LIKELY(is_plain && rest.len == 0) || parse_unusual_id(text, default_seq, id);
}

static bool parse_position(Str text, uint64_t default_seq, StreamId *id) {
    if (!is_symbol(text, '-') && !is_symbol(text, '+')) return parse_id(text, default_seq, id);
    *id = *text.ptr == '-' ? ID_MIN : ID_MAX;
    return true;
}

static bool check_id(Call *call, bool is_valid) {
    if (!is_valid)
        reply_error(call->reply, "ERR Invalid stream ID specified as stream command argument");
    return is_valid;
}

bool id_parse(Str text, StreamId *id) { return parse_id(text, 0, id); }

bool call_parse_id(Call *call, Str text, StreamId *id) {
    return check_id(call, id_parse(text, id));
}

bool call_parse_position(Call *call, Str text, StreamId *id) {
    return check_id(call, parse_position(text, 0, id));
}

static bool parse_bound(Call *call, Str text, bool is_last, StreamId *id) {
    uint64_t default_seq = is_last ? UINT64_MAX : 0;
    if (text.len < 2 || *text.ptr != '(')
        return check_id(call, parse_position(text, default_seq, id));
    if (!check_id(call, parse_id(str_skip(text, 1), default_seq, id))) return false;
    if (id_equal(*id, is_last ? ID_MIN : ID_MAX)) {
        reply_error(call->reply, "ERR invalid %s ID for the interval", is_last ? "end" : "start");
        return false;
    }
    *id = is_last ? id_before(*id) : id_after(*id);
    return true;
}

bool call_parse_first_id(Call *call, Str text, StreamId *id) {
    return parse_bound(call, text, false, id);
}

bool call_parse_id_range(Call *call, Str first, Str last, IdRange *range) {
    return parse_bound(call, first, false, &range->first) &&
           parse_bound(call, last, true, &range->last);
}

bool call_parse_at_least(Call *call, Str text, int64_t least, int64_t *value, const char *error) {
    if (!call_parse_integer(call, text, value)) return false;
    if (*value < least) reply_error(call->reply, "%s", error);
    return *value >= least;
}

bool ref_policy_parse(Str word, RefPolicy *refs) {
    if (str_is(word, "keepref")) *refs = REFS_KEEP;
    else if (str_is(word, "delref")) *refs = REFS_DELETE;
    else if (str_is(word, "acked")) *refs = REFS_ACKED;
    else return false;
    return true;
}

/* ---- Lists of ids */

void id_list_init(IdList *list) {
    list->ids = list->first_ids;
    list->count = 0;
    list->capacity = COUNT_OF(list->first_ids);
}

static NOINLINE void id_list_grow(IdList *list) {
    bool is_inline = list->ids == list->first_ids;
    list->capacity *= 2;
    list->ids = mem_resize_array(is_inline ? NULL : list->ids, list->capacity, sizeof(StreamId));
    if (is_inline) memcpy(list->ids, list->first_ids, sizeof list->first_ids);
}

void id_list_add(IdList *list, StreamId id) {
    if (UNLIKELY(list->count == list->capacity)) id_list_grow(list);
    list->ids[list->count++] = id;
}

void id_list_free(IdList *list) {
    if (list->ids != list->first_ids) mem_free(list->ids);
}

bool call_parse_id_list(Call *call, const Str *texts, size_t count, IdList *list) {
    id_list_init(list);
    for (StreamId id; list->count < count; id_list_add(list, id)) {
        if (call_parse_id(call, texts[list->count], &id)) continue;
        id_list_free(list);
        return false;
    }
    return true;
}

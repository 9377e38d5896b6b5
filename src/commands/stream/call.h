/* What the stream commands share: their arguments, the parts of their replies, and finding groups.
 */
#pragma once

#include "exec/call.h"
#include "types/stream/group.h"

/* NULL for a missing key. */
static inline Stream *as_stream(const Value *value) { return (Stream *)value->large; }

/* ---- Arguments. A function that takes a Call has replied with an error when it returns false. */

/* As in Redis, a NUL ends it. */
static inline bool is_symbol(Str text, char symbol) {
    return text.len && *text.ptr == symbol && (text.len == 1 || !text.ptr[1]);
}

/* Accepts "ms-seq", and "ms" for "ms-0". */
MUST_USE bool id_parse(Str text, StreamId *id);
MUST_USE bool call_parse_id(Call *call, Str text, StreamId *id);
/* Also accepts "-" and "+". */
MUST_USE bool call_parse_position(Call *call, Str text, StreamId *id);
/* Also accepts "(" before an id, to leave it out. */
MUST_USE bool call_parse_first_id(Call *call, Str text, StreamId *id);
MUST_USE bool call_parse_id_range(Call *call, Str first, Str last, IdRange *range);

/* An integer with a least value, and the error for a lesser one. */
MUST_USE bool call_parse_at_least(Call *call, Str text, int64_t least, int64_t *value,
                                  const char *error);

/* Returns whether the word names a policy. */
bool ref_policy_parse(Str word, RefPolicy *refs);
#define REFS_SYNTAX "[KEEPREF | DELREF | ACKED]"

/* It must not be copied. */
typedef struct {
    StreamId *ids;
    size_t count, capacity;
    StreamId first_ids[64];
} IdList;

void id_list_init(IdList *list);
void id_list_add(IdList *list, StreamId id);
void id_list_free(IdList *list);
/* Initialises the list, which needs freeing only if it returns true. */
MUST_USE bool call_parse_id_list(Call *call, const Str *texts, size_t count, IdList *list);

/* ---- Keys and groups */

/* As call_edit, but counts a hit or a miss, as Redis does for some commands on groups. */
MUST_USE bool call_edit_counted(Call *call, size_t index, Edit *edit);

/* The group named by argument 2 of the stream in `edit`, or NULL. */
Group *call_group(const Call *call, const Edit *edit);
void call_missing_stream_or_group(Call *call, Str key, Str group, const char *context);
void call_missing_group(Call *call, Str key, Str group);

/* Kinds of event. None wakes a waiting reader but the last, and WATCH lets all pass but the first.
 */
void announce_deletion(Edit *edit, const char *name);
void announce_bookkeeping(Edit *edit, const char *name);
void announce_to_readers(Edit *edit, const char *name);

/* Finds or creates a consumer, and notes that it has been seen. It logs a creation, so the command
 * must own its effects. Being seen is not logged, or every idle poll would be a write. */
Consumer *consumer_arrive(Edit *edit, Group *group, Str name);

/* How long ago it was delivered. The clock may have been set back since. */
static inline int64_t pending_idle_ms(const Pending *pending) {
    return MAX(clock_now_ms() - pending->delivered_ms, 0);
}

static inline bool pending_is_idle(const Pending *pending, int64_t min_idle_ms) {
    return !pending->owner || pending_idle_ms(pending) >= min_idle_ms;
}

static inline int64_t pending_next_delivery(const Pending *pending) {
    return pending->deliveries + (pending->deliveries < INT64_MAX);
}

/* ---- Replies */

enum { ID_MAX_LEN = 2 * 20 + 1 };

/* Writes at most ID_MAX_LEN bytes, and returns how many. */
size_t id_format(char *out, StreamId id);

void reply_id(Reply *reply, StreamId id);
/* An array of its id, its fields, and `extras` more items, which the caller adds. */
void reply_entry(Reply *reply, const StreamEntry *entry, size_t extras);
/* An array of all that the reader has left. */
void reply_entries(Reply *reply, StreamReader *reader);

/* The effects of stream commands. */
#include "commands/stream/restate.h"

enum { IDS_PER_EFFECT = 1024 };

void restate_id(StreamId id) {
    char text[ID_MAX_LEN];
    effects_word((Str){text, id_format(text, id)});
}

/* `head`, the ids, and room for `tail` more words. */
static void begin_with_ids(const Edit *edit, const Str *head, size_t head_count,
                           const StreamId *ids, size_t count, size_t tail) {
    effects_begin(edit->entry.db, head_count + count + tail);
    for (size_t i = 0; i < head_count; i++) effects_word(head[i]);
    for (size_t i = 0; i < count; i++) restate_id(ids[i]);
}

static void restate_ids(const Edit *edit, const Str *head, size_t head_count, const StreamId *ids,
                        size_t count) {
    for (size_t done = 0; effects_are_wanted() && done < count; done += IDS_PER_EFFECT)
        begin_with_ids(edit, head, head_count, ids + done, MIN(count - done, IDS_PER_EFFECT), 0);
}

void restate_acknowledged(const Edit *edit, Str group, const StreamId *ids, size_t count) {
    Str head[] = {STR("XACK"), edit->entry.key.name, group};
    restate_ids(edit, head, COUNT_OF(head), ids, count);
}

void restate_deleted(const Edit *edit, const IdList *list) {
    Str head[] = {STR("XDEL"), edit->entry.key.name};
    restate_ids(edit, head, COUNT_OF(head), list->ids, list->count);
}

/* Entries in a row that have been delivered equally often share one command. */
void restate_delivered(const Edit *edit, const Group *group, const IdList *list) {
    for (size_t done = 0, count; effects_are_wanted() && done < list->count; done += count) {
        const StreamId *ids = list->ids + done;
        const Pending *first = pending_find(group, *ids);
        size_t most = MIN(list->count - done, IDS_PER_EFFECT);
        count = 1;
        while (count < most && pending_find(group, ids[count])->deliveries == first->deliveries)
            count++;
        Str head[] = {STR("XCLAIM"), edit->entry.key.name, group->name, pending_owner(first),
                      STR("0")};
        begin_with_ids(edit, head, COUNT_OF(head), ids, count, 6);
        effects_word(STR("TIME"));
        effects_integer(first->delivered_ms);
        effects_word(STR("RETRYCOUNT"));
        effects_integer(first->deliveries);
        effects_word(STR("FORCE"));
        effects_word(STR("JUSTID"));
    }
}

static bool policy_matters(const Stream *stream, RefPolicy refs) {
    return refs != REFS_KEEP && stream->groups.count > 0;
}

size_t restate_trim_words(const Stream *stream, RefPolicy refs) {
    return 2 + policy_matters(stream, refs);
}

void restate_trim(const Stream *stream, RefPolicy refs) {
    effects_word(STR("MAXLEN"));
    effects_integer((int64_t)stream->length);
    if (policy_matters(stream, refs))
        effects_word(refs == REFS_ACKED ? STR("ACKED") : STR("DELREF"));
}

void restate_xtrim(const Edit *edit, RefPolicy refs) {
    const Stream *stream = as_stream(&edit->value);
    effects_begin(edit->entry.db, 2 + restate_trim_words(stream, refs));
    effects_word(STR("XTRIM"));
    effects_word(edit->entry.key.name);
    restate_trim(stream, refs);
}

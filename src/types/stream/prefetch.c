/* Once the stream's own structure is loaded, two trails lead on from it side by side: to an entry,
 * and through a group to a pending entry. Each takes one step a stage, and returns whether it has
 * another. */
#include "types/stream/prefetch.h"

#include "types/stream/block.h"
#include "types/stream/group.h"

enum { ENTRIES_BYTES = 16 * CACHE_LINE, FEW_ENTRIES = 8, RECENT_BITS = 6 };

/* In Prefetch's words and pointers. */
enum { MS, SEQ, LOW, LEN };
enum { BLOCK_NODE, SPAN, GROUP, PENDING_NODE };

static StreamId id_of(const Prefetch *prefetch) {
    return (StreamId){prefetch->words[MS], prefetch->words[SEQ]};
}

static const void *descend(Prefetch *prefetch, size_t place, const Cow *tree) {
    const struct CowNode *node = prefetch->pointers[place];
    const void *item = cow_prefetch_step(&node, tree, id_of(prefetch));
    prefetch->pointers[place] = node;
    return item;
}

/* ---- To an entry ---- */

static void enter_block(Prefetch *prefetch, const Span *span) {
    bool is_last = !id_less(id_of(prefetch), span->last);
    prefetch->pointers[SPAN] = span;
    prefetch->words[LOW] = is_last ? span->count - 1U : 0;
    cache_load(span->block);
    cache_load(block_names(span->block) + sizeof(Block));
    for (size_t i = prefetch->words[LOW]; i < span->count; i += CACHE_LINE / sizeof(uint16_t))
        cache_load(span_mark(span, i));
    cache_load(span_mark(span, span->count - 1U));
}

/* Takes one step of the bisection that span_rank will make. */
static bool bisect(Prefetch *prefetch, const Span *span) {
    uint64_t *low = &prefetch->words[LOW], *len = &prefetch->words[LEN], half = *len / 2;
    if (half && id_less(span_id(span, *low + half), id_of(prefetch))) *low += half;
    *len = half ? *len - half : span->count - 1U - *low;
    if (*len > FEW_ENTRIES) {
        cache_load(span_bytes(span, *low + *len / 2));
        return true;
    }
    const char *at = span_bytes(span, *low), *end = span->block->bytes + span->block->used;
    for (size_t i = 0; i < ENTRIES_BYTES && at + i < end + CACHE_LINE; i += CACHE_LINE)
        cache_load(at + i);
    prefetch->pointers[SPAN] = NULL;
    return false;
}

static bool follow_entries(Prefetch *prefetch, const Stream *stream) {
    const void **pointers = prefetch->pointers;
    if (prefetch->stage == 1) return (pointers[BLOCK_NODE] = cow_prefetch(&stream->blocks));
    if (!pointers[BLOCK_NODE]) return pointers[SPAN] && bisect(prefetch, pointers[SPAN]);
    const Span *span = descend(prefetch, BLOCK_NODE, &stream->blocks);
    if (span) enter_block(prefetch, span);
    return true;
}

/* ---- To a pending entry ---- */

static bool follow_group(Prefetch *prefetch, const Stream *stream, StreamNeeds needs) {
    enum { GROUPS = 1, GROUP_NAMES, ROOTS, CONSUMER_NAMES };
    const void **pointers = prefetch->pointers;
    const Group *group = pointers[GROUP];
    switch (prefetch->stage) {
    case GROUPS: return cow_prefetch(&stream->groups);
    case GROUP_NAMES: cow_prefetch_names(&stream->groups); return true;
    case ROOTS:
        if (!(pointers[GROUP] = group = group_find(stream, *needs.group))) return false;
        cow_prefetch(&group->consumers);
        if (!needs.pending) return true;
        cow_prefetch(&group->deliveries);
        pointers[PENDING_NODE] = cow_prefetch(&group->pending);
        return true;
    case CONSUMER_NAMES:
        if (group) cow_prefetch_names(&group->consumers);
        return pointers[PENDING_NODE];
    }
    if (!pointers[PENDING_NODE]) return false;
    const Pending *pending = descend(prefetch, PENDING_NODE, &group->pending);
    if (!pending) return true;
    cow_prefetch_leaf(&group->deliveries, pending_rank(pending).id);
    const Consumer *owner =
        pending->owner ? cow_find(&group->consumers, COW_NAME(pending_owner(pending))) : NULL;
    if (owner) cow_prefetch_leaf(&owner->pending, pending->id);
    return false;
}

/* ---- The whole ---- */

static bool was_met_lately(const Stream *stream) {
    static const Stream *recent[1 << RECENT_BITS];
    const Stream **place = &recent[(uintptr_t)stream * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
    bool was_met = *place == stream;
    *place = stream;
    return was_met;
}

/* Of a stream that is in use, the cache has the end, and any part that is not long. */
static bool is_cached(const Stream *stream, StreamNeeds needs, StreamId id) {
    enum { LONG_BLOCK_BYTES = 128 * KIB, MANY_PENDING = 1024 };
    if (!was_met_lately(stream)) return false;
    if (id_less(stream->last_id, id)) return true;
    if (needs.entries && stream->block_bytes >= LONG_BLOCK_BYTES) return false;
    const Group *group = needs.pending ? group_find(stream, *needs.group) : NULL;
    return !group || group->pending.count < MANY_PENDING;
}

bool stream_prefetch(Prefetch *prefetch, StreamNeeds needs, StreamId id) {
    const Stream *stream = (const Stream *)prefetch->large;
    if (prefetch->stage > 0) {
        bool has_more = needs.entries && follow_entries(prefetch, stream);
        return (needs.group && follow_group(prefetch, stream, needs)) || has_more;
    }
    if (is_cached(stream, needs, id)) return false;
    for (size_t at = 0; at < sizeof *stream; at += CACHE_LINE)
        cache_load((const char *)stream + at);
    prefetch->words[MS] = id.ms;
    prefetch->words[SEQ] = id.seq;
    return needs.entries || needs.group;
}

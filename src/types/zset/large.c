/* The large form of a sorted set: a Dict from name to score, which owns the members, and a Ranking
 * of the same members. The Dict alone holds all that a snapshot needs, so saving is left to it. */
#include "base/heap.h"
#include "types/zset/private.h"

static bool dismantle(Large *large, uint64_t *cursor) {
    LargeZset *zset = (LargeZset *)large;
    if (ranking_dismantle(&zset->ranking) || dict_dismantle(&zset->dict, cursor)) return true;
    heap_free_pinned(zset);
    return false;
}

/* Members move as the ranking comes to them, since finding one by name is the cheaper search. */
static const Member *relocate_member(const Member *member, void *context) {
    if (!heap_should_move(member)) return member;
    Dict *dict = context;
    uint64_t hash = hash_bytes(member_name(member));
    void *moved = heap_relocate((void *)member);
    table_replace(&dict->table, hash, member, moved);
    return moved;
}

static void *leave_member(void *member, UNUSED void *context) { return member; }

static bool compact(Large *large, uint64_t *cursor) {
    LargeZset *zset = (LargeZset *)large;
    if (zset->next_to_compact < dict_count(&zset->dict) && !dict_is_pinned(&zset->dict)) {
        zset->next_to_compact =
            ranking_compact(&zset->ranking, zset->next_to_compact, relocate_member, &zset->dict);
        return true;
    }
    bool has_more = dict_compact(&zset->dict, cursor, leave_member, NULL);
    zset->next_to_compact = has_more ? SIZE_MAX : 0;
    return has_more;
}

static Large *copy(const Large *large) {
    return &zset_large_copy(&(Value){.large = (Large *)large})->dict.large;
}

static size_t memory(const Large *large) {
    const LargeZset *zset = (const LargeZset *)large;
    return sizeof *zset - sizeof zset->dict + dict_memory(&zset->dict) + zset->ranking.bytes;
}

static Str score_as_value(const double *score) { return (Str){(const char *)score, sizeof *score}; }

LargeZset *zset_large_create(void) {
    static const LargeKind kind = {dismantle, compact, copy, .memory = memory};
    LargeZset *zset = large_create(&kind, sizeof *zset);
    dict_init(&zset->dict, sizeof(double));
    return zset;
}

static LargeZset *begin_loading(DictLoad *load, size_t count) {
    LargeZset *zset = zset_large_create();
    dict_load_begin(load, &zset->dict, count);
    return zset;
}

static void load_batch(LargeZset *zset, DictLoad *load, const ZsetItem *items, size_t count) {
    double scores[ZSET_READER_BATCH];
    const Member *members[ZSET_READER_BATCH];
    for (size_t i = 0; i < count; i++) cache_load(items[i].name.ptr);
    for (size_t i = 0; i < count; i++) {
        scores[i] = items[i].score + 0.0;
        dict_load(load, items[i].name, score_as_value(&scores[i]), NO_DEADLINE);
        members[i] = load->entries[load->count - 1].item;
    }
    ranking_append(&zset->ranking, scores, members, count);
}

LargeZset *zset_large_of(const ZsetItem *items, size_t count) {
    DictLoad load;
    LargeZset *zset = begin_loading(&load, count);
    for (size_t done = 0; done < count; done += ZSET_READER_BATCH)
        load_batch(zset, &load, items + done, MIN(count - done, ZSET_READER_BATCH));
    dict_load_end(&load);
    return zset;
}

LargeZset *zset_large_copy(const Value *from) {
    DictLoad load;
    LargeZset *zset = begin_loading(&load, zset_count(from));
    for (size_t done = 0, total = zset_count(from); done < total; done += ZSET_READER_BATCH) {
        ZsetItem items[ZSET_READER_BATCH];
        size_t count = MIN(total - done, COUNT_OF(items));
        zset_gather(from, done, count, items);
        load_batch(zset, &load, items, count);
    }
    dict_load_end(&load);
    return zset;
}

ZsetOutcome zset_large_add(LargeZset *zset, Str name, double *score, unsigned options) {
    Key key = key_named(name);
    const Member *member = dict_find(&zset->dict, key);
    double old = zset_large_score(zset, member);
    ZsetOutcome outcome = zset_decide(old, score, options);
    double kept = *score + 0.0;
    if (outcome == ZSET_ADDED) {
        member = dict_add(&zset->dict, key, score_as_value(&kept), NO_DEADLINE);
    } else if (outcome == ZSET_UPDATED) {
        ranking_remove(&zset->ranking, old, member);
        member = dict_update(&zset->dict, key.hash, member, score_as_value(&kept), NO_DEADLINE);
    } else {
        return outcome;
    }
    ranking_insert(&zset->ranking, kept, member);
    return outcome;
}

bool zset_large_remove(LargeZset *zset, Str name) {
    Key key = key_named(name);
    const Member *member = dict_find(&zset->dict, key);
    if (!member) return false;
    ranking_remove(&zset->ranking, zset_large_score(zset, member), member);
    dict_remove(&zset->dict, key.hash, member);
    return true;
}

void zset_large_remove_ranks(LargeZset *zset, size_t first, size_t count) {
    while (count > 0) {
        const Member *members[RANKING_LEAF_MAX];
        uint64_t hashes[RANKING_LEAF_MAX];
        size_t taken = ranking_take(&zset->ranking, first, count, members);
        for (size_t i = 0; i < taken; i++) table_prefetch_item(members[i]);
        for (size_t i = 0; i < taken; i++) {
            hashes[i] = hash_bytes(member_name(members[i]));
            table_prefetch(&zset->dict.table, hashes[i]);
        }
        for (size_t i = 0; i < taken; i++) dict_remove(&zset->dict, hashes[i], members[i]);
        count -= taken;
    }
}

/* ---- Prefetching ---- */

bool zset_prefetch_score(Prefetch *prefetch, Str name) {
    return dict_prefetch(prefetch, &name, 1, 1);
}

/* The member comes first, since its score leads to its leaf. */
static bool prefetch_member(Prefetch *prefetch, Str name, bool to_change) {
    const void **loaded = &prefetch->pointers[DICT_PREFETCH_NAMES - 1];
    if (!*loaded) return zset_prefetch_score(prefetch, name) || (*loaded = prefetch->pointers[0]);
    const LargeZset *zset = (const LargeZset *)prefetch->large;
    ranking_prefetch(&zset->ranking, zset_large_score(zset, *loaded), to_change);
    return false;
}

bool zset_prefetch_rank(Prefetch *prefetch, Str name) {
    return prefetch_member(prefetch, name, false);
}

bool zset_prefetch_change(Prefetch *prefetch, Str name) {
    return prefetch_member(prefetch, name, true);
}

void zset_prefetch_place(const Prefetch *prefetch, double score) {
    ranking_prefetch(&((const LargeZset *)prefetch->large)->ranking, score, true);
}

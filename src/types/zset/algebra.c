/* Sorted-set algebra. Sources are read in batches, so that the cache misses of a batch overlap, and
 * the result is a flat array that points at their names, and is sorted once at the end.
 *
 * There are two methods. Sifting looks each member of one source up in the others, and suits an
 * intersection. Merging passes every source through a throwaway hash table, and suits a union. A
 * difference takes whichever is less work. */
#include "types/zset/algebra.h"

#include <math.h>
#include <stdlib.h>

#include "base/mem.h"
#include "types/set/set.h"

enum {
    BATCH = SET_BATCH,
    NAME_BLOCK_BYTES = KIB,
    INDEX_BITS = 40,                /* of a slot; the rest are bits of the hash */
    PACKED_ENTRIES_PER_LOOKUP = 64, /* a batch's pass over so many costs about a lookup for each */
    INLINE_SOURCES = 8,
};

typedef struct NameBlock {
    struct NameBlock *next;
    size_t used;
    char bytes[];
} NameBlock;

typedef struct {
    const ZsetSource *source;
    size_t count;
} Operand;

typedef struct {
    const ZsetFormula *formula;
    Operand *operands;
    size_t operand_count;
    const ZsetSource *current;
    ZsetResult result;
    size_t capacity;
    size_t limit;    /* if there is one, members are only counted */
    uint64_t *slots; /* when merging: an item's index + 1, or 0 */
    size_t slot_mask;
} Work;

/* Takes up to BATCH members of the current source, and returns false to stop. It may change them.
 */
typedef bool Consumer(Work *work, Str *names, double *scores, size_t count);

/* ---- Sources ---- */

typedef struct {
    Work *work;
    Consumer *consume;
} PlainVisit;

static bool consume_plain(const Str *members, size_t count, void *context) {
    const PlainVisit *visit = context;
    Str names[BATCH];
    double scores[BATCH];
    for (size_t i = 0; i < count; i++) {
        names[i] = members[i];
        scores[i] = 1;
    }
    return visit->consume(visit->work, names, scores, count);
}

static void read_operand(Work *work, Operand operand, Consumer *consume) {
    work->current = operand.source;
    if (operand.source->is_plain) {
        set_visit(&operand.source->value, consume_plain, &(PlainVisit){work, consume});
        return;
    }
    ZsetReader reader;
    zset_read(&reader, &operand.source->value, 0, operand.count, 0);
    Str names[BATCH];
    double scores[BATCH];
    size_t count;
    do {
        for (count = 0; count < BATCH && zset_next_score(&reader, &scores[count]); count++)
            names[count] = zset_current_name(&reader);
    } while (count > 0 && consume(work, names, scores, count));
}

/* As zset_scores. */
static void look_up(const ZsetSource *source, const Str *names, size_t count, double *scores) {
    if (!source->is_plain) {
        zset_scores(&source->value, names, count, scores);
        return;
    }
    uint32_t found = set_contains_many(&source->value, names, count);
    for (size_t i = 0; i < count; i++) scores[i] = found >> i & 1 ? 1 : NAN;
}

/* ---- Scores ---- */

static double or_zero(double score) { return isnan(score) ? 0 : score; }

static double weigh(const Work *work, const ZsetSource *source, double score) {
    return work->formula->aggregate == ZSET_COUNT ? source->weight : source->weight * score;
}

static double aggregate(const Work *work, double total, double score) {
    if (work->formula->aggregate == ZSET_MIN) return score < total ? score : total;
    if (work->formula->aggregate == ZSET_MAX) return score > total ? score : total;
    return or_zero(total + score);
}

/* ---- The result ---- */

static Str copy_name(ZsetResult *result, Str name) {
    NameBlock *block = result->copied_names;
    if (!block || block->used + name.len > NAME_BLOCK_BYTES) {
        block = mem_alloc(sizeof *block + MAX(name.len, (size_t)NAME_BLOCK_BYTES));
        *block = (NameBlock){result->copied_names, 0};
        result->copied_names = block;
    }
    char *copy = block->bytes + block->used;
    str_copy(copy, name);
    block->used += name.len;
    return (Str){copy, name.len};
}

static void reserve_items(Work *work, size_t capacity) {
    if (capacity <= work->capacity) return;
    work->capacity = MAX(capacity, 2 * work->capacity);
    work->result.items = mem_resize_array(work->result.items, work->capacity, sizeof(ZsetItem));
}

ALWAYS_INLINE void keep(Work *work, Str name, double score) {
    if (work->current->is_plain && !set_dict(&work->current->value))
        name = copy_name(&work->result, name);
    work->result.items[work->result.count++] = (ZsetItem){name, score};
}

void zset_free_result(ZsetResult *result) {
    mem_free(result->items);
    for (NameBlock *block = result->copied_names, *next; block; block = next) {
        next = block->next;
        mem_free(block);
    }
}

/* ---- Sifting ---- */

static bool sift(Work *work, Str *names, double *scores, size_t count) {
    bool wants_found = work->formula->operation == ZSET_INTERSECTION;
    double totals[BATCH];
    for (size_t i = 0; i < count; i++) totals[i] = or_zero(weigh(work, work->current, scores[i]));
    for (size_t other = 1; other < work->operand_count && count > 0; other++) {
        const ZsetSource *source = work->operands[other].source;
        double room[BATCH];
        const double *found = value_is_same(&source->value, &work->current->value) ? scores : room;
        if (found == room) look_up(source, names, count, room);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            double score = found[i];
            names[kept] = names[i];
            scores[kept] = scores[i];
            totals[kept] =
                wants_found ? aggregate(work, totals[i], weigh(work, source, score)) : totals[i];
            kept += wants_found == !isnan(score);
        }
        count = kept;
    }
    if (work->limit) return (work->result.count += count) < work->limit;
    reserve_items(work, work->result.count + count);
    for (size_t i = 0; i < count; i++) keep(work, names[i], totals[i]);
    return true;
}

/* ---- Merging ---- */

static ZsetItem *item_in(const Work *work, uint64_t slot) {
    return &work->result.items[slot % (1UL << INDEX_BITS) - 1];
}

static uint64_t slot_for(uint64_t hash, size_t index) {
    return hash >> INDEX_BITS << INDEX_BITS | (index + 1);
}

/* The slot that holds the name, or the empty one where it would go. */
ALWAYS_INLINE uint64_t *find_slot(const Work *work, Key key) {
    for (size_t i = key.hash;; i++) {
        uint64_t *slot = &work->slots[i & work->slot_mask];
        if (!*slot) return slot;
        if ((*slot ^ key.hash) >> INDEX_BITS == 0 &&
            str_equal_short(item_in(work, *slot)->name, key.name))
            return slot;
    }
}

static void reserve_slots(Work *work, size_t count) {
    reserve_items(work, count);
    if (work->slots && count <= work->slot_mask / 2) return;
    while (work->slot_mask / 2 < count) work->slot_mask = 2 * work->slot_mask + 1;
    mem_free(work->slots);
    work->slots = mem_zalloc((work->slot_mask + 1) * sizeof *work->slots);
    for (size_t i = 0; i < work->result.count; i++) {
        Key key = key_named(work->result.items[i].name);
        *find_slot(work, key) = slot_for(key.hash, i);
    }
}

/* Hashes a batch, and if the table is beyond the nearer caches, loads what finding it will touch.
 */
static void prepare_keys(const Work *work, const Str *names, size_t count, Key *keys) {
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_named(names[i]);
        cache_load(&work->slots[keys[i].hash & work->slot_mask]);
    }
    if (work->slot_mask < 16 * KIB) return;
    const ZsetItem *likely[BATCH];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = work->slots[keys[i].hash & work->slot_mask];
        if (slot && (slot ^ keys[i].hash) >> INDEX_BITS == 0)
            cache_load(likely[found++] = item_in(work, slot));
    }
    for (size_t i = 0; i < found; i++) cache_load(likely[i]->name.ptr);
}

static bool unite(Work *work, Str *names, double *scores, size_t count) {
    Key keys[BATCH];
    prepare_keys(work, names, count, keys);
    for (size_t i = 0; i < count; i++) {
        double score = or_zero(weigh(work, work->current, scores[i]));
        uint64_t *slot = find_slot(work, keys[i]);
        if (*slot) {
            ZsetItem *item = item_in(work, *slot);
            item->score = aggregate(work, item->score, score);
        } else {
            *slot = slot_for(keys[i].hash, work->result.count);
            keep(work, names[i], score);
        }
    }
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a Consumer
static bool strike_out(Work *work, Str *names, UNUSED double *scores, size_t count) {
    Key keys[BATCH];
    prepare_keys(work, names, count, keys);
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = *find_slot(work, keys[i]);
        if (slot) item_in(work, slot)->score = NAN;
    }
    return true;
}

static void merge_union(Work *work) {
    /* Sources may overlap wholly, so their total size is too much to reserve when there are many.
     */
    size_t count = work->operand_count, total = 0;
    for (size_t i = 0; i < count; i++) total += work->operands[i].count;
    reserve_slots(work, MIN(total, 3 * work->operands[count - 1].count));
    for (size_t i = 0; i < count; i++) {
        reserve_slots(work, work->result.count + work->operands[i].count);
        read_operand(work, work->operands[i], unite);
    }
}

static void merge_difference(Work *work) {
    reserve_slots(work, work->operands[0].count);
    for (size_t i = 0; i < work->operand_count; i++)
        read_operand(work, work->operands[i], i == 0 ? unite : strike_out);
    size_t kept = 0;
    for (size_t i = 0; i < work->result.count; i++)
        if (!isnan(work->result.items[i].score)) work->result.items[kept++] = work->result.items[i];
    work->result.count = kept;
}

/* ---- Choosing ---- */

static bool merging_is_less_work(const Work *work) {
    size_t lookups_each = 0, merged = work->operands[0].count;
    for (size_t i = 1; i < work->operand_count; i++) {
        Operand other = work->operands[i];
        lookups_each +=
            1 + (other.source->value.large ? 0 : other.count / PACKED_ENTRIES_PER_LOOKUP);
        merged += other.count;
    }
    return work->operands[0].count > 0 && merged / work->operands[0].count < lookups_each;
}

static int compare_sizes(const void *a, const void *b) {
    const Operand *first = a, *second = b;
    if (first->count != second->count) return first->count < second->count ? -1 : 1;
    return first->source < second->source ? -1 : 1;
}

static bool is_less_itself(const ZsetFormula *formula) {
    for (size_t i = 1; formula->operation == ZSET_DIFFERENCE && i < formula->source_count; i++)
        if (value_is_same(&formula->sources[i].value, &formula->sources[0].value)) return true;
    return false;
}

/* The operands must be in order of size. The first two scores add up the same either way round. */
static bool order_is_open(const Work *work) {
    if (work->formula->operation == ZSET_DIFFERENCE || work->formula->aggregate != ZSET_SUM)
        return false;
    for (size_t i = 2; i < work->operand_count; i++)
        if (work->operands[i].count > 0 && work->operands[i].count == work->operands[i - 1].count)
            return true;
    return false;
}

static ZsetResult evaluate(const ZsetFormula *formula, size_t limit) {
    size_t count = formula->source_count;
    ASSERT(count > 0);
    if (is_less_itself(formula)) return (ZsetResult){0};
    Operand room[INLINE_SOURCES];
    Work work = {.formula = formula, .operand_count = count, .limit = limit};
    work.operands = count <= INLINE_SOURCES ? room : mem_resize_array(NULL, count, sizeof *room);
    for (size_t i = 0; i < count; i++) {
        const ZsetSource *source = &formula->sources[i];
        work.operands[i] =
            (Operand){source, (source->is_plain ? set_count : zset_count)(&source->value)};
    }
    /* Smallest first. A union too, since Redis adds in that order, and rounding depends on it. */
    if (formula->operation != ZSET_DIFFERENCE)
        qsort(work.operands, count, sizeof *room, compare_sizes);
    work.result.order_is_open = order_is_open(&work);

    if (formula->operation == ZSET_UNION) merge_union(&work);
    else if (formula->operation == ZSET_DIFFERENCE && merging_is_less_work(&work))
        merge_difference(&work);
    else read_operand(&work, work.operands[0], sift);
    mem_free(work.slots);
    if (work.operands != room) mem_free(work.operands);
    return work.result;
}

ZsetResult zset_evaluate(const ZsetFormula *formula) {
    ZsetResult result = evaluate(formula, 0);
    bool is_in_order = formula->operation == ZSET_DIFFERENCE && !formula->sources[0].is_plain;
    if (!is_in_order) zset_sort(result.items, result.count);
    return result;
}

size_t zset_count_common(const ZsetFormula *formula, size_t limit) {
    size_t count = limit ? evaluate(formula, limit).count : 0;
    return MIN(count, limit);
}

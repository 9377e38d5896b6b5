/* Every record carries a mark of one bit. Between walks all are marked, and so is each new one.
 * A walk begins by flipping the bit's meaning, which unmarks them all at once. Whichever comes to
 * an unmarked record first, a step or the write gate, hands it over and marks it.
 *
 * The walk follows keyspaces and not databases, so SWAPDB needs no care. A keyspace that is flushed
 * passes to the walk, which sends it on to be freed when it has no unmarked record left.
 * Databases that are set aside are walked too, for their marks alone. */
#include "store/walk.h"

#include "base/heap.h"
#include "base/mem.h"
#include "event/cron.h"
#include "store/aside.h"
#include "store/hold.h"
#include "store/store_private.h"
#include "types/dict.h"

enum { BATCH_SIZE = 32 };

typedef struct WalkSource {
    WalkedDb db;
    Keyspace *keyspace; /* NULL once it is done */
    size_t unmarked;
    KeyspacePosition position;

    bool is_flushed;
    size_t flushed_bytes;
    KeyspacePosition weighed;
    Link unweighed;
} WalkSource;

static struct {
    Walker walker;
    GateWatcher watcher;
    WalkSource *sources;
    size_t source_count, next_source;
    size_t total, handed_over;
    bool is_step_over;
    Record *batch[BATCH_SIZE]; /* of the running step: these are being loaded */
    size_t batched;
} walk;

/* No keyspace counts its bytes, so a flushed one is weighed in slices. Until that is done it is
 * taken to be all that the heap held. */
static struct {
    Chain unweighed;
    size_t bytes, guess_bytes;
} flushed;

/* ---- Flushed keyspaces ---- */

static void weigh_record(void *record, void *context) {
    WalkSource *source = context;
    size_t bytes = record_memory(record);
    source->flushed_bytes += bytes;
    flushed.bytes += bytes;
}

static JobResult weigh(Slice slice) {
    while (flushed.unweighed.first) {
        if (slice_is_over(slice)) return JOB_UNFINISHED;
        WalkSource *source = CONTAINER_OF(flushed.unweighed.first, WalkSource, unweighed);
        if (!keyspace_walk(source->keyspace, &source->weighed, weigh_record, source))
            chain_remove(&flushed.unweighed, &source->unweighed);
    }
    return JOB_DONE;
}

bool walk_adopt(Keyspace *keyspace) {
    static CronJob job = {.run = weigh, .period_ms = CRON_ON_DEMAND};
    WalkSource *source = keyspace->source;
    if (!source) return false;
    flush_keyspace(keyspace->parts);
    keyspace->parts = NULL;
    source->is_flushed = true;
    chain_append(&flushed.unweighed, &source->unweighed);
    flushed.guess_bytes = heap_used();
    cron_start(&job);
    return true;
}

size_t walk_heap_bytes(void) {
    size_t bytes = flushed.bytes + hold_heap_bytes() + dict_saves_memory();
    return flushed.unweighed.first ? MAX(bytes, flushed.guess_bytes) : bytes;
}

size_t walk_memory(void) { return walk_heap_bytes() + hold_aside_bytes(); }

/* ---- Handing records over ---- */

static NOINLINE void let_go(WalkSource *source) {
    if (chain_is_linked(&source->unweighed)) chain_remove(&flushed.unweighed, &source->unweighed);
    flushed.bytes -= source->flushed_bytes;
    source->keyspace->source = NULL;
    if (source->is_flushed) flush_keyspace(source->keyspace);
    source->keyspace = NULL;
}

static void mark(WalkSource *source, Record *record) {
    record_mark(record);
    walk.handed_over++;
    if (--source->unmarked == 0) let_go(source);
}

static void visit_batch(WalkSource *source) {
    for (size_t i = 0; i < walk.batched && !walk.is_step_over; i++) {
        mark(source, walk.batch[i]);
        if (LIKELY(source->db.number < db_count()))
            walk.is_step_over = !walk.walker.visit(walk.batch[i], &source->db);
    }
    walk.batched = 0;
}

/* The table has loaded only the record's first bytes. */
static void gather(void *record, void *source) {
    if (walk.is_step_over || record_is_marked(record)) return;
    cache_load((char *)record + CACHE_LINE - 1);
    record_prefetch_rest(record);
    walk.batch[walk.batched++] = record;
    if (walk.batched == BATCH_SIZE) visit_batch(source);
}

void walk_preserve(Keyspace *keyspace, const Record *record) {
    if (record_is_marked(record)) return;
    WalkSource *source = keyspace->source;
    mark(source, (Record *)record);
    walk.walker.rescue(record, &source->db);
}

static void before_change(UNUSED GateWatcher *watcher, const Change *change) {
    if (!change->record) return;
    walk_preserve(change->db->keyspace, change->record);
    hold_note_change(change->record);
}

/* A step that ends early is taken again from its start, and passes over what it has marked. */
bool walk_step(void) {
    if (walk.handed_over == walk.total) return false;
    while (!walk.sources[walk.next_source].keyspace) walk.next_source++;
    WalkSource *source = &walk.sources[walk.next_source];
    KeyspacePosition position = source->position;
    walk.is_step_over = false;
    bool has_more = keyspace_walk(source->keyspace, &position, gather, source);
    visit_batch(source);
    if (!walk.is_step_over) {
        ASSERT(has_more || source->unmarked == 0);
        source->position = position;
    }
    return walk.handed_over < walk.total;
}

/* ---- The whole ---- */

static Keyspace *keyspace_numbered(int number) {
    return (number < db_count() ? db_at(number) : aside_db(number - db_count()))->keyspace;
}

void walk_begin(const Walker *walker) {
    ASSERT(!walk.sources);
    walk.walker = *walker;
    walk.watcher.before_change = before_change;
    size_t in_use = 0;
    int count = aside_is_open() ? 2 * db_count() : db_count();
    for (int i = 0; i < count; i++) in_use += keyspace_numbered(i)->count > 0;
    walk.sources = mem_resize_array(NULL, in_use, sizeof *walk.sources);
    for (int i = 0; i < count; i++) {
        Keyspace *keyspace = keyspace_numbered(i);
        if (keyspace->count == 0) continue;
        keyspace->source = &walk.sources[walk.source_count++];
        *keyspace->source = (WalkSource){.db = {i, keyspace->count, keyspace->timed_count, false},
                                         .keyspace = keyspace,
                                         .unmarked = keyspace->count};
        walk.total += keyspace->count;
    }
    record_unmark_all();
    gate_watch(&walk.watcher);
}

void walk_end(void) {
    ASSERT(walk.handed_over == walk.total);
    gate_unwatch(&walk.watcher);
    mem_free(walk.sources);
    memset(&walk, 0, sizeof walk);
}

size_t walk_total(void) { return walk.total; }

size_t walk_handed_over(void) { return walk.handed_over; }

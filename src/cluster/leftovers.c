/* Routing sends no client to a lost slot, so its keys may go at leisure. But if the slot comes back
 * first, the rest must go at once, even in a pause, or they would be taken for its present keys.
 *
 * A replica leaves the keys to its primary. But it remembers the slots until they are empty, in
 * case it is promoted first. */
#include "cluster/leftovers.h"

#include "cluster/moving.h"
#include "event/cron.h"
#include "exec/pubsub/pubsub.h"
#include "store/gate.h"
#include "store/slots.h"
#include "store/store.h"

static const ClusterView *view;
static SlotBits with_keys, with_channels;
static bool was_replica; /* when the view was last reviewed */

bool leftovers_has_keys(UNUSED void *host, int slot) {
    return slots_count_keys((unsigned)slot) > 0 && !slot_bits_has(&with_keys, slot);
}

void leftovers_drop_keys(UNUSED void *host, int slot) { slot_bits_put(&with_keys, slot, true); }

void leftovers_drop_channels(UNUSED void *host, int slot) {
    slot_bits_put(&with_channels, slot, true);
}

/* ---- On a replica. Keys that come once a slot has been empty are those of a new import. */

static void after_event(UNUSED GateWatcher *watcher, UNUSED Db *db, Key key,
                        UNUSED const Event *event) {
    unsigned slot = db_hash_slot(key.hash);
    if (slots_count_keys(slot) == 0) slot_bits_put(&with_keys, (int)slot, false);
}

static void before_replacing(UNUSED GateWatcher *watcher, UNUSED Db *db, UNUSED Db *source) {
    with_keys = (SlotBits){0};
}

static void review_watching(void) {
    static GateWatcher watcher = {.after_event = after_event, .before_replacing = before_replacing};
    bool is_needed = was_replica && !slot_bits_is_empty(&with_keys);
    if (is_needed != chain_is_linked(&watcher.link))
        (is_needed ? gate_watch : gate_unwatch)(&watcher);
}

/* ---- Deleting */

static JobResult delete_keys(Slice slice) {
    review_watching();
    if (store_is_frozen() || was_replica) return JOB_DONE;
    SLOT_BITS_EACH (slot, &with_keys) {
        if (moving_has_slot((unsigned)slot)) continue; /* MIGRATE may not have sent them yet */
        if (!slots_delete_keys((unsigned)slot, slice)) return JOB_UNFINISHED;
        slot_bits_put(&with_keys, slot, false);
        if (slice_is_over(slice)) return JOB_UNFINISHED;
    }
    return JOB_DONE;
}

/* Its period is for resuming after a pause or a MIGRATE. */
static CronJob job = {.run = delete_keys, .period_ms = 100};

static void review_keys(void) {
    bool is_replica = node_is(view->myself, NODE_REPLICA);
    SLOT_BITS_EACH (slot, &with_keys) {
        if (view->owner[slot] != node_leader(view->myself) && !view->importing_from[slot]) {
            cron_start(&job);
            continue;
        }
        if (!is_replica && !was_replica) slots_delete_keys((unsigned)slot, SLICE_ENDLESS);
        slot_bits_put(&with_keys, slot, false);
    }
    was_replica = is_replica;
    review_watching();
}

static bool is_kept(Str channel) { return !slot_bits_has(&with_channels, (int)slot_of(channel)); }

void leftovers_settle(void) {
    review_keys();
    if (slot_bits_is_empty(&with_channels)) return;
    pubsub_keep_shard_channels(is_kept);
    with_channels = (SlotBits){0};
}

void leftovers_start(const ClusterView *own_view) {
    view = own_view;
    cron_register(&job);
}

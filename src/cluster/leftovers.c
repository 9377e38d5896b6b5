/* Routing sends no client to a lost slot, so its keys may go at leisure. But if the slot comes back
 * first, the rest must go at once, even in a pause, or they would be taken for its present keys. */
#include "cluster/leftovers.h"

#include "cluster/moving.h"
#include "event/cron.h"
#include "exec/pubsub/pubsub.h"
#include "store/slots.h"
#include "store/store.h"

static const ClusterView *view;
static SlotBits with_keys, with_channels;

void leftovers_drop_keys(UNUSED void *host, int slot) { slot_bits_put(&with_keys, slot, true); }

void leftovers_drop_channels(UNUSED void *host, int slot) {
    slot_bits_put(&with_channels, slot, true);
}

static JobResult delete_keys(Slice slice) {
    if (store_is_frozen()) return JOB_DONE;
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

/* A replica's keys are its primary's to delete. */
static void review_keys(void) {
    if (node_is(view->myself, NODE_REPLICA)) with_keys = (SlotBits){0};
    SLOT_BITS_EACH (slot, &with_keys) {
        if (view->owner[slot] != view->myself && !view->importing_from[slot]) {
            cron_start(&job);
            continue;
        }
        slots_delete_keys((unsigned)slot, SLICE_ENDLESS);
        slot_bits_put(&with_keys, slot, false);
    }
}

static bool is_kept(Str channel) { return !slot_bits_has(&with_channels, (int)slot_of(channel)); }

void leftovers_settle(void) {
    review_keys();
    if (slot_bits_find(&with_channels, 0, true) == SLOT_COUNT) return;
    pubsub_keep_shard_channels(is_kept);
    with_channels = (SlotBits){0};
}

void leftovers_start(const ClusterView *own_view) {
    view = own_view;
    cron_register(&job);
}

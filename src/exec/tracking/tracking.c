/* Tracking listens at the gate, for as long as any client tracks. */
#include "exec/tracking/tracking.h"

#include "base/mem.h"
#include "base/stats.h"
#include "exec/dispatch.h"
#include "exec/tracking/broadcast.h"
#include "exec/tracking/table.h"
#include "store/gate.h"

static Chain trackers;
static uint64_t tracker_count;

/* ---- Changes ---- */

/* Expiry and eviction are news even to the client whose command has set them off. */
static uint64_t writer_id_of(const Event *event) {
    const Client *client = dispatch_current_client();
    return client && event->class < EVENT_EXPIRED && !event->is_expiry ? client->id : 0;
}

static void after_event(UNUSED GateWatcher *watcher, UNUSED Db *db, Key key, const Event *event) {
    /* As in Redis, consumer groups are no part of what a client caches. */
    if (!event_is_change(event) || (event->is_bookkeeping && event->class == EVENT_STREAM)) return;
    if (event->is_unsignalled) return;
    uint64_t writer_id = writer_id_of(event);
    tracking_table_invalidate(key, writer_id);
    /* A load follows a flush, which has said it all. */
    if (event->class != EVENT_LOADED) broadcast_note_change(key.name, writer_id);
}

static void invalidate_everything(void) {
    CHAIN_EACH (Tracker, tracker, &trackers, listed) {
        tracker_invalidate_all(tracker);
        tracking_table_forget(tracker);
    }
    tracking_table_tidy();
}

/* As a sequel, it happens once however many databases the command empties. */
static void on_flush(UNUSED GateWatcher *watcher) {
    static Sequel sequel = {.run = invalidate_everything};
    dispatch_add_sequel(&sequel);
}

static void before_replacing(GateWatcher *watcher, UNUSED Db *db, UNUSED Db *source) {
    on_flush(watcher);
}

static GateWatcher watcher = {
    .after_event = after_event, .before_replacing = before_replacing, .on_empty_flush = on_flush};

/* ---- Reads ---- */

static bool caches_reply(const Client *client) {
    unsigned unwanted = client->mode & MODE_CACHING ? TRACK_OPTOUT : TRACK_OPTIN;
    return !(client->tracker->options & (TRACK_BCAST | unwanted));
}

static COLD void note_found_keys(const Call *call) {
    Places keys = {0};
    command_list_keys(call->command, call->argv, call->argc, &keys);
    for (size_t i = 0; i < keys.count; i++)
        tracking_table_add(call->client->tracker, call_key(call, keys.all[i].index));
    mem_free(keys.all);
}

/* What a script reads is noted command by command, whatever keys it declares. */
void tracking_note_reads(const Call *call) {
    const CommandRow *row = &call->command->row;
    if ((row->flags & (CMD_READONLY | CMD_RUNS_SCRIPT)) != CMD_READONLY) return;
    if (!caches_reply(call->client)) return;
    if (UNLIKELY(call->command->find_keys)) note_found_keys(call);
    for (const KeySpec *spec = row->keys; spec < row->keys + COMMAND_MAX_KEY_SPECS && spec->first;
         spec++) {
        KeyRange keys = command_key_range(spec, call->argv, call->argc);
        for (size_t i = keys.first; i < keys.end; i += keys.step)
            tracking_table_add(call->client->tracker, call_key(call, i));
    }
}

/* ---- Trackers ---- */

Tracker *tracking_enable(Client *client, unsigned options, uint64_t redirect_id) {
    if (!client->tracker) {
        client->tracker = mem_zalloc(sizeof(Tracker));
        client->mode |= MODE_TRACKING;
        chain_append(&trackers, &client->tracker->listed);
        if (tracker_count++ == 0) gate_watch(&watcher);
    }
    Tracker *tracker = client->tracker;
    tracker->client = client;
    tracker->options = options;
    tracker->redirect_id = redirect_id;
    tracker->is_redirect_broken = false;
    return tracker;
}

void tracking_disable(Client *client) {
    Tracker *tracker = client->tracker;
    if (!tracker) return;
    tracking_table_forget(tracker);
    broadcast_leave_all(tracker);
    chain_remove(&trackers, &tracker->listed);
    if (--tracker_count == 0) gate_unwatch(&watcher);
    mem_free(tracker);
    client->tracker = NULL;
    client->mode &= ~(unsigned)(MODE_TRACKING | MODE_CACHING);
}

static uint64_t count_trackers(void) { return tracker_count; }

void tracking_register(void) {
    static const Stat stats[] = {
        {"Clients", "tracking_clients", .gauge = count_trackers},
        {"Stats", "tracking_total_prefixes", .gauge = broadcast_prefix_count},
    };
    tracking_table_register();
    stats_register(stats, COUNT_OF(stats));
    client_on_reset(tracking_disable);
}

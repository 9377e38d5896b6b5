/* WATCH listens at the gate, for as long as any key is watched. */
#include "exec/watch.h"

#include "base/stats.h"
#include "exec/checks.h"
#include "exec/roster.h"
#include "store/gate.h"

static Roster roster;
static uint64_t watching_clients;

static void spoil(const Topic *topic) {
    CHAIN_EACH (Seat, seat, &topic->seats, in_topic) ((Watchlist *)seat->owner)->is_dirty = true;
}

static void after_event(UNUSED GateWatcher *watcher, Db *db, Key key, const Event *event) {
    if (!event_is_change(event) || event->is_bookkeeping || event->is_unsignalled) return;
    const Topic *topic = roster_find(&roster, db_index(db), key);
    if (topic) spoil(topic);
}

static void before_replacing(UNUSED GateWatcher *watcher, Db *db, Db *source) {
    CHAIN_EACH (Topic, topic, &roster.topics, listed) {
        if (topic->scope != db_index(db)) continue;
        if (db_glance(db, topic->key) || (source && db_glance(source, topic->key))) spoil(topic);
    }
}

static GateWatcher watcher = {.after_event = after_event, .before_replacing = before_replacing};

void watch_add(Watchlist *list, Db *db, Key key) {
    /* What has expired already is no change from now on. */
    if (!checks_busy_refusal()) db_settle(db, key);
    if (roster_topic_count(&roster) == 0) gate_watch(&watcher);
    if (!roster_join(&roster, db_index(db), key, list, &list->seats)) return;
    if (list->count++ == 0) watching_clients++;
    list->bytes += roster_seat_bytes(key.name);
}

void watch_clear(Watchlist *list) {
    if (list->count == 0) return;
    roster_leave_all(&roster, &list->seats);
    if (roster_topic_count(&roster) == 0) gate_unwatch(&watcher);
    watching_clients--;
    *list = (Watchlist){0};
}

bool watch_check_dirty(Watchlist *list) {
    CHAIN_EACH (Seat, seat, &list->seats, in_owner)
        db_settle(db_at(seat->topic->scope), seat->topic->key);
    return list->is_dirty;
}

static uint64_t count_clients(void) { return watching_clients; }

static uint64_t count_keys(void) { return roster_topic_count(&roster); }

void watch_register(void) {
    static const Stat rows[] = {
        {"Clients", "watching_clients", .gauge = count_clients},
        {"Clients", "total_watched_keys", .gauge = count_keys},
    };
    stats_register(rows, COUNT_OF(rows));
}

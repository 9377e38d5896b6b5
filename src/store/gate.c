/* The write gate. */
#include "store/gate.h"

static Chain watchers;
static Link *next_to_tell;
static uint64_t change_count;

uint64_t gate_change_count(void) { return change_count; }

void gate_count_keyless_change(void) { change_count++; }

void gate_count_changes(uint64_t count) { change_count += count; }

void gate_watch(GateWatcher *watcher) { chain_append(&watchers, &watcher->link); }

void gate_unwatch(GateWatcher *watcher) {
    if (next_to_tell == &watcher->link) next_to_tell = watcher->link.next;
    chain_remove(&watchers, &watcher->link);
}

bool gate_is_watched(void) { return watchers.first != NULL; }

static NOINLINE void tell_change(Change change) {
    CHAIN_EACH (GateWatcher, watcher, &watchers, link)
        if (watcher->before_change) watcher->before_change(watcher, &change);
}

void gate_pass(ChangeKind kind, Db *db, Key key, const Record *record) {
    if (UNLIKELY(watchers.first)) tell_change((Change){kind, db, key, record});
}

/* A notification can close a client, and so take any watcher out of the chain. */
static NOINLINE void tell_event(Db *db, Key key, Event event) {
    for (next_to_tell = watchers.first; next_to_tell;) {
        GateWatcher *watcher = CONTAINER_OF(next_to_tell, GateWatcher, link);
        next_to_tell = next_to_tell->next;
        if (watcher->after_event) watcher->after_event(watcher, db, key, &event);
    }
}

void gate_tell(Db *db, Key key, Event event) {
    if (UNLIKELY(watchers.first)) tell_event(db, key, event);
}

void gate_announce(Db *db, Key key, Event event) {
    change_count += event.class < EVENT_EXPIRED && !event.is_expiry;
    gate_tell(db, key, event);
}

void gate_replace(Db *db, Db *source) {
    change_count += db_size(db);
    CHAIN_EACH (GateWatcher, watcher, &watchers, link)
        if (watcher->before_replacing) watcher->before_replacing(watcher, db, source);
}

void gate_flush_empty(void) {
    CHAIN_EACH (GateWatcher, watcher, &watchers, link)
        if (watcher->on_empty_flush) watcher->on_empty_flush(watcher);
}

/* The write gate. */
#include "store/gate.h"

static Chain watchers;

void gate_watch(GateWatcher *watcher) { chain_append(&watchers, &watcher->link); }

void gate_unwatch(GateWatcher *watcher) { chain_remove(&watchers, &watcher->link); }

static NOINLINE void announce(Change change) {
    CHAIN_EACH (GateWatcher, watcher, &watchers, link) watcher->before_change(watcher, &change);
}

void gate_pass(ChangeKind kind, Db *db, Key key, const Record *record) {
    if (UNLIKELY(watchers.first)) announce((Change){kind, db, key, record});
}

/* The write gate. Every change to a key is announced here just before it is made, so what must know
 * of changes watches the gate and no command. With no watcher it costs a write one branch. */
#pragma once

#include "base/chain.h"
#include "store/db.h"

typedef enum { CHANGE_CREATE, CHANGE_UPDATE, CHANGE_DELETE } ChangeKind;

typedef struct {
    ChangeKind kind;
    Db *db;
    Key key;
    const Record *record; /* as it still is; NULL for a creation */
} Change;

/* A watcher must not change keys. */
typedef struct GateWatcher {
    void (*before_change)(struct GateWatcher *watcher, const Change *change);
    Link link;
} GateWatcher;

void gate_watch(GateWatcher *watcher);
void gate_unwatch(GateWatcher *watcher);

void gate_pass(ChangeKind kind, Db *db, Key key, const Record *record);

/* The write gate. Every change to a key passes here twice: just before it is made, and afterwards
 * as an event with a name. What must know of changes watches the gate, and no command. With no
 * watcher it costs a write a branch each time. */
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

typedef enum {
    EVENT_GENERIC,
    EVENT_STRING,
    EVENT_LIST,
    EVENT_SET,
    EVENT_HASH,
    EVENT_ZSET,
    EVENT_STREAM,
    EVENT_EXPIRED,
    EVENT_EVICTED,
    EVENT_LOADED, /* from a file; it has no name */
    /* The store raises the rest itself. They are news, and do not count as changes. */
    EVENT_KEY_MISS,
    EVENT_NEW,
    EVENT_OVERWRITTEN,
    EVENT_TYPE_CHANGED,
} EventClass;

typedef struct {
    EventClass class;
    const char *name;    /* as keyspace notifications give it: "lpush"; NULL if they keep quiet */
    bool is_bookkeeping; /* such as a change to a consumer group, which WATCH lets pass */
    bool
        is_unsignalled; /* a module's: WATCH and tracking wait for a signal that is its own event */
    bool wakes_nobody;  /* it gives a waiting client nothing, so none need be run again */
    bool is_expiry;     /* the clock has made the change, and no command */
    /* The hash fields that it concerns: `field_count` of them, `field_step` apart. */
    const Str *fields;
    size_t field_count, field_step;
} Event;

static inline bool event_is_change(const Event *event) { return event->class < EVENT_KEY_MISS; }

/* Each function is optional, and must not change keys. A collection that is opened for editing
 * counts as about to change, whether or not it then does. */
typedef struct GateWatcher {
    void (*before_change)(struct GateWatcher *watcher, const Change *change);
    void (*after_event)(struct GateWatcher *watcher, Db *db, Key key, const Event *event);
    /* `db` is about to get the keys of `source`, or if that is NULL, to be emptied. */
    void (*before_replacing)(struct GateWatcher *watcher, Db *db, Db *source);
    void (*on_empty_flush)(struct GateWatcher *watcher); /* a flush has found nothing to remove */
    Link link;
} GateWatcher;

void gate_watch(GateWatcher *watcher);
void gate_unwatch(GateWatcher *watcher);

void gate_pass(ChangeKind kind, Db *db, Key key, const Record *record);
void gate_announce(Db *db, Key key, Event event);
/* The same for an event that counts as no further change. */
void gate_tell(Db *db, Key key, Event event);
void gate_replace(Db *db, Db *source);
void gate_flush_empty(void);

/* How many changes commands have announced, a replaced database being one for each of its keys.
 * Expiry and eviction do not count. */
uint64_t gate_change_count(void);
/* Counts one for a change to data that is under no key, such as a library of functions. */
void gate_count_keyless_change(void);
/* Counts changes that have not been announced one by one. */
void gate_count_changes(uint64_t count);

/* Lets a command skip gathering an event's fields when nobody would hear it. */
bool gate_is_watched(void);

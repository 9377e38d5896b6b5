/* Changing a collection. A command opens an Edit, passes its `value` to the functions of the type,
 * and if they changed anything, commits it. */
#pragma once

#include "store/entry.h"

/* It must not be copied once it is open. A missing key is created by the first change to `value`.
 */
typedef struct {
    Value value;
    Entry entry;
    ValueType type;
    Deadline part_deadline; /* as the keyspace knows it */
    bool is_expiry;         /* as in Event */
} Edit;

/* The entry's key must be missing or of that type. */
void edit_open(Edit *edit, Entry entry, ValueType type);

/* Announces an event of the type's own class, and ends the edit: a collection that is left empty is
 * deleted, with an event for that. */
void edit_commit(Edit *edit, const char *event_name);

/* The same in parts, for a command that has several events, or one with more to it than a name. */
void edit_announce(Edit *edit, Event event);
void edit_finish(Edit *edit);
/* edit_finish without its event. Returns whether it has deleted the key. */
bool edit_close(Edit *edit);

/* For statistics: a command has removed a part by giving it a deadline that has already come. */
void edit_count_expired_part(void);

/* For commands that store a result: replaces whatever the key holds, deadline included, and
 * announces the event; or for an empty result deletes the key, and announces that. Leaves `result`
 * empty. */
void edit_store(Entry *entry, ValueType type, LooseValue *result, EventClass class,
                const char *event_name);

/* Editing collections: keeps a key's record in step with the Value that a type's code changes. */
#include "store/edit.h"

#include "store/store_private.h"

static void adopt(Edit *edit, Record *record, void (*release)(Record *old)) {
    Entry *entry = &edit->entry;
    if (!entry->record) gate_pass(CHANGE_CREATE, entry->db, entry->key, NULL);
    if (record != entry->record) entry_install(entry, record, release);
    Value view = record_value(record);
    edit->value.packed = view.packed;
    edit->value.large = view.large;
}

static void splice(Value *value, size_t offset, size_t removed, size_t added) {
    Edit *edit = CONTAINER_OF(value, Edit, value);
    const Entry *entry = &edit->entry;
    adopt(edit, record_splice(entry->record, entry->key.name, edit->type, offset, removed, added),
          record_free_shell);
}

static void promote(Value *value, Large *large) {
    Edit *edit = CONTAINER_OF(value, Edit, value);
    Deadline deadline = entry_deadline(&edit->entry);
    adopt(edit,
          record_create_value(edit->entry.key.name, edit->type, (Value){.large = large}, deadline),
          record_free);
}

void edit_open(Edit *edit, Entry entry, ValueType type) {
    static const ValueHome home = {splice, promote};
    if (entry.record) gate_pass(CHANGE_UPDATE, entry.db, entry.key, entry.record);
    *edit =
        (Edit){record_value(entry.record), entry, type, record_part_deadline(entry.record), false};
    edit->value.home = &home;
}

void edit_announce(Edit *edit, Event event) {
    gate_announce(edit->entry.db, edit->entry.key, event);
}

bool edit_close(Edit *edit) {
    Entry *entry = &edit->entry;
    if (!entry->record) return false;
    bool is_empty = value_class(edit->type)->is_empty(&edit->value);
    Deadline part_deadline = is_empty ? NO_DEADLINE : record_part_deadline(entry->record);
    if (UNLIKELY(part_deadline != edit->part_deadline))
        keyspace_set_part_deadline(entry->db->keyspace, entry->key, part_deadline);
    edit->part_deadline = part_deadline;
    access_note_write(entry->record);
    if (!is_empty) return false;
    entry_delete(entry);
    edit->value.packed.len = 0;
    edit->value.large = NULL;
    return true;
}

void edit_finish(Edit *edit) {
    if (edit_close(edit))
        edit_announce(edit, (Event){EVENT_GENERIC, "del", .is_expiry = edit->is_expiry});
}

void edit_commit(Edit *edit, const char *event_name) {
    static const EventClass classes[TYPE_COUNT] = {
        [TYPE_LIST] = EVENT_LIST, [TYPE_SET] = EVENT_SET,       [TYPE_ZSET] = EVENT_ZSET,
        [TYPE_HASH] = EVENT_HASH, [TYPE_STREAM] = EVENT_STREAM,
    };
    entry_announce(&edit->entry, classes[edit->type], event_name);
    edit_finish(edit);
}

void edit_store(Entry *entry, ValueType type, LooseValue *result, EventClass class,
                const char *event_name) {
    if (!value_class(type)->is_empty(&result->value)) {
        entry_announce_overwrite(entry, type);
        entry_set_record(entry,
                         record_create_value(entry->key.name, type, result->value, NO_DEADLINE));
        result->value.large = NULL; /* now the record's */
        entry_announce(entry, class, event_name);
    } else if (entry->record) {
        entry_delete(entry);
        entry_announce(entry, EVENT_GENERIC, "del");
    }
    value_free_loose(result);
}

/* The stream family: its registration, and how its commands reach keys, groups and consumers. */
#include "commands/families.h"
#include "commands/stream/call.h"

bool call_edit_counted(Call *call, size_t index, Edit *edit) {
    Entry entry = entry_open_read(call->db, call_key(call, index));
    if (!call_check_type(call, entry.record, TYPE_STREAM)) return false;
    edit_open(edit, entry, TYPE_STREAM);
    return true;
}

Group *call_group(const Call *call, const Edit *edit) {
    Stream *stream = as_stream(&edit->value);
    return stream ? group_edit(stream, call->argv[2]) : NULL;
}

void call_missing_stream_or_group(Call *call, Str key, Str group, const char *context) {
    reply_error(call->reply, "NOGROUP No such key '%.*s' or consumer group '%.*s'%s", STR_ARG(key),
                STR_ARG(group), context);
}

void call_missing_group(Call *call, Str key, Str group) {
    reply_error(call->reply, "NOGROUP No such consumer group '%.*s' for key name '%.*s'",
                STR_ARG(group), STR_ARG(key));
}

void announce_deletion(Edit *edit, const char *name) {
    edit_announce(edit, (Event){EVENT_STREAM, name, .wakes_nobody = true});
}

void announce_bookkeeping(Edit *edit, const char *name) {
    edit_announce(edit, (Event){EVENT_STREAM, name, .is_bookkeeping = true, .wakes_nobody = true});
}

void announce_to_readers(Edit *edit, const char *name) {
    edit_announce(edit, (Event){EVENT_STREAM, name, .is_bookkeeping = true});
}

Consumer *consumer_arrive(Edit *edit, Group *group, Str name) {
    Consumer *consumer = consumer_edit(group, name);
    if (consumer) {
        consumer->seen_ms = clock_now_ms();
        return consumer;
    }
    consumer = consumer_create(group, name, clock_now_ms());
    announce_bookkeeping(edit, "xgroup-createconsumer");
    EFFECT(edit->entry.db, STR("XGROUP"), STR("CREATECONSUMER"), edit->entry.key.name, group->name,
           name);
    return consumer;
}

void stream_commands_register(void) { value_register_class(TYPE_STREAM, &stream_class); }

/* Writing ids and entries. */
#include "base/number.h"
#include "commands/stream/call.h"

/* Ids that are written one after another are close in time, so all but the last four digits of the
 * time are kept as text. */
static size_t format_time(char *out, uint64_t ms) {
    enum { LOW = 10000 };
    static struct {
        uint64_t value;
        size_t len;
        char text[NUMBER_MAX_LEN];
    } high;
    if (ms < LOW) return number_format_unsigned(out, ms);
    if (UNLIKELY(ms / LOW != high.value)) {
        high.value = ms / LOW;
        high.len = number_format_unsigned(high.text, high.value);
    }
    memcpy(out, high.text, 16);
    unsigned low = ms % LOW;
    for (size_t i = 4; i--; low /= 10) out[high.len + i] = (char)('0' + low % 10);
    return high.len + 4;
}

size_t id_format(char *out, StreamId id) {
    size_t len = format_time(out, id.ms);
    out[len++] = '-';
    return len + number_format_unsigned(out + len, id.seq);
}

void reply_id(Reply *reply, StreamId id) {
    char text[ID_MAX_LEN];
    reply_bulk(reply, (Str){text, id_format(text, id)});
}

void reply_entry(Reply *reply, const StreamEntry *entry, size_t extras) {
    reply_array(reply, 2 + extras);
    reply_id(reply, entry->id);
    reply_array(reply, 2 * entry->pairs);
    const char *names = entry->names, *values = entry->values;
    for (size_t i = entry->pairs; i; i--) {
        reply_bulk(reply, packed_take_str(&names));
        reply_bulk(reply, packed_take_str(&values));
    }
}

void reply_entries(Reply *reply, StreamReader *reader) {
    reply_array(reply, reader->left);
    while (reader->left && !reply->output.broken) {
        StreamEntry entry = stream_next(reader);
        reply_entry(reply, &entry, 0);
    }
}

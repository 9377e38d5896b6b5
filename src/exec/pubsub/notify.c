/* Keyspace notifications: the events of the write gate, published on channels. The gate is watched
 * only while notify-keyspace-events names both a class of events and a style of channel. */
#include "exec/pubsub/notify.h"

#include "base/number.h"
#include "config/config.h"
#include "exec/pubsub/pubsub.h"

/* The setting is a set of letters. Only modules raise events of class d, or a, for arrays. */
#define ALL_ORDINARY "g$lshzxetda" /* what A stands for */
#define CLASSES ALL_ORDINARY "nocm"
#define STYLES "KESTIV"
static const char letters[] = ALL_ORDINARY "nocKEmSTIV"; /* in the order of CONFIG GET */

static const char class_letters[] = {
    [EVENT_GENERIC] = 'g',      [EVENT_STRING] = '$',  [EVENT_LIST] = 'l',
    [EVENT_SET] = 's',          [EVENT_HASH] = 'h',    [EVENT_ZSET] = 'z',
    [EVENT_STREAM] = 't',       [EVENT_EXPIRED] = 'x', [EVENT_EVICTED] = 'e',
    [EVENT_KEY_MISS] = 'm',     [EVENT_NEW] = 'n',     [EVENT_OVERWRITTEN] = 'o',
    [EVENT_TYPE_CHANGED] = 'c',
};

typedef struct {
    bool has[UINT8_MAX + 1];
} Letters;

static Letters wanted;
static bool is_suspended;

void notify_suspend(bool suspended) { is_suspended = suspended; }

char notify_letter(EventClass class) { return class_letters[class]; }

bool notify_wants(char letter) { return wanted.has[(uint8_t)letter]; }

/* ---- Publishing */

enum { KEEP_BYTES = 64 * KIB };

/* They are kept between events only to spare allocations. */
static Buf channel, payload;

static void append_number(Buf *out, size_t number) {
    out->len += number_format_unsigned(buf_reserve(out, NUMBER_MAX_LEN), number);
}

/* Names the channel as `__style@0__:subject`. */
static void name_channel(Str style, const Db *db, Str subject) {
    channel.len = 0;
    buf_append(&channel, style);
    append_number(&channel, (size_t)db_index(db));
    buf_append(&channel, STR("__:"));
    buf_append(&channel, subject);
}

static void extend_channel(char separator, Str part) {
    buf_append_char(&channel, separator);
    buf_append(&channel, part);
}

static void append_counted(Str text) {
    append_number(&payload, text.len);
    buf_append_char(&payload, ':');
    buf_append(&payload, text);
}

/* Ends the payload with the event's fields, as `1:a,2:bc`, and publishes it. */
static void publish_fields(const Event *event) {
    for (size_t i = 0; i < event->field_count; i++) {
        if (i > 0) buf_append_char(&payload, ',');
        append_counted(event->fields[i * event->field_step]);
    }
    pubsub_publish(buf_str(&channel), buf_str(&payload));
    payload.len = 0;
}

static void publish_subkeys(const Db *db, Str key, Str name, const Event *event) {
    if (wanted.has['S']) {
        name_channel(STR("__subkeyspace@"), db, key);
        buf_append(&payload, name);
        buf_append_char(&payload, '|');
        publish_fields(event);
    }
    if (wanted.has['T']) {
        name_channel(STR("__subkeyevent@"), db, name);
        append_counted(key);
        buf_append_char(&payload, '|');
        publish_fields(event);
    }
    /* A line break parts the key from the field, so a key that holds one could pose as another. */
    if (wanted.has['I'] && !memchr(key.ptr, '\n', key.len)) {
        name_channel(STR("__subkeyspaceitem@"), db, key);
        for (size_t i = 0, stem_len = channel.len; i < event->field_count; i++) {
            channel.len = stem_len;
            extend_channel('\n', event->fields[i * event->field_step]);
            pubsub_publish(buf_str(&channel), name);
        }
    }
    if (wanted.has['V']) {
        name_channel(STR("__subkeyspaceevent@"), db, name);
        extend_channel('|', key);
        publish_fields(event);
    }
}

void notify_publish(const Db *db, Str key, const Event *event) {
    if (!pubsub_has_audience() || !event->name || is_suspended) return;
    Str name = str_from(event->name);
    if (wanted.has['K']) {
        name_channel(STR("__keyspace@"), db, key);
        pubsub_publish(buf_str(&channel), name);
    }
    if (wanted.has['E']) {
        name_channel(STR("__keyevent@"), db, name);
        pubsub_publish(buf_str(&channel), key);
    }
    if (event->field_count > 0) publish_subkeys(db, key, name, event);
    if (channel.capacity + payload.capacity > KEEP_BYTES) {
        buf_free(&channel);
        buf_free(&payload);
    }
}

static void publish_event(UNUSED GateWatcher *watcher, Db *db, Key key, const Event *event) {
    if (notify_wants(notify_letter(event->class))) notify_publish(db, key.name, event);
}

/* ---- The setting */

static size_t count_wanted(const char *among) {
    size_t count = 0;
    for (; *among; among++) count += wanted.has[(uint8_t)*among];
    return count;
}

static bool parse_letters(const Str *words, UNUSED size_t count, Buf *error) {
    static GateWatcher watcher = {.after_event = publish_event};
    Letters given = {0};
    for (size_t i = 0; i < words[0].len; i++) {
        char letter = words[0].ptr[i];
        if (letter != 'A' && (!letter || !strchr(letters, letter))) {
            buf_append(error, STR("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'."));
            return false;
        }
        given.has[(uint8_t)letter] = true;
    }
    for (const char *letter = ALL_ORDINARY; *letter; letter++)
        given.has[(uint8_t)*letter] |= given.has['A'];
    wanted = given;
    if (chain_is_linked(&watcher.link)) gate_unwatch(&watcher);
    if (count_wanted(CLASSES) && count_wanted(STYLES)) gate_watch(&watcher);
    return true;
}

static void format_letters(Buf *out) {
    const char *letter = letters;
    if (count_wanted(ALL_ORDINARY) == strlen(ALL_ORDINARY)) {
        buf_append_char(out, 'A');
        letter += strlen(ALL_ORDINARY);
    }
    for (; *letter; letter++)
        if (wanted.has[(uint8_t)*letter]) buf_append_char(out, *letter);
}

void notify_register(void) {
    static const Setting rows[] = {
        {"notify-keyspace-events", .type = SETTING_CUSTOM, .initial = "", .parse = parse_letters,
         .format = format_letters,
         .summary =
             "Letters for the events to publish. Channels: K by key, E by event, and S, T, I "
             "and V with a hash's fields. Classes: g generic, $ string, l list, s set, h "
             "hash, z sorted set, t stream, x expired, e evicted, d modules', A all of those; m "
             "miss, n "
             "new, o overwritten, c type changed."},
    };
    config_register(rows, COUNT_OF(rows));
}

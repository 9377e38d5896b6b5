/* Effects gather in one buffer until they are published. Most units have one effect, which needs no
 * MULTI, so that is slipped in front of the first only when a second comes. */
#include "store/effects.h"

#include "base/buf.h"
#include "resp/encode.h"

enum { KEPT_BYTES = MIB };

#define MULTI STR("*1\r\n$5\r\nMULTI\r\n")
#define EXEC STR("*1\r\n$4\r\nEXEC\r\n")

static struct {
    Chain readers;
    Buf pending;
    uint64_t published_bytes;
    const Db *selected; /* NULL if the next effect must name its database */
    bool in_unit;
    bool is_suspended, is_muted, is_off; /* the last if either of the others */
    size_t unit_start, unit_effects;
} stream;

bool effects_are_wanted(void) { return stream.readers.first && !stream.is_off; }

void effects_suspend(bool suspended) {
    stream.is_suspended = suspended;
    stream.is_off = suspended || stream.is_muted;
}

bool effects_mute(bool muted) {
    bool was_muted = stream.is_muted;
    stream.is_muted = muted;
    stream.is_off = muted || stream.is_suspended;
    return was_muted;
}

static char *end_with_room(size_t bytes) {
    Buf *pending = &stream.pending;
    return LIKELY(pending->capacity - pending->len >= bytes) ? pending->ptr + pending->len
                                                             : buf_reserve(pending, bytes);
}

static void end_at(const char *end) { stream.pending.len = (size_t)(end - stream.pending.ptr); }

static void write_count(size_t argc) {
    end_at(encode_header(end_with_room(ENCODE_HEADER_MAX), '*', (int64_t)argc));
}

ALWAYS_INLINE void write_word(Str word) {
    end_at(encode_bulk(end_with_room(ENCODE_BULK_EXTRA + word.len), word));
}

static NOINLINE void insert_multi(void) {
    end_with_room(MULTI.len);
    char *start = stream.pending.ptr + stream.unit_start;
    memmove(start + MULTI.len, start, stream.pending.len - stream.unit_start);
    str_copy(start, MULTI);
    stream.pending.len += MULTI.len;
}

static NOINLINE void select_db(const Db *db) {
    write_count(2);
    effects_word(
        STR("select")); /* Redis uses capitals, which is how a log's reader tells us apart */
    effects_integer(db_index(db));
    stream.selected = db;
}

void effects_begin(const Db *db, size_t argc) {
    if (!effects_are_wanted()) return;
    if (stream.in_unit && ++stream.unit_effects == 2) insert_multi();
    if (UNLIKELY(db && db != stream.selected)) select_db(db);
    write_count(argc);
}

void effects_word(Str word) {
    if (effects_are_wanted()) write_word(word);
}

void effects_integer(int64_t value) {
    char digits[NUMBER_MAX_LEN];
    effects_word((Str){digits, number_format(digits, value)});
}

void effects_add(const Db *db, const Str *argv, size_t argc) {
    if (!effects_are_wanted()) return;
    effects_begin(db, argc);
    for (size_t i = 0; i < argc; i++) write_word(argv[i]);
}

void effects_open_unit(void) {
    DEBUG_ASSERT(!stream.in_unit);
    stream.in_unit = true;
    stream.unit_start = stream.pending.len;
    stream.unit_effects = 0;
}

void effects_close_unit(void) {
    if (stream.unit_effects > 1) buf_append(&stream.pending, EXEC);
    stream.in_unit = false;
}

void effects_abandon(void) {
    stream.pending.len = effects_unpublished_bytes();
    stream.unit_effects = 0;
    effects_suspend(true);
}

bool effects_in_unit(void) { return stream.in_unit; }

size_t effects_unpublished_bytes(void) {
    return stream.in_unit ? stream.unit_start : stream.pending.len;
}

uint64_t effects_offset(void) { return stream.published_bytes + effects_unpublished_bytes(); }

const Db *effects_selected_db(void) { return stream.selected; }

void effects_publish(void) {
    Buf *pending = &stream.pending;
    size_t len = effects_unpublished_bytes();
    if (len == 0) return;
    CHAIN_EACH (EffectReader, reader, &stream.readers, link)
        reader->take(reader, (Str){pending->ptr, len});
    stream.published_bytes += len;
    stream.unit_start = 0;
    pending->len -= len;
    memmove(pending->ptr, pending->ptr + len, pending->len);
    if (pending->len == 0 && pending->capacity > KEPT_BYTES) buf_free(pending);
}

void effects_cut(void) {
    ASSERT(!stream.in_unit || stream.unit_effects == 0);
    effects_publish();
    stream.selected = NULL;
}

void effects_subscribe(EffectReader *reader) {
    effects_cut();
    chain_append(&stream.readers, &reader->link);
}

void effects_unsubscribe(EffectReader *reader) {
    effects_cut();
    chain_remove(&stream.readers, &reader->link);
}

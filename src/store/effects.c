/* Effects gather in one buffer until they are published. Most units have one effect, which needs no
 * MULTI, so that is slipped in front of the first only when a second comes.
 *
 * What is withheld from one reader is written like the rest, and left out of that reader's copy of
 * the unit. MULTI, EXEC and SELECT go to all. */
#include "store/effects.h"

#include "base/buf.h"
#include "resp/encode.h"

enum { KEPT_BYTES = MIB };

#define MULTI STR("*1\r\n$5\r\nMULTI\r\n")
#define EXEC STR("*1\r\n$4\r\nEXEC\r\n")

/* A part of the open unit, which lasts until the next begins. */
typedef struct {
    size_t start; /* not counting MULTI */
    Readers withheld;
} Stretch;

static struct {
    Chain readers;
    Buf pending;
    uint64_t published_bytes;
    const Db *selected; /* NULL if the next effect must name its database */
    bool in_unit;
    bool is_suspended, is_off;
    Readers withheld, last_withheld; /* from the next effect, and from the last stretch */
    size_t unit_start, unit_effects;
    Buf stretches; /* empty unless something of the unit is withheld */
} stream;

bool effects_are_wanted(void) { return stream.readers.first && !stream.is_off; }

void effects_suspend(bool suspended) {
    stream.is_suspended = suspended;
    stream.is_off = suspended || stream.withheld == READERS_ALL;
}

Readers effects_withhold(Readers readers) {
    Readers former = stream.withheld;
    stream.withheld = readers;
    effects_suspend(stream.is_suspended);
    return former;
}

Readers effects_withheld(void) { return stream.withheld; }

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

static size_t multi_len(void) { return stream.unit_effects > 1 ? MULTI.len : 0; }

static COLD void begin_stretch(Readers withheld) {
    if (!stream.in_unit || withheld == stream.last_withheld) return;
    Stretch stretch = {stream.pending.len - stream.unit_start - multi_len(), withheld};
    buf_append(&stream.stretches, (Str){(const char *)&stretch, sizeof stretch});
    stream.last_withheld = withheld;
}

static NOINLINE void select_db(const Db *db) {
    if (stream.last_withheld) begin_stretch(READERS_NONE);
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
    if (UNLIKELY(stream.withheld != stream.last_withheld)) begin_stretch(stream.withheld);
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

/* The unit is all that is pending. */
static void hand_share(EffectReader *reader) {
    const Stretch *stretches = (const Stretch *)stream.stretches.ptr;
    Buf share = {0};
    Str unit = buf_str(&stream.pending);
    size_t start = 0;
    for (size_t i = 0; i < stream.stretches.len / sizeof *stretches; i++) {
        size_t end = stretches[i].start + multi_len();
        if (i == 0 || !(stretches[i - 1].withheld & reader->kind))
            buf_append(&share, str_skip(str_head(unit, end), start));
        start = end;
    }
    if (stream.unit_effects > 1) buf_append(&share, EXEC);
    reader->take(reader, buf_str(&share));
    buf_free(&share);
}

static void drop_published(size_t len) {
    Buf *pending = &stream.pending;
    stream.published_bytes += len;
    stream.unit_start = 0;
    pending->len -= len;
    memmove(pending->ptr, pending->ptr + len, pending->len);
    if (pending->len == 0 && pending->capacity > KEPT_BYTES) buf_free(pending);
}

static COLD void close_divided_unit(void) {
    begin_stretch(stream.last_withheld ? READERS_NONE : READERS_ALL); /* which marks the end */
    effects_publish();
    CHAIN_EACH (EffectReader, reader, &stream.readers, link)
        if (reader->expect_gap) reader->expect_gap();
    stream.in_unit = false;
    CHAIN_EACH (EffectReader, reader, &stream.readers, link) hand_share(reader);
    drop_published(stream.pending.len);
    buf_free(&stream.stretches);
    stream.last_withheld = READERS_NONE;
}

void effects_close_unit(void) {
    if (UNLIKELY(stream.stretches.len > 0)) close_divided_unit();
    else if (stream.unit_effects > 1) buf_append(&stream.pending, EXEC);
    stream.in_unit = false;
}

void effects_abandon(void) {
    stream.pending.len = effects_unpublished_bytes();
    stream.unit_effects = stream.stretches.len = 0;
    effects_suspend(true);
}

bool effects_in_unit(void) { return stream.in_unit; }

size_t effects_unit_bytes(void) { return stream.pending.len - effects_unpublished_bytes(); }

size_t effects_unpublished_bytes(void) {
    return stream.in_unit ? stream.unit_start : stream.pending.len;
}

uint64_t effects_offset(void) { return stream.published_bytes + effects_unpublished_bytes(); }

const Db *effects_selected_db(void) { return stream.selected; }

void effects_publish(void) {
    size_t len = effects_unpublished_bytes();
    if (len == 0) return;
    CHAIN_EACH (EffectReader, reader, &stream.readers, link)
        reader->take(reader, (Str){stream.pending.ptr, len});
    drop_published(len);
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

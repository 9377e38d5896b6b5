/* Counting, searching and combining whole bitmaps. bitfield.c works on single bits. */
#include "base/mem.h"
#include "commands/families.h"
#include "commands/restate.h"
#include "commands/string_value.h"
#include "event/news.h"
#include "types/bits.h"

typedef struct {
    int64_t first, last;
    unsigned unit; /* in bits */
} Range;

static const Range whole_string = {0, -1, 8};

static bool parse_unit(Call *call, Str word, Range *range) {
    range->unit = str_is(word, "bit") ? 1 : 8;
    if (range->unit == 1 || str_is(word, "byte")) return true;
    call_syntax_error(call);
    return false;
}

/* BITCOUNT key [start end [BYTE | BIT]] */
static void bitcount(Call *call) {
    if (call->argc == 3 || call->argc > 5) {
        call_syntax_error(call);
        return;
    }
    Range range = whole_string;
    const Record *record;
    if (call->argc > 2 && !call_parse_integer(call, call->argv[2], &range.first)) return;
    if (call->argc > 3 && !call_parse_integer(call, call->argv[3], &range.last)) return;
    if (call->argc > 4 && !parse_unit(call, call->argv[4], &range)) return;
    if (!string_read(call, 1, &record)) return;

    Str bytes = string_or_empty(record);
    Span span = string_ordered_span(range.first, range.last, bytes.len * 8 / range.unit);
    uint64_t count = bits_count(bytes.ptr, span.start * range.unit, span.end * range.unit);
    reply_integer(call->reply, (int64_t)count);
}

/* Unless the range was given an end, zeros are taken to follow the string. */
static int64_t find_bit(Str bytes, bool bit, Range range, bool has_end) {
    Span span = string_span(range.first, range.last, bytes.len * 8 / range.unit);
    if (span.start == span.end) return -1;
    uint64_t end = span.end * range.unit;
    uint64_t offset = bits_find(bytes.ptr, span.start * range.unit, end, bit);
    return offset == end && (bit || has_end) ? -1 : (int64_t)offset;
}

/* BITPOS key bit [start [end [BYTE | BIT]]] */
static void bitpos(Call *call) {
    int64_t bit;
    if (!call_parse_integer(call, call->argv[2], &bit)) return;
    if (bit != 0 && bit != 1) {
        reply_error(call->reply, "ERR The bit argument must be 1 or 0.");
        return;
    }
    if (call->argc > 6) {
        call_syntax_error(call);
        return;
    }
    Range range = whole_string;
    bool has_end = call->argc > 4;
    const Record *record;
    if (call->argc > 3 && !call_parse_integer(call, call->argv[3], &range.first)) return;
    if (call->argc > 5 && !parse_unit(call, call->argv[5], &range)) return;
    if (has_end && !call_parse_integer(call, call->argv[4], &range.last)) return;
    if (!string_read(call, 1, &record)) return;
    if (record) reply_integer(call->reply, find_bit(record_string(record), bit, range, has_end));
    else reply_integer(call->reply, bit ? -1 : 0);
}

enum { FIRST_SOURCE = 3 };

static bool parse_operation(Call *call, size_t sources, BitsOperation *operation) {
    static const char *const names[] = {
        [BITS_AND] = "AND", [BITS_OR] = "OR",     [BITS_XOR] = "XOR",     [BITS_ONE] = "ONE",
        [BITS_NOT] = "NOT", [BITS_DIFF] = "DIFF", [BITS_DIFF1] = "DIFF1", [BITS_ANDOR] = "ANDOR",
    };
    BitsOperation named = 0;
    while (named < COUNT_OF(names) && !str_is(call->argv[1], names[named])) named++;
    *operation = named;
    if (named == COUNT_OF(names)) call_syntax_error(call);
    else if (named == BITS_NOT && sources > 1)
        reply_error(call->reply, "ERR BITOP NOT must be called with a single source key.");
    else if ((named == BITS_DIFF || named == BITS_DIFF1 || named == BITS_ANDOR) && sources < 2)
        reply_error(call->reply, "ERR BITOP %s must be called with at least two source keys.",
                    names[named]);
    else return true;
    return false;
}

static bool read_sources(Call *call, Str *sources, size_t count, size_t *longest) {
    *longest = 0;
    for (size_t i = 0; i < count; i++) {
        const Record *record;
        if (!string_read(call, FIRST_SOURCE + i, &record)) return false;
        sources[i] = string_or_empty(record);
        *longest = MAX(*longest, sources[i].len);
    }
    return true;
}

/* Redis before 8.2 and Valkey lack these. */
static bool is_recent(BitsOperation operation) {
    return operation == BITS_ONE || operation == BITS_DIFF || operation == BITS_DIFF1 ||
           operation == BITS_ANDOR;
}

/* BITOP operation destkey key ... */
static void bitop(Call *call) {
    size_t count = call->argc - FIRST_SOURCE, len;
    BitsOperation operation;
    if (!parse_operation(call, count, &operation)) return;
    Str *sources = mem_resize_array(NULL, count, sizeof *sources);
    if (read_sources(call, sources, count, &len)) {
        Entry destination = call_open(call, 2);
        bool changes = len > 0 || destination.record;
        if (len > 0) {
            if (destination.record) news_tell_fate(&destination, FATE_OVERWRITTEN);
            entry_announce_overwrite(&destination, TYPE_STRING);
            if (entry_deadline(&destination) != NO_DEADLINE)
                entry_set_deadline(&destination, NO_DEADLINE);
            char *out = entry_fill_string(&destination, len); /* which may be a source */
            for (size_t i = 0; i < count; i++)
                if (str_equal(call->argv[FIRST_SOURCE + i], call->argv[2])) sources[i].ptr = out;
            bits_combine(operation, out, len, sources, count);
            entry_announce(&destination, EVENT_STRING, "set");
        } else if (destination.record) {
            entry_delete_aloud(&destination);
        }
        if (changes && is_recent(operation) && call_own_effects(call)) restate_key(&destination);
        reply_integer(call->reply, (int64_t)len);
    }
    mem_free(sources);
}

static const CommandRow rows[] = {
    {"bitcount", bitcount, -2, CMD_READONLY, ACL_BITMAP, "2.6.0",
     "key [start:int end:int [BYTE | BIT]]", "Tells how many bits of a string are 1.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))},
    {"bitpos", bitpos, -3, CMD_READONLY, ACL_BITMAP, "2.8.7",
     "key bit:int [start:int [end:int [BYTE | BIT]]]", "Tells where a string's first 0 or 1 lies.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))},
    {"bitop", bitop, -4, CMD_WRITE | CMD_DENYOOM, ACL_BITMAP, "2.6.0",
     "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey:key key ...",
     "Combines strings bit by bit into another.",
     KEYS(KEY_AT(2, KEY_OW | KEY_UPDATE), KEY_RANGE(FIRST_SOURCE, -1, 1, KEY_RO | KEY_ACCESS))},
};

void bitmap_commands_register(void) { command_register("bitmap", rows, COUNT_OF(rows)); }

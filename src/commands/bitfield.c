/* Single bits and small integers at any bit offset of a string. */
#include "base/number.h"
#include "commands/families.h"
#include "commands/string_value.h"
#include "exec/demand.h"
#include "types/bits.h"

typedef struct {
    uint64_t offset;
    unsigned width;
    bool is_signed;
} Field;

/* `unit` is the number of bits that one step of the offset stands for. */
static bool parse_offset(Call *call, Str text, unsigned unit, uint64_t *offset) {
    int64_t bits;
    if (!number_parse(text, &bits) || __builtin_mul_overflow(bits, (int64_t)unit, &bits) ||
        bits < 0 || (uint64_t)bits / 8 >= call_max_string_len()) {
        reply_error(call->reply, "ERR bit offset is not an integer or out of range");
        return false;
    }
    *offset = (uint64_t)bits;
    return true;
}

static size_t bytes_to_hold(Field field) { return (field.offset + field.width + 7) / 8; }

static int64_t wrap(Field field, uint64_t bits) {
    unsigned spare = 64 - field.width;
    return field.is_signed ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

static int64_t read_field(const Record *record, Field field) {
    return wrap(field, bits_get(string_or_empty(record), field.offset, field.width));
}

typedef struct {
    Entry entry;
    bool has_grown, has_changed;
} Bitmap;

/* Leaves the key a bitmap of at least `len` bytes. Neither this nor write_field passes the write
 * gate needlessly, so that setting a bit that is already set is not a change. */
static bool open_bitmap(Call *call, size_t len, Bitmap *bitmap) {
    *bitmap = (Bitmap){.entry = call_open(call, 1)};
    const Record *record = bitmap->entry.record;
    if (!call_check_type(call, record, TYPE_STRING) ||
        !demand_check_growth(call, string_or_empty(record).len, len))
        return false;
    bitmap->has_grown = !record || record_string(record).len < len;
    if (bitmap->has_grown || !record_was_edited(record)) entry_edit_range(&bitmap->entry, len, len);
    return true;
}

static void write_field(Bitmap *bitmap, Field field, int64_t old, int64_t value) {
    bitmap->has_changed |= bitmap->has_grown || value != old;
    if (value == old) return;
    char *bytes = entry_edit_range(&bitmap->entry, field.offset / 8, bytes_to_hold(field));
    bits_put(bytes, field.offset, field.width, (uint64_t)value);
}

static void close_bitmap(const Bitmap *bitmap) {
    if (bitmap->has_changed) entry_announce(&bitmap->entry, EVENT_STRING, "setbit");
    else if (bitmap->has_grown) entry_announce_quietly(&bitmap->entry); /* every write failed */
}

/* GETBIT key offset */
static void getbit(Call *call) {
    Field bit = {.width = 1};
    const Record *record;
    if (parse_offset(call, call->argv[2], 1, &bit.offset) && string_read(call, 1, &record))
        reply_integer(call->reply, read_field(record, bit));
}

/* SETBIT key offset value */
static void setbit(Call *call) {
    Field bit = {.width = 1};
    if (!parse_offset(call, call->argv[2], 1, &bit.offset)) return;
    int64_t value;
    if (!number_parse(call->argv[3], &value) || value < 0 || value > 1) {
        reply_error(call->reply, "ERR bit is not an integer or out of range");
        return;
    }
    Bitmap bitmap;
    if (!open_bitmap(call, bytes_to_hold(bit), &bitmap)) return;
    int64_t old = read_field(bitmap.entry.record, bit);
    write_field(&bitmap, bit, old, value);
    close_bitmap(&bitmap);
    reply_integer(call->reply, old);
}

/* ---- BITFIELD. Its arguments are parsed twice, to check them and then to run them, so that no
 * list of operations has to be kept. */

typedef enum { VERB_UNKNOWN, VERB_OVERFLOW, VERB_GET, VERB_SET, VERB_INCRBY } Verb;
typedef enum { OVERFLOW_WRAP, OVERFLOW_SAT, OVERFLOW_FAIL } Overflow;

static const size_t words_of[] = {
    [VERB_OVERFLOW] = 2, [VERB_GET] = 3, [VERB_SET] = 4, [VERB_INCRBY] = 4};

typedef struct {
    Verb verb;
    Field field;
    int64_t operand;
    Overflow overflow; /* carries over from one operation to the next */
} Operation;

/* VERB_UNKNOWN also if the words end too soon. */
static Verb verb_of(const Str *words, size_t count) {
    Verb verb = str_is(*words, "get")        ? VERB_GET
                : str_is(*words, "set")      ? VERB_SET
                : str_is(*words, "incrby")   ? VERB_INCRBY
                : str_is(*words, "overflow") ? VERB_OVERFLOW
                                             : VERB_UNKNOWN;
    return count >= words_of[verb] ? verb : VERB_UNKNOWN;
}

static bool parse_overflow(Call *call, Str word, Overflow *overflow) {
    static const char *const names[] = {
        [OVERFLOW_WRAP] = "wrap", [OVERFLOW_SAT] = "sat", [OVERFLOW_FAIL] = "fail"};
    for (*overflow = 0; *overflow < COUNT_OF(names); ++*overflow)
        if (str_is(word, names[*overflow])) return true;
    reply_error(call->reply, "ERR Invalid OVERFLOW type specified");
    return false;
}

/* `type` is like i16 or u8. An offset like #3 counts fields of that type. */
static bool parse_field(Call *call, Str type, Str offset, Field *field) {
    int64_t width;
    field->is_signed = type.len > 0 && type.ptr[0] == 'i';
    bool has_letter = field->is_signed || (type.len > 0 && type.ptr[0] == 'u');
    if (!has_letter || !number_parse(str_skip(type, 1), &width) || width < 1 ||
        width > 63 + field->is_signed) {
        reply_error(call->reply, "ERR Invalid bitfield type. Use something like i16 u8. "
                                 "Note that u64 is not supported but i64 is.");
        return false;
    }
    field->width = (unsigned)width;
    bool in_fields = offset.len > 0 && offset.ptr[0] == '#';
    return parse_offset(call, str_skip(offset, in_fields), in_fields ? field->width : 1,
                        &field->offset);
}

/* Parses the operation at argument `*at`, and moves past it. */
static bool take_operation(Call *call, size_t *at, Operation *operation) {
    const Str *words = call->argv + *at;
    Verb verb = operation->verb = verb_of(words, call->argc - *at);
    *at += words_of[verb];
    if (verb == VERB_UNKNOWN) {
        call_syntax_error(call);
        return false;
    }
    if (verb == VERB_OVERFLOW) return parse_overflow(call, words[1], &operation->overflow);
    return parse_field(call, words[1], words[2], &operation->field) &&
           (verb == VERB_GET || call_parse_integer(call, words[3], &operation->operand));
}

/* What a SET or an INCRBY leaves in a field that held `old`. False if it overflows and must fail.
 */
static bool compute(const Operation *operation, int64_t old, int64_t *value) {
    Field field = operation->field;
    int64_t max = (int64_t)((UINT64_C(1) << (field.width - field.is_signed)) - 1);
    int64_t min = field.is_signed ? -max - 1 : 0;

    __int128 exact = operation->operand;
    if (operation->verb == VERB_INCRBY) {
        exact += old;
    } else if (field.is_signed ? field.width < 64 && max - exact > INT64_MAX : exact < 0) {
        /* Redis takes these negative values for too large, not too small. */
        exact = (uint64_t)exact;
    }
    *value = operation->overflow == OVERFLOW_SAT ? (int64_t)MAX(min, MIN(exact, max))
                                                 : wrap(field, (uint64_t)exact);
    return operation->overflow != OVERFLOW_FAIL || *value == exact;
}

static void run_operation(Call *call, Bitmap *bitmap, const Operation *operation) {
    int64_t old = read_field(bitmap->entry.record, operation->field), value;
    if (operation->verb == VERB_GET) {
        reply_integer(call->reply, old);
    } else if (compute(operation, old, &value)) {
        write_field(bitmap, operation->field, old, value);
        reply_integer(call->reply, operation->verb == VERB_SET ? old : value);
    } else {
        reply_null(call->reply);
    }
}

/* BITFIELD key [operation ...], and BITFIELD_RO */
static void bitfield(Call *call) {
    Operation operation = {0};
    size_t replies = 0, written_len = 0;
    for (size_t at = 2; at < call->argc;) {
        if (!take_operation(call, &at, &operation)) return;
        replies += operation.verb != VERB_OVERFLOW;
        if (operation.verb >= VERB_SET)
            written_len = MAX(written_len, bytes_to_hold(operation.field));
    }

    Bitmap bitmap;
    if (written_len == 0) {
        bitmap = (Bitmap){.entry = entry_open_read(call->db, call_key(call, 1))};
        if (!call_check_type(call, bitmap.entry.record, TYPE_STRING)) return;
    } else if (call->command->row.flags & CMD_READONLY) {
        reply_error(call->reply, "ERR BITFIELD_RO only supports the GET subcommand");
        return;
    } else if (!open_bitmap(call, written_len, &bitmap)) {
        return;
    }

    reply_array(call->reply, replies);
    operation.overflow = OVERFLOW_WRAP;
    for (size_t at = 2; at < call->argc && take_operation(call, &at, &operation);)
        if (operation.verb != VERB_OVERFLOW) run_operation(call, &bitmap, &operation);
    close_bitmap(&bitmap);
}

static unsigned bitfield_key_flags(const Str *argv, size_t argc) {
    for (size_t at = 2; at < argc;) {
        Verb verb = verb_of(argv + at, argc - at);
        if (verb != VERB_GET && verb != VERB_OVERFLOW) return KEY_RW | KEY_ACCESS | KEY_UPDATE;
        at += words_of[verb];
    }
    return KEY_RO | KEY_ACCESS;
}

static bool prefetch_bit(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return string_prefetch_at(prefetch, argv[2], 8);
}

static bool prefetch_first_field(Prefetch *prefetch, const Str *argv, size_t argc) {
    return argc > 4 && string_prefetch_at(prefetch, argv[4], 8);
}

static const CommandRow rows[] = {
    {"getbit", getbit, 3, CMD_READONLY | CMD_FAST, ACL_BITMAP, "2.2.0", "key offset:int",
     "Reads one bit of a string.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     STRING_PREFETCH(prefetch_bit)},
    {"setbit", setbit, 4, CMD_WRITE | CMD_DENYOOM, ACL_BITMAP, "2.2.0", "key offset:int value:int",
     "Writes one bit of a string, and returns what it was.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE)), STRING_PREFETCH(prefetch_bit)},
    {"bitfield", bitfield, -2, CMD_WRITE | CMD_DENYOOM, ACL_BITMAP, "3.2.0",
     "key [GET encoding offset:int | [OVERFLOW <WRAP | SAT | FAIL>] "
     "<SET encoding offset:int value:int | INCRBY encoding offset:int increment:int>] ...",
     "Reads, writes and adds to integers of any width that are packed in a string.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE | KEY_VARIABLE)),
     .key_flags = bitfield_key_flags, STRING_PREFETCH(prefetch_first_field)},
    {"bitfield_ro", bitfield, -2, CMD_READONLY | CMD_FAST, ACL_BITMAP, "6.0.0",
     "key [GET encoding offset:int] ...",
     "Reads integers of any width that are packed in a string.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), STRING_PREFETCH(prefetch_first_field)},
};

void bitfield_commands_register(void) { command_register("bitmap", rows, COUNT_OF(rows)); }

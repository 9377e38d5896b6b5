/* Strings as counters, of 64-bit integers or of long doubles. A missing key counts as zero. */
#include <float.h>
#include <math.h>

#include "base/decimal.h"
#include "base/number.h"
#include "commands/families.h"
#include "commands/lifetime.h"
#include "commands/restate.h"

#define NOT_A_FLOAT "ERR value is not a valid float"

static bool parse_float_or(Call *call, Str text, long double *value, const char *error) {
    return decimal_parse(text, value) || call_refuse(call, error);
}

static bool read_integer(Call *call, const Record *record, int64_t *value) {
    *value = 0;
    return !record || (call_check_type(call, record, TYPE_STRING) &&
                       call_parse_integer(call, record_string(record), value));
}

static bool read_float(Call *call, const Record *record, long double *value) {
    *value = 0;
    return !record || (call_check_type(call, record, TYPE_STRING) &&
                       parse_float_or(call, record_string(record), value, NOT_A_FLOAT));
}

/* ---- INCR and its like */

static void store(Entry *entry, Str text, const char *event) {
    entry_set_string(entry, text, entry_deadline(entry));
    entry_announce(entry, EVENT_STRING, event);
}

static FLATTEN void add(Call *call, int64_t increment) {
    Entry entry = call_open(call, 1);
    int64_t value;
    if (!read_integer(call, entry.record, &value)) return;
    if (__builtin_add_overflow(value, increment, &value)) {
        reply_error(call->reply, "ERR increment or decrement would overflow");
        return;
    }
    char text[NUMBER_MAX_LEN];
    size_t len = number_format(text, value);
    ASSERT(len <= sizeof text); /* which lets the compiler drop the paths for long values */
    store(&entry, (Str){text, len}, "incrby");
    reply_integer(call->reply, value);
}

static void incr(Call *call) { add(call, 1); }
static void decr(Call *call) { add(call, -1); }

/* INCRBY key increment */
static void incrby(Call *call) {
    int64_t increment;
    if (call_parse_integer(call, call->argv[2], &increment)) add(call, increment);
}

/* DECRBY key decrement */
static void decrby(Call *call) {
    int64_t decrement;
    if (!call_parse_integer(call, call->argv[2], &decrement)) return;
    if (decrement == INT64_MIN) reply_error(call->reply, "ERR decrement would overflow");
    else add(call, -decrement);
}

/* INCRBYFLOAT key increment */
static void incrbyfloat(Call *call) {
    Entry entry = call_open(call, 1);
    long double value, increment;
    if (!read_float(call, entry.record, &value) ||
        !parse_float_or(call, call->argv[2], &increment, NOT_A_FLOAT))
        return;
    value += increment;
    if (!isfinite(value)) {
        reply_error(call->reply, "ERR increment would produce NaN or Infinity");
        return;
    }
    char buffer[DECIMAL_BUFFER_SIZE];
    Str text = decimal_format(buffer, value);
    store(&entry, text, "incrbyfloat");
    if (call_own_effects(call)) restate_key(&entry); /* long doubles differ between machines */
    reply_bulk(call->reply, text);
}

/* ---- INCREX */

typedef struct {
    enum { BY_ONE, BY_INTEGER, BY_FLOAT } by;
    int64_t integer_step;
    long double float_step;
    const Str *lower, *upper; /* NULL if not given; their type depends on `by` */
    bool saturate, enx;
    Lifetime lifetime;
    Deadline deadline;
} Increx;

static bool parse_step(Call *call, bool is_float, Str text, Increx *increx) {
    increx->by = is_float ? BY_FLOAT : BY_INTEGER;
    if (!is_float)
        return call_parse_integer_or(call, text, &increx->integer_step,
                                     "ERR Increment is not an integer or out of range");
    if (!parse_float_or(call, text, &increx->float_step, "ERR Increment is not a valid float"))
        return false;
    return isfinite(increx->float_step) ||
           call_refuse(call, "ERR BYFLOAT increment cannot be Infinity");
}

/* Unlike SET's, none of these options may repeat. */
static bool parse_increx(Call *call, Increx *increx) {
    *increx = (Increx){.integer_step = 1};
    for (size_t i = 2; i < call->argc; i++) {
        Str word = call->argv[i];
        bool has_value = i + 1 < call->argc, is_float = str_is(word, "byfloat"), known = true;
        if (has_value && increx->by == BY_ONE && (is_float || str_is(word, "byint"))) {
            if (!parse_step(call, is_float, call->argv[++i], increx)) return false;
        } else if (has_value && !increx->lower && str_is(word, "lbound")) {
            increx->lower = &call->argv[++i];
        } else if (has_value && !increx->upper && str_is(word, "ubound")) {
            increx->upper = &call->argv[++i];
        } else if (!increx->saturate && str_is(word, "saturate")) {
            increx->saturate = true;
        } else if (!increx->enx && str_is(word, "enx")) {
            increx->enx = true;
        } else {
            known = increx->lifetime.kind == LIFETIME_UNSAID &&
                    lifetime_take(&increx->lifetime, call, &i, LIFETIME_PERSIST);
        }
        if (!known || (increx->enx && increx->lifetime.kind == LIFETIME_PERSIST)) {
            call_syntax_error(call);
            return false;
        }
    }
    return true;
}

/* The checks that follow the parsing of the bounds, whatever their type. */
static bool finish_options(Call *call, Increx *increx, bool bounds_cross) {
    if (bounds_cross) return call_refuse(call, "ERR LBOUND can't be greater than UBOUND");
    if (increx->enx && !lifetime_has_time(increx->lifetime.kind))
        return call_refuse(call, "ERR ENX flag requires an expiration");
    return lifetime_deadline(call, increx->lifetime, &increx->deadline);
}

static void store_with_lifetime(Call *call, Entry *entry, Str text, const Increx *increx) {
    const char *event = increx->by == BY_FLOAT ? "incrbyfloat" : "incrby";
    bool existed = entry->record, has_deadline = entry_deadline(entry) != NO_DEADLINE;
    bool deadline_changes = lifetime_has_time(increx->lifetime.kind)
                                ? !(increx->enx && has_deadline)
                                : increx->lifetime.kind == LIFETIME_PERSIST && has_deadline;
    entry_set_string(entry, text, deadline_changes ? increx->deadline : entry_deadline(entry));
    if (!entry->record && !existed) return;
    if (entry->record) entry_announce(entry, EVENT_STRING, event);
    if (deadline_changes) lifetime_announce(entry);
    if (call_own_effects(call)) restate_key(entry);
}

static void increx_integer(Call *call, Increx *increx) {
    int64_t lower = INT64_MIN, upper = INT64_MAX, old, applied;
    if (increx->lower && !call_parse_integer_or(call, *increx->lower, &lower,
                                                "ERR LBOUND is not an integer or out of range"))
        return;
    if (increx->upper && !call_parse_integer_or(call, *increx->upper, &upper,
                                                "ERR UBOUND is not an integer or out of range"))
        return;
    if (!finish_options(call, increx, lower > upper)) return;
    Entry entry = call_open(call, 1);
    if (!read_integer(call, entry.record, &old)) return;

    __int128 sum = (__int128)old + increx->integer_step;
    int64_t bounded = (int64_t)MAX(lower, MIN(sum, upper));
    bool applies = bounded == sum || increx->saturate;
    int64_t value = applies ? bounded : old;
    if (__builtin_sub_overflow(value, old, &applied)) {
        reply_error(call->reply, "ERR applied increment would overflow");
        return;
    }
    char text[NUMBER_MAX_LEN];
    if (applies) store_with_lifetime(call, &entry, (Str){text, number_format(text, value)}, increx);
    reply_array(call->reply, 2);
    reply_integer(call->reply, value);
    reply_integer(call->reply, applied);
}

static void increx_float(Call *call, Increx *increx) {
    long double lower = -LDBL_MAX, upper = LDBL_MAX, old;
    if (increx->lower &&
        !parse_float_or(call, *increx->lower, &lower, "ERR LBOUND is not a valid float"))
        return;
    if (increx->upper &&
        !parse_float_or(call, *increx->upper, &upper, "ERR UBOUND is not a valid float"))
        return;
    if (!finish_options(call, increx, lower > upper)) return;
    Entry entry = call_open(call, 1);
    if (!read_float(call, entry.record, &old)) return;
    if (isinf(old)) {
        reply_error(call->reply, "ERR value cannot be Infinity");
        return;
    }

    long double sum = old + increx->float_step, bounded = MAX(lower, MIN(sum, upper));
    bool applies = (bounded == sum && isfinite(sum)) || increx->saturate;
    long double value = applies ? bounded : old, applied = value - old;
    if (isinf(applied)) {
        reply_error(call->reply, "ERR applied increment would be Infinity");
        return;
    }
    char buffer[DECIMAL_BUFFER_SIZE];
    Str text = decimal_format(buffer, value);
    if (applies) store_with_lifetime(call, &entry, text, increx);
    reply_array(call->reply, 2);
    reply_double_text(call->reply, text);
    reply_double_text(call->reply, decimal_format(buffer, applied));
}

/* INCREX key [option ...]
 * Replies with the value and with how far it moved. A step that would leave the bounds changes
 * nothing, not even the deadline, unless SATURATE lets it go as far as the bound. */
static void increx(Call *call) {
    Increx options;
    if (!parse_increx(call, &options)) return;
    if (options.by == BY_FLOAT) increx_float(call, &options);
    else increx_integer(call, &options);
}

#define COUNTER_FLAGS (CMD_WRITE | CMD_DENYOOM | CMD_FAST)
#define COUNTER_KEY KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE))

static const CommandRow rows[] = {
    {"incr", incr, 2, COUNTER_FLAGS, ACL_STRING, "1.0.0", "key", "Adds one to a counter.",
     COUNTER_KEY},
    {"decr", decr, 2, COUNTER_FLAGS, ACL_STRING, "1.0.0", "key", "Takes one from a counter.",
     COUNTER_KEY},
    {"incrby", incrby, 3, COUNTER_FLAGS, ACL_STRING, "1.0.0", "key increment:int",
     "Adds an integer to a counter.", COUNTER_KEY},
    {"decrby", decrby, 3, COUNTER_FLAGS, ACL_STRING, "1.0.0", "key decrement:int",
     "Takes an integer from a counter.", COUNTER_KEY},
    {"incrbyfloat", incrbyfloat, 3, COUNTER_FLAGS, ACL_STRING, "2.6.0", "key increment:double",
     "Adds to a counter in floating point.", COUNTER_KEY},
    {"increx", increx, -2, COUNTER_FLAGS, ACL_STRING, "8.8.0",
     "key [BYFLOAT float:double | BYINT integer:int] [SATURATE] [LBOUND lowerbound] "
     "[UBOUND upperbound] [" LIFETIME_SYNTAX " | PERSIST] [ENX]",
     "Adds to a counter within bounds, and sets or clears its deadline.", COUNTER_KEY},
};

void counter_commands_register(void) { command_register("string", rows, COUNT_OF(rows)); }

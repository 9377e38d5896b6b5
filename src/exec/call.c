/* The checks and errors that handlers share. */
#include "exec/call.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/number.h"
#include "exec/limits.h"
#include "exec/secrets.h"

enum { MAX_REPEATS = 1 << 24 };
enum { ECHO_MAX = 128 }; /* of a client's text in an error */

void call_syntax_error(Call *call) { reply_error(call->reply, "ERR syntax error"); }

void call_arity_error(Call *call) {
    reply_error(call->reply, CALL_ARITY_ERROR, call->command->row.name);
}

static void blame_subcommand(Call *call, const char *cause) {
    char container[ECHO_MAX + 1] = {0};
    for (size_t i = 0; i < MIN(call->argv[0].len, ECHO_MAX); i++)
        container[i] = (char)toupper((unsigned char)call->argv[0].ptr[i]);
    reply_error(call->reply, "ERR %s '%.*s'. Try %s HELP.", cause,
                STR_ARG(str_head(call->argv[1], ECHO_MAX)), container);
}

void call_subcommand_error(Call *call) {
    blame_subcommand(call, "unknown subcommand or wrong number of arguments for");
}

void call_unknown_error(Call *call) {
    const Command *container = command_find(call->argv[0]);
    if (container && container->subcommands && call->argc > 1) {
        blame_subcommand(call, "unknown subcommand");
        return;
    }
    Buf arguments = {0};
    for (size_t i = 1; i < call->argc && arguments.len < ECHO_MAX; i++)
        buf_printf(&arguments, "'%.*s' ",
                   STR_ARG(str_head(secrets_screen(NULL, call->argv, call->argc, i),
                                    ECHO_MAX - arguments.len)));
    reply_error(call->reply, "ERR unknown command '%.*s'%s%s",
                STR_ARG(str_head(call->argv[0], ECHO_MAX)),
                call->argc > 1 ? ", with args beginning with: " : "", buf_cstr(&arguments));
    buf_free(&arguments);
}

bool call_check_type(Call *call, const Record *record, ValueType type) {
    if (LIKELY(!record || record_type(record) == type)) return true;
    reply_error(call->reply, "WRONGTYPE Operation against a key holding the wrong kind of value");
    return false;
}

FLATTEN bool call_read(Call *call, size_t index, ValueType type, Value *value) {
    const Record *record = db_read(call->db, call_key(call, index));
    if (!call_check_type(call, record, type)) return false;
    *value = record_value(record);
    return true;
}

FLATTEN bool call_edit(Call *call, size_t index, ValueType type, Edit *edit) {
    Entry entry = call_open(call, index);
    if (!call_check_type(call, entry.record, type)) return false;
    edit_open(edit, entry, type);
    return true;
}

bool call_check_repeats(Call *call, uint64_t count) {
    if (count <= MAX_REPEATS) return true;
    reply_error(call->reply, "ERR value is out of range");
    return false;
}

bool call_parse_integer_or(Call *call, Str text, int64_t *value, const char *error) {
    return LIKELY(number_parse(text, value)) || call_refuse(call, error);
}

bool call_parse_integer(Call *call, Str text, int64_t *value) {
    return call_parse_integer_or(call, text, value, "ERR value is not an integer or out of range");
}

bool call_parse_count(Call *call, Str text, uint64_t *count, const char *error) {
    int64_t number;
    bool is_valid = number_parse(text, &number) && number >= 0;
    if (is_valid) *count = (uint64_t)number;
    else reply_error(call->reply, "%s", error);
    return is_valid;
}

bool call_parse_signed_count(Call *call, Str text, int64_t *count) {
    if (!call_parse_integer(call, text, count)) return false;
    if (*count != INT64_MIN) return true;
    reply_error(call->reply, "ERR value is out of range, value must between "
                             "-9223372036854775807 and 9223372036854775807");
    return false;
}

bool call_check_not_in_cluster(Call *call, const char *what) {
    if (db_has_slots()) reply_error(call->reply, "ERR %s is not allowed in cluster mode", what);
    return !db_has_slots();
}

bool call_parse_db(Call *call, Str text, Db **db) {
    int64_t index;
    if (!call_parse_integer(call, text, &index)) return false;
    if (index < INT32_MIN || index > INT32_MAX) {
        reply_error(call->reply, "ERR value is out of range, value must between %d and %d",
                    INT32_MIN, INT32_MAX);
        return false;
    }
    if (index < 0 || index >= db_count()) {
        reply_error(call->reply, "ERR DB index is out of range");
        return false;
    }
    *db = db_at((int)index);
    return true;
}

bool call_check_pattern(Call *call, Str pattern) {
    if (glob_is_acceptable(pattern)) return true;
    reply_error(call->reply, "ERR " GLOB_REFUSAL);
    return false;
}

size_t call_max_string_len(void) { return limits_max_bulk_len(); }

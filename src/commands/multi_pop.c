/* Popping from the first of several keys. */
#include "commands/multi_pop.h"

#include "base/number.h"

static bool parse_positive(Call *call, Str text, const char *name, uint64_t *value) {
    int64_t number;
    bool is_valid = number_parse(text, &number) && number > 0;
    if (is_valid) *value = (uint64_t)number;
    else reply_error(call->reply, "ERR %s should be greater than 0", name);
    return is_valid;
}

static bool refuse_syntax(Call *call) {
    call_syntax_error(call);
    return false;
}

bool multi_pop_parse(Call *call, const char *near_end, const char *far_end, MultiPop *pop) {
    bool blocks = call->command->row.flags & CMD_BLOCKING;
    size_t first_key = blocks ? 3 : 2;
    uint64_t key_count;
    if (!parse_positive(call, call->argv[first_key - 1], "numkeys", &key_count)) return false;
    if (key_count >= call->argc - first_key) return refuse_syntax(call);

    const Str *rest = call->argv + first_key + key_count;
    size_t rest_count = call->argc - first_key - key_count;
    *pop = (MultiPop){.wait = {.first_key = first_key, .key_count = key_count},
                      .is_far = str_is(rest[0], far_end),
                      .count = 1};
    if (!pop->is_far && !str_is(rest[0], near_end)) return refuse_syntax(call);
    if (rest_count > 1) {
        if (rest_count < 3 || !str_is(rest[1], "COUNT")) return refuse_syntax(call);
        if (!parse_positive(call, rest[2], "count", &pop->count)) return false;
        if (rest_count > 3) return refuse_syntax(call);
    }
    return !blocks || blocking_parse_seconds(call, call->argv[1], &pop->wait.timeout_ms);
}

bool multi_pop_open(Call *call, Wait wait, ValueType type, Edit *edit) {
    for (size_t i = 0; i < wait.key_count; i++) {
        if (!call_edit(call, wait.first_key + i, type, edit)) return false;
        if (value_exists(&edit->value)) return true;
    }
    wait.type = type;
    if (!(call->command->row.flags & CMD_BLOCKING) || !blocking_wait(call, wait))
        reply_null_array(call->reply);
    return false;
}

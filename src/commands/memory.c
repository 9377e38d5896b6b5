/* MEMORY: what a key costs. */
#include "commands/families.h"
#include "exec/call.h"
#include "exec/help.h"
#include "store/customs.h"

/* MEMORY USAGE key [SAMPLES count]. Values keep their own counts, so only modules heed SAMPLES. */
static void usage(Call *call) {
    int64_t samples = CUSTOMS_USUAL_SAMPLES;
    for (size_t i = 3; i < call->argc; i += 2) {
        bool is_option = str_is(call->argv[i], "samples") && i + 1 < call->argc;
        if (is_option && !call_parse_integer(call, call->argv[i + 1], &samples)) return;
        if (is_option && samples >= 0) continue;
        call_syntax_error(call);
        return;
    }
    const Record *record = db_settle(call->db, call_key(call, 2));
    if (!record) reply_null(call->reply);
    else
        reply_integer(call->reply, (int64_t)customs_weigh(call->db, record,
                                                          (size_t)(samples ? samples : INT64_MAX)));
}

static const CommandRow rows[] = {
    {"memory", NULL, -2, 0, 0, "4.0.0", "", "Reports on the use of memory.", NO_KEYS},
    {"memory|usage", usage, -3, CMD_READONLY, 0, "4.0.0", "key [SAMPLES count:int]",
     "Tells how many bytes a key and its value take.", KEYS(KEY_AT(2, KEY_RO))},
    {"memory|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "4.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void memory_commands_register(void) { command_register("server", rows, COUNT_OF(rows)); }

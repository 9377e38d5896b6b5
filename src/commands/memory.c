/* MEMORY: what a key costs. */
#include "commands/families.h"
#include "exec/call.h"
#include "exec/help.h"

/* MEMORY USAGE key [SAMPLES count]. Values keep their own counts, so SAMPLES has no effect. */
static void usage(Call *call) {
    for (size_t i = 3; i < call->argc; i += 2) {
        int64_t samples = -1;
        bool is_option = str_is(call->argv[i], "samples") && i + 1 < call->argc;
        if (is_option && !call_parse_integer(call, call->argv[i + 1], &samples)) return;
        if (samples >= 0) continue;
        call_syntax_error(call);
        return;
    }
    const Record *record = db_settle(call->db, call_key(call, 2));
    if (record) reply_integer(call->reply, (int64_t)record_memory(record));
    else reply_null(call->reply);
}

static const CommandRow rows[] = {
    {"memory", NULL, -2, 0, 0, "4.0.0", "", "Reports on the use of memory.", NO_KEYS},
    {"memory|usage", usage, -3, CMD_READONLY, 0, "4.0.0", "key [SAMPLES count:int]",
     "Tells how many bytes a key and its value take.", KEYS(KEY_AT(2, KEY_RO))},
    {"memory|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "4.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void memory_commands_register(void) { command_register("server", rows, COUNT_OF(rows)); }

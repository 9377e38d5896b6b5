/* The commands of the append-only file. */
#include "server/aof_commands.h"

#include "exec/call.h"
#include "persist/aof/aof.h"

/* BGREWRITEAOF */
static void bgrewriteaof(Call *call) {
    switch (aof_rewrite(call->atomic)) {
    case AOF_REWRITE_STARTED:
        reply_status(call->reply, "Background append only file rewriting started");
        break;
    case AOF_REWRITE_SCHEDULED:
        reply_status(call->reply, "Background append only file rewriting scheduled");
        break;
    case AOF_REWRITE_RUNNING:
        reply_error(call->reply, "ERR Background append only file rewriting already in progress");
        break;
    case AOF_REWRITE_FAILED:
        reply_error(call->reply, "ERR Can't execute an AOF background rewriting. Please check the "
                                 "server logs for more information.");
        break;
    }
}

static const CommandRow rows[] = {
    {"bgrewriteaof", bgrewriteaof, 1, CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING, 0, "1.0.0",
     "", "Replaces the append-only file with a shorter one, in the background.", NO_KEYS},
};

void aof_commands_register(void) { command_register("server", rows, COUNT_OF(rows)); }

/* Dispatch. The checks come in Redis's order, since that decides which error a client sees. */
#include "exec/dispatch.h"

#include "base/log.h"
#include "base/stats.h"
#include "exec/client.h"
#include "store/evict.h"

enum { WEB_WARNING_PERIOD_MS = 60 * 1000 };

static uint64_t commands_processed;

/* A web page can make a browser send lines of its choosing to a local port, in the body of an HTTP
 * request. The head comes first, and gives it away. */
static COLD void refuse_unknown(Call *call) {
    static int64_t warned_ms;
    if (!str_is(call->argv[0], "post") && !str_is(call->argv[0], "host:")) {
        call_unknown_error(call);
        return;
    }
    if (clock_now_ms() - warned_ms > WEB_WARNING_PERIOD_MS) {
        warned_ms = clock_now_ms();
        log_warning(
            "Closed a connection that spoke HTTP: a web page may be trying to send commands");
    }
    client_close(call->client);
}

static bool reject(Call *call, const char *error) {
    if (error) reply_error(call->reply, "%s", error);
    else call_arity_error(call);
    call->command->stats.rejected++;
    return true;
}

bool dispatch(Call *call) {
    Command *command = call->command;
    Client *client = call->client;
    client->last_command = command;
    if (UNLIKELY(!command)) {
        refuse_unknown(call);
        return true;
    }
    if (UNLIKELY(!command_accepts(command, call->argc))) return reject(call, NULL);
    if (UNLIKELY(!client_is_trusted(client)) && !(command->row.flags & CMD_NO_AUTH))
        return reject(call, "NOAUTH Authentication required.");
    if (command->row.flags & CMD_DENYOOM) {
        RoomResult room = evict_make_room();
        if (UNLIKELY(room == ROOM_UNFINISHED)) {
            client->needs_room = true;
            return false;
        }
        if (UNLIKELY(room == ROOM_IMPOSSIBLE))
            return reject(call, "OOM command not allowed when used memory > 'maxmemory'.");
    }

    uint64_t errors = reply_error_count();
    command->row.handler(call);
    if (UNLIKELY(call->again)) return false;
    if (UNLIKELY(reply_error_count() > errors)) command->stats.failed++;
    command->stats.calls++;
    client->commands_run++;
    commands_processed++;
    return true;
}

void dispatch_register(void) {
    static const Stat rows[] = {
        {"Stats", "total_commands_processed", .counter = &commands_processed},
    };
    stats_register(rows, COUNT_OF(rows));
}

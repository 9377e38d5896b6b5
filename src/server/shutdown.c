/* The requests to stop. */
#include "server/shutdown.h"

#include <signal.h>

#include "base/log.h"
#include "exec/client.h"
#include "server/daemon.h"

typedef enum { SAVE = 1, NOSAVE = 2, NOW = 4, FORCE = 8, ABORT = 16 } Option;

static Loop *event_loop;

static void shut_down(const char *cause) {
    log_warning("Received %s, shutting down", cause);
    loop_stop(event_loop);
}

static void on_signal(int number) { shut_down(number == SIGINT ? "SIGINT" : "SIGTERM"); }

bool shutdown_start(Loop *loop) {
    event_loop = loop;
    return daemon_watch_signals(loop, on_signal);
}

static bool parse_options(const Call *call, unsigned *options) {
    *options = 0;
    for (size_t i = 1; i < call->argc; i++) {
        Str word = call->argv[i];
        if (str_is(word, "save")) *options |= SAVE;
        else if (str_is(word, "nosave")) *options |= NOSAVE;
        else if (str_is(word, "now")) *options |= NOW;
        else if (str_is(word, "force")) *options |= FORCE;
        else if (str_is(word, "abort")) *options |= ABORT;
        else return false;
    }
    if (*options & ABORT) return *options == ABORT;
    return !(*options & SAVE && *options & NOSAVE);
}

/* SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]. A shutdown waits for nothing, so NOW changes
 * nothing and ABORT never finds one. Success has no reply: the connection closes. */
static void shutdown_command(Call *call) {
    static Parking until_exit;
    unsigned options;
    if (!parse_options(call, &options)) {
        call_syntax_error(call);
    } else if (options & ABORT) {
        reply_error(call->reply, "ERR No shutdown in progress.");
    } else if (options & SAVE && !(options & FORCE)) {
        log_warning("SHUTDOWN SAVE is refused, because Shrike cannot save its data. "
                    "SHUTDOWN NOSAVE stops it, and loses the data");
        reply_error(call->reply, "ERR Errors trying to SHUTDOWN. Check logs.");
    } else {
        client_park(call->client, &until_exit);
        shut_down("SHUTDOWN");
    }
}

static const CommandRow rows[] = {
    {"shutdown", shutdown_command, -1,
     CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_NO_MULTI | CMD_ALLOW_BUSY, 0, "1.0.0",
     "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     "Stops the server. Data cannot be saved, so SAVE is refused unless FORCE is given.", NO_KEYS},
};

void shutdown_register(void) { command_register("server", rows, COUNT_OF(rows)); }

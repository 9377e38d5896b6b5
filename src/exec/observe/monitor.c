/* Monitors hear of commands by way of exec/observe/timing.h, which reports every one while there is
 * a monitor. Like subscribers they are never paused, and their output limits bound them. */
#include "exec/observe/monitor.h"

#include <inttypes.h>

#include "base/words.h"
#include "exec/client.h"
#include "exec/observe/timing.h"
#include "exec/secrets.h"
#include "net/address.h"

enum { US_PER_SECOND = 1000 * 1000, PIECE_BYTES = 16 * KIB };

static Chain monitors;
static bool script_is_shown;

bool monitor_is_on(void) { return monitors.first != NULL; }

static void write_source(Buf *line, const Call *call) {
    if (call->reply->capture) {
        buf_append(line, call->reply->uncounted ? STR("module") : STR("lua"));
        return;
    }
    Address peer = address_of_peer(call->client->connection.fd);
    if (address_is_unix(&peer)) {
        buf_append(line, STR("unix:"));
        words_quote(line, str_from(peer.local.sun_path));
    } else {
        address_write(line, &peer);
    }
}

/* Empties the line. Returns whether anyone is left to hear the rest. */
static bool send_piece(Buf *line, const Call *call) {
    bool is_heard = false;
    CHAIN_EACH (Client, client, &monitors, monitoring) {
        bool is_amid_reply = client == call->client && call->atomic;
        if (is_amid_reply || client->halt & (HALT_CLOSING | HALT_CLOSED)) continue;
        output_write(&client->reply.output, buf_str(line));
        is_heard = true;
    }
    line->len = 0;
    return is_heard;
}

/* A line can be four times as long as its request, so it meets the monitors' limits in pieces. */
static bool write_argument(Buf *line, const Call *call, Str rest) {
    buf_append(line, STR(" \""));
    do {
        Str piece = str_head(rest, PIECE_BYTES);
        words_escape(line, piece);
        rest = str_skip(rest, piece.len);
        if (line->len >= PIECE_BYTES && !send_piece(line, call)) return false;
    } while (rest.len > 0);
    buf_append_char(line, '"');
    return true;
}

static void broadcast(const Call *call) {
    Buf line = {0};
    int64_t now_us = clock_wall_us();
    buf_printf(&line, "+%" PRId64 ".%06" PRId64 " [%d ", now_us / US_PER_SECOND,
               now_us % US_PER_SECOND, db_index(call->client->db));
    write_source(&line, call);
    buf_append_char(&line, ']');
    for (size_t i = 0; i < call->argc; i++)
        if (!write_argument(&line, call, secrets_screen(call->command, call->argv, call->argc, i)))
            break;
    buf_append(&line, STR("\r\n"));
    send_piece(&line, call);
    buf_free(&line);
}

void monitor_show(const Call *call) {
    unsigned flags = call->command->row.flags;
    if (!monitor_is_on()) return;
    if (!(flags & CMD_RUNS_SCRIPT)) {
        if (!(flags & (CMD_ADMIN | CMD_SKIP_MONITOR))) broadcast(call);
        return;
    }
    if (!script_is_shown) broadcast(call); /* it failed before its script could run */
    script_is_shown = false;
}

void monitor_show_script(const Call *call) {
    script_is_shown = UNLIKELY(monitor_is_on()) && !(call->client->mode & MODE_REPLAY);
    if (script_is_shown) broadcast(call);
}

/* MONITOR. A second one gets no answer. */
static void monitor(Call *call) {
    Client *client = call->client;
    if (call->atomic) {
        reply_error(call->reply, "ERR MONITOR isn't allowed for DENY BLOCKING client");
        return;
    }
    if (client->mode & MODE_MONITOR) return;
    reply_ok(call->reply);
    client->mode |= MODE_MONITOR;
    chain_append(&monitors, &client->monitoring);
    script_is_shown = false;
    timing_adjust();
}

static void dismiss(Client *client) {
    if (!(client->mode & MODE_MONITOR)) return;
    client->mode &= ~(unsigned)MODE_MONITOR;
    chain_remove(&monitors, &client->monitoring);
    timing_adjust();
}

static const CommandRow rows[] = {
    {"monitor", monitor, 1, CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE, 0, "1.0.0", "",
     "Has the connection sent a line for each command that the server runs.", NO_KEYS},
};

void monitor_register(void) {
    command_register("server", rows, COUNT_OF(rows));
    client_on_reset(dismiss);
}

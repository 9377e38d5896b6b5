/* Dispatch. The checks come in Redis's order, since that decides which error a client sees. */
#include "exec/dispatch.h"

#include "base/log.h"
#include "base/stats.h"
#include "exec/client.h"
#include "exec/transaction.h"
#include "store/evict.h"

enum { WEB_WARNING_PERIOD_MS = 60 * 1000 };

static uint64_t commands_processed;
static Client *current_client;
static Chain sequels;

Client *dispatch_current_client(void) { return current_client; }

void dispatch_add_sequel(Sequel *sequel) {
    if (!chain_is_linked(&sequel->link)) chain_append(&sequels, &sequel->link);
}

void dispatch_run_sequels(void) {
    while (UNLIKELY(sequels.first)) {
        Sequel *sequel = CONTAINER_OF(sequels.first, Sequel, link);
        chain_remove(&sequels, &sequel->link);
        sequel->run();
    }
}

/* ---- Refusals ---- */

/* A web page can make a browser send lines of its choosing to a local port, in the body of an HTTP
 * request. The head comes first, and gives it away. */
static COLD void refuse_unknown(Call *call) {
    static int64_t warned_ms;
    if (!str_is(call->argv[0], "post") && !str_is(call->argv[0], "host:")) {
        call_unknown_error(call);
        if (call->client->mode & MODE_MULTI) transaction_spoil(call->client);
        return;
    }
    if (clock_now_ms() - warned_ms > WEB_WARNING_PERIOD_MS) {
        warned_ms = clock_now_ms();
        log_warning(
            "Closed a connection that spoke HTTP: a web page may be trying to send commands");
    }
    client_close(call->client);
}

/* The format may take the command's name. A refusal dooms a transaction, and EXEC's own ends it. */
static COLD void refuse(Call *call, const char *format) {
    Buf text = {0};
    buf_printf(&text, format, call->command->row.name);
    const char *error = buf_cstr(&text);
    if (call->command->row.flags & CMD_RUNS_QUEUE) {
        reply_error(call->reply, "EXECABORT Transaction discarded because of: %s",
                    strncmp(error, "ERR ", 4) == 0 ? error + 4 : error);
        transaction_discard(call->client);
    } else {
        reply_error(call->reply, "%s", error);
        if (call->client->mode & MODE_MULTI) transaction_spoil(call->client);
    }
    call->command->stats.rejected++;
    buf_free(&text);
}

/* ---- Checks ---- */

typedef enum { VERDICT_RUN, VERDICT_ANSWERED, VERDICT_LATER } Verdict;

static Verdict refused(Call *call, const char *format) {
    refuse(call, format);
    return VERDICT_ANSWERED;
}

static Verdict check_room(Call *call) {
    RoomResult room = evict_make_room();
    if (LIKELY(room == ROOM_MADE)) return VERDICT_RUN;
    if (room == ROOM_IMPOSSIBLE)
        return refused(call, "OOM command not allowed when used memory > 'maxmemory'.");
    call->client->needs_room = true;
    return VERDICT_LATER;
}

/* For a client that has not authenticated, or is in one of the modes. */
static NOINLINE Verdict check_special(Call *call) {
    Client *client = call->client;
    unsigned flags = call->command->row.flags;
    bool in_multi = client->mode & MODE_MULTI, queues = in_multi && !(flags & CMD_UNQUEUED);
    if (!client_is_trusted(client) && !(flags & CMD_NO_AUTH))
        return refused(call, "NOAUTH Authentication required.");
    if (in_multi && flags & CMD_NO_MULTI)
        return refused(call, "ERR Command not allowed inside a transaction");

    unsigned queued_flags = flags & CMD_RUNS_QUEUE ? transaction_state(client).command_flags : 0;
    Verdict verdict = (flags | queued_flags) & CMD_DENYOOM ? check_room(call) : VERDICT_RUN;
    if (verdict != VERDICT_RUN) return verdict;

    if (client->mode & MODE_SUBSCRIBED && !client->reply.resp3 && !(flags & CMD_FOR_SUBSCRIBERS))
        return refused(call,
                       "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / "
                       "QUIT / RESET are allowed in this context");
    if (!queues) return VERDICT_RUN;
    transaction_queue(call);
    return VERDICT_ANSWERED;
}

ALWAYS_INLINE Verdict check(Call *call) {
    const Client *client = call->client;
    if (UNLIKELY(!call->command)) {
        refuse_unknown(call);
        return VERDICT_ANSWERED;
    }
    if (UNLIKELY(!command_accepts(call->command, call->argc)))
        return refused(call, CALL_ARITY_ERROR);
    if (UNLIKELY(client->mode | !client->authenticated)) return check_special(call);
    return call->command->row.flags & CMD_DENYOOM ? check_room(call) : VERDICT_RUN;
}

/* ---- Running ---- */

void dispatch_nested(Call *call) {
    Command *command = call->command;
    uint64_t errors = reply_error_count();
    command->row.handler(call);
    if (UNLIKELY(call->again)) return;
    if (UNLIKELY(reply_error_count() > errors) && !(command->row.flags & CMD_RUNS_QUEUE))
        command->stats.failed++;
    command->stats.calls++;
    call->client->commands_run++;
    commands_processed++;
}

void dispatch_again(Call *call) {
    current_client = call->client;
    call->command->row.handler(call);
    current_client = NULL;
}

bool dispatch(Call *call) {
    call->client->last_command = call->command;
    current_client = call->client;
    Verdict verdict = check(call);
    if (LIKELY(verdict == VERDICT_RUN)) dispatch_nested(call);
    current_client = NULL;
    dispatch_run_sequels();
    return verdict != VERDICT_LATER && !call->again;
}

void dispatch_register(void) {
    static const Stat rows[] = {
        {"Stats", "total_commands_processed", .counter = &commands_processed},
    };
    stats_register(rows, COUNT_OF(rows));
}

/* The checks come in Redis's order, since that decides which error a client sees. */
#include "exec/checks.h"

#include "base/log.h"
#include "base/throttle.h"
#include "exec/acl/acl.h"
#include "exec/demand.h"
#include "exec/observe/monitor.h"
#include "exec/pause.h"
#include "exec/routing.h"
#include "exec/traffic.h"
#include "exec/transaction.h"
#include "store/durable.h"
#include "store/evict.h"

enum { WEB_WARNING_PERIOD_MS = 60 * 1000 };

static unsigned conditions;
static const char *busy_refusal;
static bool (*detainer)(const Call *call);
static bool script_lacks_room;

unsigned checks_conditions(void) { return conditions; }

void checks_set_condition(Condition condition, bool holds) {
    conditions = holds ? conditions | condition : conditions & ~(unsigned)condition;
}

void checks_set_busy(const char *refusal) {
    busy_refusal = refusal;
    checks_set_condition(CONDITION_BUSY, refusal != NULL);
}

const char *checks_busy_refusal(void) { return busy_refusal; }

void checks_set_detainer(bool (*detains)(const Call *call)) {
    detainer = detains;
    checks_set_condition(CONDITION_DETAINING, detains != NULL);
}

/* ---- Refusals ---- */

/* A web page can make a browser send lines of its choosing to a local port, in the body of an HTTP
 * request. The head comes first, and gives it away. */
static COLD void refuse_unknown(Call *call) {
    static Throttle warnings;
    if (!str_is(call->argv[0], "post") && !str_is(call->argv[0], "host:")) {
        call_unknown_error(call);
        if (call->client->mode & MODE_MULTI) transaction_spoil(call->client);
        return;
    }
    if (throttle_allows(&warnings, clock_steady_ms(), WEB_WARNING_PERIOD_MS))
        log_warning(
            "Closed a connection that spoke HTTP: a web page may be trying to send commands");
    client_close(call->client);
}

/* A refusal dooms a transaction, and EXEC's own ends it. */
static COLD PRINTF_LIKE(2) Verdict refuse(Call *call, const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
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
    return VERDICT_ANSWERED;
}

static COLD Verdict refuse_access(Call *call, Buf *error) {
    refuse(call, "%s", buf_cstr(error));
    buf_free(error);
    return VERDICT_ANSWERED;
}

/* EXEC gives a redirection as it is, so that the client can follow it. */
static Verdict redirect(Call *call, Buf *error) {
    reply_error(call->reply, "%s", buf_cstr(error));
    buf_free(error);
    if (call->command->row.flags & CMD_RUNS_QUEUE) transaction_discard(call->client);
    else if (call->client->mode & MODE_MULTI) transaction_spoil(call->client);
    call->command->stats.rejected++;
    return VERDICT_ANSWERED;
}

/* ---- Checks ---- */

ALWAYS_INLINE Verdict check_room(Call *call, size_t queued_bytes) {
    RoomResult room = evict_make_room();
    if (LIKELY(room == ROOM_MADE))
        return LIKELY(demand_is_met(call, queued_bytes)) ? VERDICT_RUN
                                                         : refuse(call, DEMAND_OOM_ERROR);
    if (room == ROOM_IMPOSSIBLE) return refuse(call, CHECKS_OOM_ERROR);
    call->client->needs_room = true;
    return VERDICT_LATER;
}

static Verdict check_disk(Call *call, size_t queued_bytes) {
    WriteVerdict verdict = durable_check_write(queued_bytes + demand_request_bytes(call));
    if (LIKELY(verdict == WRITE_GOES)) return VERDICT_RUN;
    if (verdict == WRITE_REFUSED) return refuse(call, "%s", durable_refusal());
    traffic_stall(call->client);
    return VERDICT_LATER;
}

/* `flags` are those of all the commands that the call would run. */
ALWAYS_INLINE Verdict check_resources(Call *call, unsigned flags, size_t queued_bytes) {
    if (!(flags & (CMD_WRITE | CMD_DENYOOM))) return VERDICT_RUN;
    Verdict verdict = flags & CMD_DENYOOM ? check_room(call, queued_bytes) : VERDICT_RUN;
    return verdict == VERDICT_RUN && flags & CMD_WRITE && durable_checks_writes()
               ? check_disk(call, queued_bytes)
               : verdict;
}

static bool is_ready_for_script(Call *call, size_t queued_bytes) {
    RoomResult room = evict_make_room();
    size_t bytes = queued_bytes + demand_request_bytes(call);
    script_lacks_room = room == ROOM_IMPOSSIBLE || !demand_allows(call, bytes);
    if (UNLIKELY(room == ROOM_UNFINISHED)) call->client->needs_room = true;
    else if (durable_checks_writes() && durable_check_write(bytes) == WRITE_WAITS)
        traffic_stall(call->client);
    else return true;
    return false;
}

/* In a transaction, EXEC has done it. */
bool checks_prepare_script(Call *call) {
    call->again =
        !call->atomic && (pause_detains(call->client, CMD_WRITE) || !is_ready_for_script(call, 0));
    return !call->again;
}

bool checks_script_lacks_room(void) { return script_lacks_room; }

void checks_set_script_lacks_room(bool lacks) { script_lacks_room = lacks; }

/* Whether a script writes is for its handler to say, and whether EXEC does, for its queue. */
static bool waits_for_pause(const Call *call, unsigned queued_flags) {
    unsigned flags = call->command->row.flags;
    bool is_carrier = flags & (CMD_RUNS_SCRIPT | CMD_RUNS_QUEUE);
    return pause_detains(call->client, is_carrier ? queued_flags : flags);
}

/* For a client that has not authenticated or is in one of the modes, or under some condition. */
static NOINLINE Verdict check_special(Call *call) {
    Client *client = call->client;
    unsigned flags = call->command->row.flags;
    bool in_multi = client->mode & MODE_MULTI, queues = in_multi && !(flags & CMD_UNQUEUED);
    if (!client_is_trusted(client) && !(flags & CMD_NO_AUTH))
        return refuse(call, "NOAUTH Authentication required.");
    if (in_multi && flags & CMD_NO_MULTI)
        return refuse(call, "ERR Command not allowed inside a transaction");
    Buf denial = {0};
    if (!acl_permits(call, ROUTE_DIRECT, &denial)) return refuse_access(call, &denial);
    if (conditions & CONDITION_CLUSTER && !routing_admits(call, &denial))
        return redirect(call, &denial);

    TransactionState queue =
        flags & CMD_RUNS_QUEUE ? transaction_state(client) : (TransactionState){0};
    if (!(conditions & (CONDITION_LOADING | CONDITION_BUSY))) {
        Verdict verdict = check_resources(call, flags | queue.command_flags, queue.queued_bytes);
        if (verdict != VERDICT_RUN) return verdict;
        if (queue.command_flags & CMD_RUNS_SCRIPT && !is_ready_for_script(call, queue.queued_bytes))
            return VERDICT_LATER;
    }

    if (conditions & CONDITION_READ_ONLY && (flags | queue.command_flags) & CMD_WRITE)
        return refuse(call, CHECKS_READ_ONLY_ERROR);
    if (client->mode & MODE_SUBSCRIBED && !client->reply.resp3 && !(flags & CMD_FOR_SUBSCRIBERS))
        return refuse(call,
                      "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / "
                      "QUIT / RESET are allowed in this context",
                      call->command->row.name);
    if (conditions & CONDITION_STALE && (~flags | queue.lacked_flags) & CMD_STALE)
        return refuse(call, CHECKS_STALE_ERROR);
    if (conditions & CONDITION_LOADING && !(flags & CMD_LOADING))
        return refuse(call, "LOADING Redis is loading the dataset in memory");
    if (busy_refusal && !(flags & CMD_ALLOW_BUSY)) return refuse(call, "%s", busy_refusal);
    if (client->mode & (MODE_MONITOR | MODE_REPLICA) && monitor_forbids(flags))
        return refuse(call, "ERR Replica can't interact with the keyspace");
    if (conditions & CONDITION_PAUSED && waits_for_pause(call, queue.command_flags))
        return VERDICT_LATER;
    if (conditions & CONDITION_DETAINING && !queues && detainer(call)) {
        traffic_stall(client);
        return VERDICT_LATER;
    }
    if (!queues) return VERDICT_RUN;
    transaction_queue(call);
    return VERDICT_ANSWERED;
}

ALWAYS_INLINE Verdict check(Call *call, bool is_special) {
    if (UNLIKELY(!call->command)) {
        refuse_unknown(call);
        return VERDICT_ANSWERED;
    }
    if (UNLIKELY(!command_accepts(call->command, call->argc)))
        return refuse(call, CALL_ARITY_ERROR, call->command->row.name);
    return is_special ? check_special(call) : check_resources(call, call->command->row.flags, 0);
}

Verdict checks_apply_usual(Call *call) { return check(call, false); }

Verdict checks_apply_all(Call *call) { return check(call, true); }

/* The commands of the append-only file. */
#include "server/aof_commands.h"

#include "base/mem.h"
#include "exec/blocking.h"
#include "exec/client.h"
#include "persist/aof.h"
#include "persist/aof_journal.h"

#define NO_LOG_ERROR "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."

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

/* ---- WAITAOF ---- */

typedef struct {
    Parking parking;
    Client *client;
    bool wants_local, wants_replicas;
    TimerId timer;
    Link link;
} Waiter;

static Loop *event_loop;
static Chain waiters;

static void reply_counts(Reply *reply, const Client *client) {
    reply_array(reply, 2);
    reply_integer(reply, journal_has_synced(client->wrote_at));
    reply_integer(reply, 0);
}

static bool is_satisfied(const Waiter *waiter) {
    return !waiter->wants_replicas &&
           (!waiter->wants_local || journal_has_synced(waiter->client->wrote_at));
}

static void waiter_free(Parking *parking) {
    Waiter *waiter = CONTAINER_OF(parking, Waiter, parking);
    chain_remove(&waiters, &waiter->link);
    if (waiter->timer) loop_delete_timer(event_loop, waiter->timer);
    mem_free(waiter);
}

/* With the counts, if `error` is NULL. */
static void end_wait(Parking *parking, const char *error) {
    Client *client = CONTAINER_OF(parking, Waiter, parking)->client;
    client_resume(client);
    waiter_free(parking);
    if (error) reply_error(client_reply(client), "%s", error);
    else reply_counts(client_reply(client), client);
}

static int64_t on_timeout(UNUSED Loop *loop, void *parking) {
    clock_advance();
    end_wait(parking, NULL);
    return TIMER_DONE;
}

static void review_waiters(void) {
    CHAIN_EACH (Waiter, waiter, &waiters, link) {
        if (waiter->wants_local && !aof_is_wanted()) end_wait(&waiter->parking, NO_LOG_ERROR);
        else if (is_satisfied(waiter)) end_wait(&waiter->parking, NULL);
        else journal_want_sync(waiter->client->wrote_at); /* the file may be a new one */
    }
}

static void begin_wait(Waiter wish, int64_t timeout_ms) {
    Waiter *waiter = mem_alloc(sizeof *waiter);
    *waiter = wish;
    waiter->parking =
        (Parking){.cancel = waiter_free, .interrupt = end_wait, .waits_for_others = true};
    if (timeout_ms)
        waiter->timer = loop_add_timer(event_loop, timeout_ms, on_timeout, &waiter->parking, NULL);
    chain_append(&waiters, &waiter->link);
    client_park(waiter->client, &waiter->parking);
    journal_want_sync(waiter->client->wrote_at);
}

static bool parse_local_count(Call *call, int64_t *count) {
    return call_parse_integer(call, call->argv[1], count) &&
           ((*count >= 0 && *count <= 1) ||
            call_refuse(call, "ERR value is out of range, value must between 0 and 1"));
}

/* WAITAOF numlocal numreplicas timeout */
static void waitaof(Call *call) {
    int64_t local, timeout_ms;
    uint64_t replicas;
    if (!parse_local_count(call, &local) ||
        !call_parse_count(call, call->argv[2], &replicas, CALL_COUNT_ERROR) ||
        !blocking_parse_milliseconds(call, call->argv[3], &timeout_ms))
        return;
    Waiter wish = {.client = call->client, .wants_local = local, .wants_replicas = replicas > 0};
    if (local && !aof_is_wanted()) reply_error(call->reply, NO_LOG_ERROR);
    else if (call->atomic || is_satisfied(&wish)) reply_counts(call->reply, call->client);
    else begin_wait(wish, timeout_ms);
}

static const CommandRow server_rows[] = {
    {"bgrewriteaof", bgrewriteaof, 1, CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING, 0, "1.0.0",
     "", "Replaces the append-only file with a shorter one, in the background.", NO_KEYS},
};

static const CommandRow generic_rows[] = {
    {"waitaof", waitaof, 4, CMD_BLOCKING, ACL_CONNECTION, "7.2.0",
     "numlocal:int numreplicas:int timeout:int",
     "Waits until this connection's writes are synced to the disk.", NO_KEYS,
     .tips = "request_policy:all_shards response_policy:agg_min"},
};

void aof_commands_register(void) {
    command_register("server", server_rows, COUNT_OF(server_rows));
    command_register("generic", generic_rows, COUNT_OF(generic_rows));
}

void aof_commands_start(Loop *loop) {
    static JournalWatcher watcher = {.changed = review_waiters};
    event_loop = loop;
    journal_watch(&watcher);
}

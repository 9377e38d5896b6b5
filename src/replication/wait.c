/* Both commands wait for copies of all that their client has written. WAIT counts the replicas that
 * have applied it. WAITAOF counts the logs that have synced it, here and on replicas. */
#include "replication/wait.h"

#include "base/mem.h"
#include "exec/blocking.h"
#include "exec/pause.h"
#include "persist/aof/aof.h"
#include "persist/aof/journal.h"
#include "replication/history.h"
#include "replication/replicas.h"
#include "replication/replication.h"

#define NO_LOG_ERROR "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."

typedef struct {
    Parking parking;
    Client *client;
    bool is_for_logs, wants_local;
    int64_t wanted_replicas;
    int64_t offset; /* in the history */
    TimerId timer;
    Link link;
} Waiter;

static Loop *event_loop;
static Chain waiters;

static int64_t count_replicas(const Waiter *waiter) {
    int64_t count = 0;
    CHAIN_EACH (Replica, replica, replicas_list(), listed) {
        int64_t reached = waiter->is_for_logs ? replica->synced_offset : replica->applied_offset;
        count += replicas_is_following(replica) && reached >= waiter->offset;
    }
    return count;
}

static bool lacks_replicas(const Waiter *waiter) {
    return count_replicas(waiter) < waiter->wanted_replicas;
}

static bool lacks_local(const Waiter *waiter) {
    return waiter->wants_local && !journal_has_synced(waiter->client->wrote_at);
}

static void reply_counts(Reply *reply, const Waiter *waiter) {
    if (waiter->is_for_logs) {
        reply_array(reply, 2);
        reply_integer(reply, journal_has_synced(waiter->client->wrote_at));
    }
    reply_integer(reply, count_replicas(waiter));
}

/* ---- Waiting ---- */

static void waiter_free(Parking *parking) {
    Waiter *waiter = CONTAINER_OF(parking, Waiter, parking);
    chain_remove(&waiters, &waiter->link);
    if (waiter->timer) loop_delete_timer(event_loop, waiter->timer);
    mem_free(waiter);
}

/* With the counts, if `error` is NULL. The reply comes last, since it may close the client. */
static void end_wait(Parking *parking, const char *error) {
    Waiter ended = *CONTAINER_OF(parking, Waiter, parking);
    client_resume(ended.client);
    waiter_free(parking);
    if (error) reply_error(client_reply(ended.client), "%s", error);
    else reply_counts(client_reply(ended.client), &ended);
}

static int64_t on_timeout(UNUSED Loop *loop, void *parking) {
    clock_advance();
    end_wait(parking, NULL);
    return TIMER_DONE;
}

static void review_waiters(void) {
    CHAIN_EACH (Waiter, waiter, &waiters, link) {
        if (waiter->wants_local && !aof_is_wanted()) end_wait(&waiter->parking, NO_LOG_ERROR);
        else if (lacks_local(waiter)) journal_want_sync(waiter->client->wrote_at); /* a new file? */
        else if (!lacks_replicas(waiter)) end_wait(&waiter->parking, NULL);
    }
}

static void answer_or_wait(Call *call, Waiter wish, int64_t timeout_ms) {
    wish.client = call->client;
    wish.offset = history_offset_covering(call->client->wrote_at);
    if (call->atomic || !(lacks_local(&wish) || lacks_replicas(&wish))) {
        reply_counts(call->reply, &wish);
        return;
    }
    Waiter *waiter = mem_alloc(sizeof *waiter);
    *waiter = wish;
    waiter->parking =
        (Parking){.cancel = waiter_free, .interrupt = end_wait, .waits_for_others = true};
    if (timeout_ms)
        waiter->timer = loop_add_timer(event_loop, timeout_ms, on_timeout, &waiter->parking, NULL);
    chain_append(&waiters, &waiter->link);
    client_park(call->client, &waiter->parking);
    /* The question would move the offset, which a replica that is to take over has to match. */
    if (lacks_replicas(&wish) && !pause_holds(CMD_WRITE)) replicas_ask_for_offsets();
    if (lacks_local(&wish)) journal_want_sync(call->client->wrote_at);
}

/* ---- Commands ---- */

/* WAIT numreplicas timeout */
static void wait_command(Call *call) {
    Waiter wish = {0};
    int64_t timeout_ms;
    if (replication_is_replica())
        reply_error(call->reply,
                    "ERR WAIT cannot be used with replica instances. Please also note that since "
                    "Redis 4.0 if a replica is configured to be writable (which is not the "
                    "default) writes to replicas are just local and are not propagated.");
    else if (call_parse_integer(call, call->argv[1], &wish.wanted_replicas) &&
             blocking_parse_milliseconds(call, call->argv[2], &timeout_ms))
        answer_or_wait(call, wish, timeout_ms);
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
    Waiter wish = {.is_for_logs = true, .wants_local = local, .wanted_replicas = (int64_t)replicas};
    if (replication_is_replica())
        reply_error(call->reply, "ERR WAITAOF cannot be used with replica instances. Please also "
                                 "note that writes to replicas are just local and are not "
                                 "propagated.");
    else if (local && !aof_is_wanted()) reply_error(call->reply, NO_LOG_ERROR);
    else answer_or_wait(call, wish, timeout_ms);
}

#define WAIT_TIPS "request_policy:all_shards response_policy:agg_min"

static const CommandRow rows[] = {
    {"wait", wait_command, 3, CMD_BLOCKING, ACL_CONNECTION, "3.0.0", "numreplicas:int timeout:int",
     "Waits until so many replicas have applied this connection's writes.", NO_KEYS,
     .tips = WAIT_TIPS},
    {"waitaof", waitaof, 4, CMD_BLOCKING, ACL_CONNECTION, "7.2.0",
     "numlocal:int numreplicas:int timeout:int",
     "Waits until this connection's writes are synced to the disk, here or on so many replicas.",
     NO_KEYS, .tips = WAIT_TIPS},
};

void wait_register(void) { command_register("generic", rows, COUNT_OF(rows)); }

void wait_start(Loop *loop) {
    static JournalWatcher watcher = {.changed = review_waiters};
    event_loop = loop;
    journal_watch(&watcher);
    replicas_on_change(review_waiters);
}

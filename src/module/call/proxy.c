/* The replay's own client will not do: the log's has no turns, and a primary's goes with its link,
 * though the command already counts as applied.
 *
 * The loop stands still while the log is replayed, so there the wait lends out the lock and keeps
 * the time by itself. A module that counts on its timers would wait for ever, so there is a limit.
 */
#include "module/call/proxy.h"

#include "base/log.h"
#include "base/mem.h"
#include "exec/client.h"
#include "exec/crowding.h"
#include "exec/replay.h"
#include "module/events/agenda.h"
#include "module/events/lock.h"
#include "replication/drift.h"

enum { PATIENCE_S = 30 };

struct Proxy {
    Client client;
    int64_t timeout_ms;
};

static Proxy *holder;

/* Returns false at the deadline. */
static bool await_end(int64_t limit_ms) {
    int64_t due_us = clock_monotonic_us() + limit_ms * 1000;
    for (int64_t left_us; (left_us = due_us - clock_monotonic_us()) > 0;) {
        module_lock_await_mail((int)((left_us + 999) / 1000));
        agenda_run();
        if (!holder) return true;
    }
    return false;
}

/* A module that has itself asked for the load is in the middle of a call, and keeps the lock. */
static void await(void) {
    static bool has_given_up;
    Proxy *proxy = holder;
    bool may_wait = !has_given_up && !context_current();
    bool times_out = proxy->timeout_ms != 0 && proxy->timeout_ms <= PATIENCE_S * 1000;
    if (may_wait && await_end(times_out ? proxy->timeout_ms : PATIENCE_S * 1000)) return;
    if (times_out) {
        proxy->client.parking->interrupt(proxy->client.parking, NULL);
        return;
    }
    if (may_wait)
        log_warning("The log's command %s is still blocked after %d s. The load goes on, and waits "
                    "for no other",
                    proxy->client.last_command->row.name, PATIENCE_S);
    has_given_up |= may_wait;
    proxy_end(proxy);
}

/* It is halted, so it is given no turn. */
Proxy *proxy_begin(const Call *call, Wait wait) {
    Proxy *proxy = mem_alloc(sizeof *proxy);
    *proxy = (Proxy){.client = {.reply.output.broken = true,
                                .connection.fd = -1,
                                .db = call->db,
                                .halt = HALT_YIELDED,
                                .mode = call->client->mode & (MODE_REPLAY | MODE_PRIMARY),
                                .authenticated = true,
                                .last_command = call->command,
                                .id = call->client->id},
                     .timeout_ms = wait.timeout_ms};
    crowding_exempt(&proxy->client, true);
    Call own = client_call(&proxy->client, call->command, call->argv, call->argc, call->hashes);
    if (!blocking_wait(&own, wait)) panic("a proxy cannot wait");
    replay_hold(await);
    return holder = proxy;
}

Client *proxy_client(Proxy *proxy) { return &proxy->client; }

void proxy_end(Proxy *proxy) {
    if (proxy != holder) return;
    holder = NULL;
    replay_hold(NULL);
    drift_excuse_all(false);
}

void proxy_free(Proxy *proxy) {
    crowding_forget(&proxy->client);
    mem_free(proxy);
}

/* A transaction is a buffer of saved requests, which EXEC runs in one go. */
#include "exec/transaction.h"

#include "base/mem.h"
#include "event/cron.h"
#include "exec/acl/acl.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/saved.h"
#include "exec/watch.h"

enum { SPARE_MAX_BYTES = 4 * MIB, SPARE_LIFE_MS = 1000 };

typedef struct Transaction {
    Buf queue;
    size_t count;
    unsigned command_flags, lacked_flags;
    bool is_spoiled;
    Watchlist watched;
} Transaction;

/* Most transactions arrive whole and are over at once, so one spare saves nearly every allocation.
 */
static Transaction *spare;

static Transaction *transaction_of(Client *client) {
    if (!client->transaction) {
        client->transaction = spare ? spare : mem_zalloc(sizeof(Transaction));
        spare = NULL;
    }
    return client->transaction;
}

static void destroy(Transaction *transaction) {
    buf_free(&transaction->queue);
    mem_free(transaction);
}

static JobResult drop_spare(UNUSED Slice slice) {
    if (spare) destroy(spare);
    spare = NULL;
    return JOB_DONE;
}

void transaction_discard(Client *client) {
    Transaction *transaction = client->transaction;
    if (!transaction) return;
    client->transaction = NULL;
    client->mode &= ~(unsigned)MODE_MULTI;
    client_set_share(client, SHARE_COMMANDS, 0);
    client_set_share(client, SHARE_WATCHED_KEYS, 0);
    watch_clear(&transaction->watched);
    if (spare || transaction->queue.capacity > SPARE_MAX_BYTES) {
        destroy(transaction);
    } else {
        transaction->queue.len = 0;
        *transaction = (Transaction){.queue = transaction->queue};
        spare = transaction;
    }
}

void transaction_queue(Call *call) {
    Client *client = call->client;
    Transaction *transaction = client->transaction;
    reply_status(call->reply, "QUEUED");
    if (transaction->is_spoiled) return;
    saved_append(&transaction->queue, call, NULL);
    transaction->count++;
    transaction->command_flags |= call->command->row.flags;
    transaction->lacked_flags |= ~call->command->row.flags;
    client_set_share(client, SHARE_COMMANDS, transaction->queue.len);
}

void transaction_spoil(Client *client) { client->transaction->is_spoiled = true; }

TransactionState transaction_state(const Client *client) {
    const Transaction *transaction = client->transaction;
    if (!transaction) return (TransactionState){.queued = -1};
    return (TransactionState){client->mode & MODE_MULTI ? (int64_t)transaction->count : -1,
                              transaction->queue.len,
                              transaction->watched.count,
                              transaction->watched.is_dirty,
                              transaction->command_flags,
                              transaction->lacked_flags};
}

const Buf *transaction_requests(const Client *client) {
    return client->transaction ? &client->transaction->queue : NULL;
}

/* MULTI */
static void multi(Call *call) {
    if (call->client->mode & MODE_MULTI) {
        reply_error(call->reply, "ERR MULTI calls can not be nested");
        return;
    }
    transaction_of(call->client);
    call->client->mode |= MODE_MULTI;
    reply_ok(call->reply);
}

static bool check_in_multi(Call *call, const char *name) {
    if (call->client->mode & MODE_MULTI) return true;
    reply_error(call->reply, "ERR %s without MULTI", name);
    return false;
}

/* EXEC */
static void exec(Call *call) {
    if (!check_in_multi(call, "EXEC")) return;
    Client *client = call->client;
    Transaction *transaction = client->transaction;
    if (transaction->is_spoiled) {
        reply_error(call->reply, "EXECABORT Transaction discarded because of previous errors.");
    } else if (watch_check_dirty(&transaction->watched)) {
        reply_null_array(call->reply);
    } else {
        watch_clear(&transaction->watched);
        call_own_effects(call); /* which are those of the queued commands */
        reply_array(call->reply, transaction->count);
        for (size_t offset = 0; offset < transaction->queue.len;) {
            Call queued = saved_take(&transaction->queue, &offset, client);
            queued.atomic = true;
            queued.reply = call->reply;
            if (acl_check(&queued, ROUTE_EXEC)) dispatch_nested(&queued);
        }
    }
    transaction_discard(client);
}

/* DISCARD */
static void discard(Call *call) {
    if (!check_in_multi(call, "DISCARD")) return;
    transaction_discard(call->client);
    reply_ok(call->reply);
}

/* WATCH key ... */
static void watch(Call *call) {
    if (call->client->mode & MODE_MULTI) {
        reply_error(call->reply, "ERR WATCH inside MULTI is not allowed");
        return;
    }
    Watchlist *watched = &transaction_of(call->client)->watched;
    for (size_t i = 1; i < call->argc; i++) {
        watch_add(watched, call->db, call_key(call, i));
        client_set_share(call->client, SHARE_WATCHED_KEYS, watched->bytes);
        if (!limits_check_total(call->client)) return;
    }
    reply_ok(call->reply);
}

/* UNWATCH. Inside a transaction, EXEC has done it already. */
static void unwatch(Call *call) {
    if (!(call->client->mode & MODE_MULTI)) transaction_discard(call->client);
    reply_ok(call->reply);
}

enum {
    ANY_TIME = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE,
    QUICK = ANY_TIME | CMD_FAST | CMD_ALLOW_BUSY,
};

static const CommandRow rows[] = {
    {"multi", multi, 1, QUICK | CMD_UNQUEUED, ACL_TRANSACTION, "1.2.0", "",
     "Begins to queue commands for EXEC.", NO_KEYS},
    {"exec", exec, 1, ANY_TIME | CMD_SKIP_SLOWLOG | CMD_UNQUEUED | CMD_RUNS_QUEUE | CMD_MAY_WRITE,
     ACL_TRANSACTION, "1.2.0", "",
     "Runs the queued commands as one, unless a watched key has changed.", NO_KEYS},
    {"discard", discard, 1, QUICK | CMD_UNQUEUED, ACL_TRANSACTION, "2.0.0", "",
     "Drops the queued commands and the watches.", NO_KEYS},
    {"watch", watch, -2, QUICK | CMD_UNQUEUED, ACL_TRANSACTION, "2.2.0", "key ...",
     "Makes the next EXEC do nothing if one of the keys changes first.",
     KEYS(KEY_RANGE(1, -1, 1, KEY_RO))},
    {"unwatch", unwatch, 1, QUICK, ACL_TRANSACTION, "2.2.0", "", "Drops the watches.", NO_KEYS},
};

void transaction_register(void) {
    static CronJob job = {.run = drop_spare, .period_ms = SPARE_LIFE_MS};
    cron_register(&job);
    command_register("transactions", rows, COUNT_OF(rows));
    client_on_reset(transaction_discard);
    watch_register();
}

/* Commands on whole databases. */
#include "base/mem.h"
#include "base/number.h"
#include "commands/families.h"
#include "exec/client.h"
#include "store/flush.h"

/* DBSIZE */
static void dbsize(Call *call) { reply_integer(call->reply, (int64_t)db_size(call->db)); }

/* RANDOMKEY */
static void randomkey(Call *call) {
    const Record *record = db_random(call->db, call_slice(call));
    if (record) reply_bulk(call->reply, record_key(record));
    else if (db_size(call->db) == 0) reply_null(call->reply);
    else call->again = true;
}

static bool parse_index(Call *call, Str text, const char *which) {
    int64_t index;
    if (number_parse(text, &index) && index >= INT32_MIN && index <= INT32_MAX) return true;
    reply_error(call->reply, "ERR invalid %s DB index", which);
    return false;
}

/* SWAPDB index1 index2 */
static void swapdb(Call *call) {
    Db *a, *b;
    if (!parse_index(call, call->argv[1], "first") || !parse_index(call, call->argv[2], "second") ||
        !call_parse_db(call, call->argv[1], &a) || !call_parse_db(call, call->argv[2], &b))
        return;
    db_swap(a, b);
    reply_ok(call->reply);
}

/* A flush without ASYNC answers once the memory is free, and meanwhile holds up nobody else. */
typedef struct {
    Client *client;
    Parking parking;
    FlushWaiter waiter;
} Flusher;

static void flusher_done(FlushWaiter *waiter) {
    Flusher *flusher = CONTAINER_OF(waiter, Flusher, waiter);
    client_resume(flusher->client);
    reply_ok(&flusher->client->reply);
    mem_free(flusher);
}

static void flusher_cancel(Parking *parking) {
    Flusher *flusher = CONTAINER_OF(parking, Flusher, parking);
    flush_cancel_wait(&flusher->waiter);
    mem_free(flusher);
}

static void flush(Call *call, int first, int end) {
    bool async = call->argc == 2 && str_is(call->argv[1], "async");
    if (call->argc > 2 || (call->argc == 2 && !async && !str_is(call->argv[1], "sync"))) {
        call_syntax_error(call);
        return;
    }
    for (int i = first; i < end; i++) flush_db(db_at(i));
    if (async || flush_collect(slice_begin()) || call->atomic) {
        reply_ok(call->reply);
        return;
    }
    Flusher *flusher = mem_alloc(sizeof *flusher);
    *flusher = (Flusher){call->client, {.cancel = flusher_cancel}, {.done = flusher_done}};
    flush_wait(&flusher->waiter);
    client_park(call->client, &flusher->parking);
}

/* FLUSHDB [ASYNC | SYNC] */
static void flushdb(Call *call) { flush(call, db_index(call->db), db_index(call->db) + 1); }

/* FLUSHALL [ASYNC | SYNC] */
static void flushall(Call *call) { flush(call, 0, db_count()); }

#define FLUSH_TIPS "request_policy:all_shards response_policy:all_succeeded"

static const CommandRow server_rows[] = {
    {"dbsize", dbsize, 1, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "1.0.0", "",
     "Counts the keys of the selected database.", NO_KEYS,
     .tips = "request_policy:all_shards response_policy:agg_sum"},
    {"flushdb", flushdb, -1, CMD_WRITE, ACL_KEYSPACE | ACL_DANGEROUS, "1.0.0", "[ASYNC | SYNC]",
     "Empties the selected database.", NO_KEYS, .tips = FLUSH_TIPS},
    {"flushall", flushall, -1, CMD_WRITE, ACL_KEYSPACE | ACL_DANGEROUS, "1.0.0", "[ASYNC | SYNC]",
     "Empties every database.", NO_KEYS, .tips = FLUSH_TIPS},
    {"swapdb", swapdb, 3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE | ACL_DANGEROUS, "4.0.0",
     "index1:int index2:int", "Exchanges the contents of two databases.", NO_KEYS},
};

static const CommandRow generic_rows[] = {
    {"randomkey", randomkey, 1, CMD_READONLY, ACL_KEYSPACE, "1.0.0", "", "Names any one key.",
     NO_KEYS, .tips = "request_policy:all_shards response_policy:special nondeterministic_output"},
};

void database_commands_register(void) {
    command_register("generic", generic_rows, COUNT_OF(generic_rows));
    command_register("server", server_rows, COUNT_OF(server_rows));
}

/* Commands on whole databases. */
#include "base/mem.h"
#include "base/number.h"
#include "commands/families.h"
#include "event/news.h"
#include "exec/client.h"
#include "persist/dump.h"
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
    if (!call_check_not_in_cluster(call, "SWAPDB")) return;
    if (!parse_index(call, call->argv[1], "first") || !parse_index(call, call->argv[2], "second") ||
        !call_parse_db(call, call->argv[1], &a) || !call_parse_db(call, call->argv[2], &b))
        return;
    db_swap(a, b);
    news_tell((News){NEWS_SWAPPED, .number = db_index(a), .other = db_index(b)});
    reply_ok(call->reply);
}

/* A flush answers once the dump is empty too, if there are save rules, and then without ASYNC once
 * the memory is free. Meanwhile it holds up nobody else. */
typedef struct {
    Client *client;
    bool async;
    Parking parking;
    DumpWaiter dump;
    FlushWaiter memory;
} Flusher;

static void flusher_done(FlushWaiter *waiter) {
    Flusher *flusher = CONTAINER_OF(waiter, Flusher, memory);
    client_resume(flusher->client);
    reply_ok(client_reply(flusher->client));
    mem_free(flusher);
}

/* The keys are gone even if the save has failed, and it will be tried again. */
static void flusher_saved(DumpWaiter *waiter, UNUSED bool saved) {
    Flusher *flusher = CONTAINER_OF(waiter, Flusher, dump);
    if (flusher->async || flush_collect(slice_begin())) flusher_done(&flusher->memory);
    else flush_wait(&flusher->memory);
}

static void flusher_cancel(Parking *parking) {
    Flusher *flusher = CONTAINER_OF(parking, Flusher, parking);
    if (chain_is_linked(&flusher->dump.link)) dump_cancel_wait(&flusher->dump);
    else flush_cancel_wait(&flusher->memory);
    mem_free(flusher);
}

static void flush(Call *call, bool all) {
    bool async = call->argc == 2 && str_is(call->argv[1], "async");
    if (call->argc > 2 || (call->argc == 2 && !async && !str_is(call->argv[1], "sync"))) {
        call_syntax_error(call);
        return;
    }
    flush_aloud(all ? NULL : call->db, async);
    bool awaits_dump = all && dump_note_flush();
    bool awaits_memory = !async && !flush_collect(slice_begin());
    if (call->atomic || !(awaits_dump || awaits_memory)) {
        reply_ok(call->reply);
        return;
    }
    Flusher *flusher = mem_alloc(sizeof *flusher);
    *flusher = (Flusher){call->client,
                         async,
                         {.cancel = flusher_cancel},
                         {.done = flusher_saved},
                         {.done = flusher_done}};
    if (awaits_dump) dump_wait(&flusher->dump);
    else flush_wait(&flusher->memory);
    client_park(call->client, &flusher->parking);
}

/* FLUSHDB [ASYNC | SYNC] */
static void flushdb(Call *call) { flush(call, false); }

/* FLUSHALL [ASYNC | SYNC] */
static void flushall(Call *call) { flush(call, true); }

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

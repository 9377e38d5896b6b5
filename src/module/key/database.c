/* Whole databases. */
#include "exec/client.h"
#include "module/events/keyspace.h"
#include "module/parts.h"
#include "module/string.h"
#include "persist/aof/aof.h"
#include "persist/dump.h"
#include "store/flush.h"

static int get_selected_db(RedisModuleCtx *ctx) { return db_index(ctx->db); }

/* The choice outlasts the command, except in a replay, whose stream names its own databases. */
static int select_db(RedisModuleCtx *ctx, int index) {
    if (index < 0 || index >= db_count()) return REDISMODULE_ERR;
    ctx->db = db_at(index);
    if (ctx->call && !(ctx->client->mode & MODE_REPLAY)) ctx->client->db = ctx->db;
    return REDISMODULE_OK;
}

static unsigned long long get_size(RedisModuleCtx *ctx) { return db_size(ctx->db); }

static RedisModuleString *random_key(RedisModuleCtx *ctx) {
    const Record *record = db_random(ctx->db, SLICE_ENDLESS);
    return record ? module_string_create(ctx, record_key(record)) : NULL;
}

/* It has no effect of its own, so a log learns of it only by being rewritten. */
static void reset_dataset(int restarts_log, int async) {
    if (keyspace_events_is_intruded()) return;
    flush_aloud(NULL, async);
    (void)dump_note_flush();
    if (restarts_log && aof_is_on()) aof_rewrite(true);
}

void module_register_databases(void) {
    static const ApiRow rows[] = {
        API(GetSelectedDb, get_selected_db),
        API(SelectDb, select_db),
        API(DbSize, get_size),
        API(RandomKey, random_key),
        API(ResetDataset, reset_dataset),
    };
    api_register(rows, COUNT_OF(rows));
}

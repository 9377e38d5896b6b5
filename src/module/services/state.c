/* What a module may ask about the state of the server, and of the client that it works for. */
#include "cluster/cluster.h"
#include "config/registry.h"
#include "exec/audience.h"
#include "exec/checks.h"
#include "exec/pause.h"
#include "exec/transaction.h"
#include "module/context.h"
#include "module/modules.h"
#include "module/parts.h"
#include "persist/aof/aof.h"
#include "persist/dump.h"
#include "persist/snapshot/snapshot.h"
#include "replication/replication.h"
#include "replication/uplink.h"
#include "script/run.h"
#include "store/evict.h"

#define FLAG(condition, name) ((condition) ? REDISMODULE_CTX_FLAGS_##name : 0)

/* A command that a module calls has a client of its own, yet runs within the same transaction. */
static bool is_in_transaction(const RedisModuleCtx *ctx) {
    for (; ctx; ctx = ctx->outer)
        if (ctx->client && ctx->client->mode & MODE_MULTI) return true;
    return false;
}

static int client_flags(const RedisModuleCtx *ctx) {
    const Client *client = ctx->client;
    return FLAG(ctx->call && ctx->call->atomic, DENY_BLOCKING) |
           FLAG(ctx->reply && ctx->reply->resp3, RESP3) | FLAG(is_in_transaction(ctx), MULTI) |
           FLAG(client && client->mode & MODE_PRIMARY, REPLICATED) |
           FLAG(client && transaction_state(client).is_dirty, MULTI_DIRTY);
}

static int role_flags(void) {
    if (!replication_is_replica()) return REDISMODULE_CTX_FLAGS_MASTER;
    bool is_up = replication_link_is_up(), is_syncing = strcmp(uplink_state_name(), "sync") == 0;
    return REDISMODULE_CTX_FLAGS_SLAVE | FLAG(checks_conditions() & CONDITION_READ_ONLY, READONLY) |
           FLAG(is_up, REPLICA_IS_ONLINE) | FLAG(!is_up, REPLICA_IS_STALE) |
           FLAG(is_syncing, REPLICA_IS_TRANSFERRING) |
           FLAG(!is_up && !is_syncing, REPLICA_IS_CONNECTING);
}

static int memory_flags(void) {
    if (!evict_limit()) return 0;
    double fullness = evict_fullness();
    return FLAG(!replication_is_replica(), MAXMEMORY) |
           FLAG(!replication_is_replica() && evict_has_policy(), EVICT) | FLAG(fullness > 1, OOM) |
           FLAG(fullness > 0.75, OOM_WARNING);
}

static bool may_debug(const RedisModuleCtx *ctx) {
    static const int *audience;
    if (!audience) audience = registry_find(STR("enable-debug-command"))->row->value;
    return *audience == AUDIENCE_ALL ||
           (ctx && ctx->client && audience_includes(*audience, ctx->client));
}

static int get_context_flags(RedisModuleCtx *ctx) {
    return (ctx ? client_flags(ctx) : 0) | role_flags() | memory_flags() |
           FLAG(run_current(), LUA) | FLAG(cluster_is_enabled(), CLUSTER) |
           FLAG(aof_is_wanted(), AOF) | FLAG(dump_has_rules(), RDB) |
           FLAG(snapshot_running(), ACTIVE_CHILD) |
           FLAG(checks_conditions() & CONDITION_LOADING, LOADING) |
           FLAG(modules_are_awaited(), SERVER_STARTUP) | FLAG(may_debug(ctx), DEBUG_ENABLED);
}

static int get_context_flags_all(void) { return _REDISMODULE_CTX_FLAGS_NEXT - 1; }

static int avoid_replica_traffic(void) { return pause_holds(CMD_WRITE); }

static int must_obey_client(RedisModuleCtx *ctx) {
    return ctx && ctx->client && ctx->client->mode & MODE_REPLAY;
}

void module_register_state(void) {
    static const ApiRow rows[] = {
        API(GetContextFlags, get_context_flags),
        API(GetContextFlagsAll, get_context_flags_all),
        API(AvoidReplicaTraffic, avoid_replica_traffic),
        API(MustObeyClient, must_obey_client),
    };
    api_register(rows, COUNT_OF(rows));
}

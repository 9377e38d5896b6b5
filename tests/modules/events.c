/* Keyspace events and server events. The module's arguments name the server events that it is to
 * hear from the start. */
#include "journal.h"

/* ---- Keyspace events ---- */

static void count_event(RedisModuleCtx *ctx, void *key) {
    note("job %s in %d", text_of(key), RedisModule_GetSelectedDb(ctx));
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "INCR", "!c", "jobs"));
}

static void free_key(void *key) { RedisModule_FreeString(NULL, key); }

static int starts_with(const RedisModuleString *key, const char *prefix) {
    return strncmp(text_of(key), prefix, strlen(prefix)) == 0;
}

static long long heard;

COMMAND(count_heard) { return RedisModule_ReplyWithLongLong(ctx, heard); }

/* A key's name says what is to be done about it. */
static int on_key(RedisModuleCtx *ctx, int type, const char *event, RedisModuleString *key) {
    RedisModule_AutoMemory(ctx);
    heard++;
    note("%s %s %d in %d", event, text_of(key), type, RedisModule_GetSelectedDb(ctx));
    if (starts_with(key, "job:")) {
        RedisModuleString *kept = RedisModule_CreateStringFromString(NULL, key);
        if (RedisModule_AddPostNotificationJob(ctx, count_event, kept, free_key)) free_key(kept);
    }
    if (starts_with(key, "echo:")) RedisModule_Call(ctx, "INCR", "!c", "echoes");
    if (starts_with(key, "fail:")) RedisModule_Call(ctx, "LPOP", "s", key);
    if (starts_with(key, "doomed:")) RedisModule_Call(ctx, "DEL", "!s", key);
    if (starts_with(key, "size:"))
        note("size %zu", RedisModule_ValueLength(RedisModule_OpenKey(
                             ctx, RedisModule_CreateStringFromString(ctx, key),
                             REDISMODULE_READ | REDISMODULE_OPEN_KEY_NOEFFECTS)));
    return REDISMODULE_OK;
}

static void on_subkeys(UNUSED RedisModuleCtx *ctx, UNUSED int type, const char *event,
                       RedisModuleString *key, RedisModuleString **subkeys, int count) {
    note("%s %s with %d", event, text_of(key), count);
    for (int i = 0; i < count; i++) note("%s", text_of(subkeys[i]));
}

static int reply_status(RedisModuleCtx *ctx, int status) {
    return status == REDISMODULE_OK ? reply_ok(ctx)
                                    : RedisModule_ReplyWithError(ctx, "ERR refused");
}

/* events.subscribe types [flags], and events.unsubscribe. With flags, it is for subkeys. */
COMMAND(subscribe) {
    int types = (int)integer_of(argv[1]), flags = argc > 2 ? (int)integer_of(argv[2]) : 0;
    return reply_status(ctx, argc > 2 ? RedisModule_SubscribeToKeyspaceEventsWithSubkeys(
                                            ctx, types, flags, on_subkeys)
                                      : RedisModule_SubscribeToKeyspaceEvents(ctx, types, on_key));
}

COMMAND(unsubscribe) {
    int types = (int)integer_of(argv[1]), flags = argc > 2 ? (int)integer_of(argv[2]) : 0;
    return reply_status(ctx, argc > 2
                                 ? RedisModule_UnsubscribeFromKeyspaceEventsWithSubkeys(
                                       ctx, types, flags, on_subkeys)
                                 : RedisModule_UnsubscribeFromKeyspaceEvents(ctx, types, on_key));
}

/* events.notify event key [subkey ...] */
COMMAND(notify) {
    const int type = REDISMODULE_NOTIFY_MODULE;
    return reply_status(
        ctx, argc > 3 ? RedisModule_NotifyKeyspaceEventWithSubkeys(ctx, type, text_of(argv[1]),
                                                                   argv[2], argv + 3, argc - 3)
                      : RedisModule_NotifyKeyspaceEvent(ctx, type, text_of(argv[1]), argv[2]));
}

COMMAND(configured) {
    return RedisModule_ReplyWithLongLong(ctx, RedisModule_GetNotifyKeyspaceEvents());
}

COMMAND(options) {
    RedisModule_SetModuleOptions(ctx, (int)integer_of(argv[1]));
    return reply_ok(ctx);
}

/* ---- Server events ---- */

static const char *const names[] = {
    "role",   "persistence", "flush",  "loading", "client", "shutdown", "replica", "link",   "cron",
    "module", "progress",    "swapdb", "backup",  "fork",   "async",    "loop",    "config", "key"};

static int refuses(RedisModuleCallReply *reply) {
    return RedisModule_CallReplyType(reply) == REDISMODULE_REPLY_ERROR;
}

/* Notes which ways of changing the data are refused. */
static void meddle(RedisModuleCtx *ctx, const RedisModuleString *original) {
    RedisModule_AutoMemory(ctx);
    RedisModuleString *name = RedisModule_CreateStringFromString(ctx, original);
    RedisModuleKey *key = RedisModule_OpenKey(ctx, name, REDISMODULE_WRITE);
    RedisModuleKey *other =
        RedisModule_OpenKey(ctx, RedisModule_CreateString(ctx, "other", 5), REDISMODULE_WRITE);
    size_t len;
    note("calls %d %d", refuses(RedisModule_Call(ctx, "DEL", "s", name)),
         refuses(RedisModule_Call(ctx, "DEBUG", "c", "RELOAD")));
    note("handles %d %d %d %d %d", RedisModule_DeleteKey(key), RedisModule_StringSet(key, name),
         RedisModule_SetExpire(key, 1000), !RedisModule_StringDMA(key, &len, REDISMODULE_WRITE),
         RedisModule_ListPush(other, REDISMODULE_LIST_HEAD, name));
    RedisModule_ResetDataset(0, 0);
}

static void note_key(RedisModuleCtx *ctx, uint64_t subevent, RedisModuleKey *key) {
    const RedisModuleString *name = RedisModule_GetKeyNameFromModuleKey(key);
    note("key %d %s of %zu in %d", (int)subevent, text_of(name), RedisModule_ValueLength(key),
         RedisModule_GetDbIdFromModuleKey(key));
    if (starts_with(name, "meddle:")) meddle(ctx, name);
}

static void on_event(RedisModuleCtx *ctx, RedisModuleEvent event, uint64_t subevent, void *data) {
    int sub = (int)subevent;
    const RedisModuleReplicationInfo *role = data;
    const RedisModuleFlushInfo *flush = data;
    const RedisModuleClientInfo *client = data;
    const RedisModuleModuleChange *module = data;
    const RedisModuleLoadingProgress *progress = data;
    const RedisModuleSwapDbInfo *swap = data;
    const RedisModuleConfigChange *config = data;
    switch (event.id) {
    case REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED:
        note("role %d %d '%s' %zu", sub, role->master, role->masterhost, strlen(role->replid1));
        if (!role->master) note("port %d", role->masterport);
        break;
    case REDISMODULE_EVENT_FLUSHDB:
        note("flush %d of %d, sync %d, %llu keys", sub, flush->dbnum, flush->sync,
             RedisModule_DbSize(ctx));
        break;
    case REDISMODULE_EVENT_CLIENT_CHANGE:
        note("client %d %d %s %d", sub, (int)client->id, client->addr, client->port);
        break;
    case REDISMODULE_EVENT_SHUTDOWN: RedisModule_Log(ctx, "warning", "Goodbye"); break;
    case REDISMODULE_EVENT_CRON_LOOP: note("cron %d", ((RedisModuleCronLoop *)data)->hz); break;
    case REDISMODULE_EVENT_MODULE_CHANGE:
        note("module %d %s %d", sub, module->module_name, module->module_version);
        break;
    case REDISMODULE_EVENT_LOADING_PROGRESS:
        note("progress %d %d", sub, progress->progress > 0 && progress->progress <= 1024);
        break;
    case REDISMODULE_EVENT_SWAPDB:
        note("swapdb %d %d", swap->dbnum_first, swap->dbnum_second);
        if (swap->dbnum_first == 9)
            RedisModule_FreeCallReply(RedisModule_Call(ctx, "MODULE", "cc", "UNLOAD", "threads"));
        break;
    case REDISMODULE_EVENT_CONFIG:
        for (uint32_t i = 0; i < config->num_changes; i++)
            note("config %s", config->config_names[i]);
        break;
    case REDISMODULE_EVENT_KEY: note_key(ctx, subevent, ((RedisModuleKeyInfo *)data)->key); break;
    default: note("%s %d", names[event.id], sub);
    }
}

/* An unknown name stands for an unknown event. */
static RedisModuleEvent event_named(const RedisModuleString *name) {
    for (uint64_t id = 0; id < COUNT_OF(names); id++)
        if (is_word(name, names[id])) return (RedisModuleEvent){id, 1};
    return (RedisModuleEvent){1000, 1};
}

/* events.hear name [version] */
COMMAND(hear) {
    RedisModuleEvent event = event_named(argv[1]);
    if (argc > 2) event.dataver = (uint64_t)integer_of(argv[2]);
    return reply_status(ctx, RedisModule_SubscribeToServerEvent(ctx, event, on_event));
}

COMMAND(ignore) {
    return reply_status(ctx, RedisModule_SubscribeToServerEvent(ctx, event_named(argv[1]), NULL));
}

COMMAND(supports) {
    return RedisModule_ReplyWithLongLong(
        ctx, RedisModule_IsSubEventSupported(event_named(argv[1]), integer_of(argv[2])));
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"events.subscribe", subscribe, "", 0}, {"events.unsubscribe", unsubscribe, "", 0},
        {"events.notify", notify, "", 0},       {"events.configured", configured, "", 0},
        {"events.options", options, "", 0},     {"events.heard", count_heard, "", 0},
        {"events.hear", hear, "", 0},           {"events.ignore", ignore, "", 0},
        {"events.supports", supports, "", 0},   {"events.journal", take_journal, "allow-stale", 0},
    };
    int status = set_up(ctx, "events", commands, COUNT_OF(commands));
    for (int i = 0; i < argc && status == REDISMODULE_OK; i++)
        status = is_word(argv[i], "keys")
                     ? RedisModule_SubscribeToKeyspaceEvents(
                           ctx, REDISMODULE_NOTIFY_ALL | REDISMODULE_NOTIFY_LOADED, on_key)
                     : RedisModule_SubscribeToServerEvent(ctx, event_named(argv[i]), on_event);
    return status;
}

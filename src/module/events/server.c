/* Server events: the news of event/news.h, in the forms that modules know.
 *
 * Most are told at once. News that comes amid other work is copied and told from the agenda, or
 * before the next event that is told at once, so that the order holds. */
#include <ctype.h>

#include "base/mem.h"
#include "config/registry.h"
#include "event/news.h"
#include "exec/checks.h"
#include "module/clients/clients.h"
#include "module/events/agenda.h"
#include "module/events/keyspace.h"
#include "module/key/key.h"
#include "module/parts.h"
#include "persist/snapshot/snapshot.h"
#include "replication/history.h"
#include "replication/intake.h"

#define EVENT(name) REDISMODULE_EVENT_##name

enum { EVENT_COUNT = _REDISMODULE_EVENT_NEXT, ANY_EVENT = -1, DATA_VERSION = 1 };

/* Those that are left out never happen here, and may still be subscribed to. */
static const struct {
    int64_t subevent_count;
    bool has_data;
} kinds[EVENT_COUNT] = {
    [EVENT(REPLICATION_ROLE_CHANGED)] = {_REDISMODULE_EVENT_REPLROLECHANGED_NEXT, true},
    [EVENT(PERSISTENCE)] = {_REDISMODULE_SUBEVENT_PERSISTENCE_NEXT, false},
    [EVENT(FLUSHDB)] = {_REDISMODULE_SUBEVENT_FLUSHDB_NEXT, true},
    [EVENT(LOADING)] = {_REDISMODULE_SUBEVENT_LOADING_NEXT, false},
    [EVENT(CLIENT_CHANGE)] = {_REDISMODULE_SUBEVENT_CLIENT_CHANGE_NEXT, true},
    [EVENT(SHUTDOWN)] = {0, false},
    [EVENT(REPLICA_CHANGE)] = {_REDISMODULE_SUBEVENT_REPLICA_CHANGE_NEXT, false},
    [EVENT(MASTER_LINK_CHANGE)] = {_REDISMODULE_SUBEVENT_MASTER_NEXT, false},
    [EVENT(CRON_LOOP)] = {0, true},
    [EVENT(MODULE_CHANGE)] = {_REDISMODULE_SUBEVENT_MODULE_NEXT, true},
    [EVENT(LOADING_PROGRESS)] = {_REDISMODULE_SUBEVENT_LOADING_PROGRESS_NEXT, true},
    [EVENT(SWAPDB)] = {0, true},
    [EVENT(REPL_ASYNC_LOAD)] = {_REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_NEXT, false},
    [EVENT(EVENTLOOP)] = {_REDISMODULE_SUBEVENT_EVENTLOOP_NEXT, false},
    [EVENT(CONFIG)] = {_REDISMODULE_SUBEVENT_CONFIG_NEXT, true},
    [EVENT(KEY)] = {_REDISMODULE_SUBEVENT_KEY_NEXT, true},
};

/* A module has one for each event. It stays, without a callback, until the module goes. */
typedef struct {
    Link link;
    Module *module;
    RedisModuleEvent event;
    RedisModuleEventCallback callback;
} Subscription;

typedef struct {
    int id, subevent;
    void *data;
    Db *db; /* these two are optional */
    Client *client;
} Happening;

typedef struct {
    Link link;
    Happening happening;
    union {
        RedisModuleClientInfo client;
        RedisModuleReplicationInfo role;
    };
    char id[HISTORY_ID_LEN + 1], former_id[HISTORY_ID_LEN + 1];
    char host[];
} Delayed;

static Chain subscriptions[EVENT_COUNT], delayed;
static int load_source;
static unsigned tellings; /* that are under way */

/* ---- Telling ---- */

static void tell_subscribers(Happening happening) {
    tellings++;
    CHAIN_EACH (Subscription, each, &subscriptions[happening.id], link) {
        if (!each->callback) continue;
        RedisModuleCtx ctx;
        callback_enter(&ctx, each->module, NULL)->client = happening.client;
        if (happening.db) ctx.db = happening.db;
        if (happening.id == EVENT(KEY)) ((RedisModuleKeyInfo *)happening.data)->key->ctx = &ctx;
        each->callback(&ctx, each->event, (uint64_t)happening.subevent, happening.data);
        callback_leave(&ctx);
    }
    tellings--;
}

/* Tells the oldest delayed event that has that id. Returns false if there is none. */
static bool tell_one_delayed(int id) {
    CHAIN_EACH (Delayed, each, &delayed, link) {
        if (id != ANY_EVENT && each->happening.id != id) continue;
        chain_remove(&delayed, &each->link);
        tell_subscribers(each->happening);
        mem_free(each);
        return true;
    }
    return false;
}

static void tell_delayed(UNUSED Chore *chore) {
    while (tell_one_delayed(ANY_EVENT)) continue;
}

static void tell_about(Happening happening) {
    tell_delayed(NULL);
    tell_subscribers(happening);
}

static void tell(int id, int subevent, void *data) {
    tell_about((Happening){id, subevent, .data = data});
}

/* The caller fills in the data, if the event has any. */
static Delayed *tell_later(int id, int subevent, size_t extra_bytes) {
    static Chore chore = {.run = tell_delayed};
    Delayed *later = mem_zalloc(sizeof *later + extra_bytes);
    later->happening =
        (Happening){id, subevent, .data = kinds[id].has_data ? &later->client : NULL};
    chain_append(&delayed, &later->link);
    agenda_add(&chore);
    return later;
}

/* ---- The server ---- */

static void on_cron(const News *news) {
    if (checks_conditions() & CONDITION_LOADING) return; /* as with modules' timers */
    tell(EVENT(CRON_LOOP), 0, &(RedisModuleCronLoop){DATA_VERSION, news->number});
}

static void on_sleep(const News *news) {
    tell(EVENT(EVENTLOOP),
         news->holds ? REDISMODULE_SUBEVENT_EVENTLOOP_BEFORE_SLEEP
                     : REDISMODULE_SUBEVENT_EVENTLOOP_AFTER_SLEEP,
         NULL);
}

/* Modules free their state here, so it is the last that they hear. */
static void on_shutdown(UNUSED const News *news) {
    tell(EVENT(SHUTDOWN), 0, NULL);
    for (NewsKind kind = 0; kind < NEWS_KINDS; kind++) news_listen(kind, NULL);
}

static void on_config_set(const News *news) {
    const Str *pairs = news->subject;
    size_t count = (size_t)news->number;
    char **names = mem_resize_array(NULL, count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = mem_strdup(pairs[2 * i]);
        for (char *at = names[i]; *at; at++) *at = (char)tolower((uint8_t)*at);
    }
    tell(EVENT(CONFIG), REDISMODULE_SUBEVENT_CONFIG_CHANGE,
         &(RedisModuleConfigChange){DATA_VERSION, (uint32_t)count, (const char **)names});
    for (size_t i = 0; i < count; i++) mem_free(names[i]);
    mem_free(names);
}

static void announce_module(const Module *module, bool is_loaded) {
    tell(EVENT(MODULE_CHANGE),
         is_loaded ? REDISMODULE_SUBEVENT_MODULE_LOADED : REDISMODULE_SUBEVENT_MODULE_UNLOADED,
         &(RedisModuleModuleChange){DATA_VERSION, module->name, module->version});
}

static void on_client_opened(const News *news) {
    Client *client = (Client *)news->subject;
    RedisModuleClientInfo info = module_client_info(client);
    tell_about((Happening){EVENT(CLIENT_CHANGE), REDISMODULE_SUBEVENT_CLIENT_CHANGE_CONNECTED,
                           &info, .client = client});
}

static void on_client_closing(const News *news) {
    tell_later(EVENT(CLIENT_CHANGE), REDISMODULE_SUBEVENT_CLIENT_CHANGE_DISCONNECTED, 0)->client =
        module_client_info(news->subject);
}

/* ---- Replication ---- */

static void on_role(const News *news) {
    size_t host_bytes = strlen(news->subject) + 1;
    Delayed *later = tell_later(EVENT(REPLICATION_ROLE_CHANGED),
                                news->holds ? REDISMODULE_EVENT_REPLROLECHANGED_NOW_REPLICA
                                            : REDISMODULE_EVENT_REPLROLECHANGED_NOW_MASTER,
                                host_bytes);
    HistoryPoint now = history_now(), former = history_former();
    later->role = (RedisModuleReplicationInfo){
        .version = DATA_VERSION,
        .master = !news->holds,
        .masterhost = memcpy(later->host, news->subject, host_bytes),
        .masterport = news->number,
        .replid1 = memcpy(later->id, now.id, sizeof now.id),
        .replid2 = memcpy(later->former_id, former.id, sizeof former.id),
        .repl1_offset = (uint64_t)now.offset,
        .repl2_offset = (uint64_t)former.offset,
    };
}

static void on_link(const News *news) {
    tell_later(EVENT(MASTER_LINK_CHANGE),
               news->holds ? REDISMODULE_SUBEVENT_MASTER_LINK_UP
                           : REDISMODULE_SUBEVENT_MASTER_LINK_DOWN,
               0);
}

static void on_replica(const News *news) {
    tell_later(EVENT(REPLICA_CHANGE),
               news->holds ? REDISMODULE_SUBEVENT_REPLICA_CHANGE_ONLINE
                           : REDISMODULE_SUBEVENT_REPLICA_CHANGE_OFFLINE,
               0);
}

static void on_aside(const News *news) {
    tell(EVENT(REPL_ASYNC_LOAD),
         news->kind == NEWS_ASIDE_BEGINS ? REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_STARTED
         : news->holds                   ? REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_COMPLETED
                                         : REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_ABORTED,
         NULL);
}

static bool is_any_unready_for_aside(void) {
    CHAIN_EACH (Module, module, module_list(), link)
        if (!(module->options & REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD)) return true;
    return false;
}

/* ---- The data ---- */

static void on_flush(const News *news) {
    tell_about((Happening){EVENT(FLUSHDB),
                           news->kind == NEWS_FLUSH_BEGINS ? REDISMODULE_SUBEVENT_FLUSHDB_START
                                                           : REDISMODULE_SUBEVENT_FLUSHDB_END,
                           &(RedisModuleFlushInfo){DATA_VERSION, !news->holds, news->number},
                           .db = db_at(MAX(news->number, 0))});
}

static void on_swapped(const News *news) {
    tell(EVENT(SWAPDB), 0, &(RedisModuleSwapDbInfo){DATA_VERSION, news->number, news->other});
}

/* Nothing expires meanwhile, so the key can be read, and the caller's records stay in place. */
static void on_key_leaving(const News *news) {
    static const int subevents[] = {
        [FATE_DELETED] = REDISMODULE_SUBEVENT_KEY_DELETED,
        [FATE_EXPIRED] = REDISMODULE_SUBEVENT_KEY_EXPIRED,
        [FATE_EVICTED] = REDISMODULE_SUBEVENT_KEY_EVICTED,
        [FATE_OVERWRITTEN] = REDISMODULE_SUBEVENT_KEY_OVERWRITTEN,
    };
    const Entry *entry = news->subject;
    bool was_suspended = clock_expiry_ms() == 0;
    clock_suspend_expiry(true);
    keyspace_events_intrude(true);
    RedisModuleString *name = module_string_lend(entry->key.name);
    RedisModuleKey key;
    key_init(&key, NULL, entry->db, name, REDISMODULE_READ);
    tell_subscribers((Happening){EVENT(KEY), subevents[news->number],
                                 &(RedisModuleKeyInfo){DATA_VERSION, &key}, .db = entry->db});
    key.ctx = NULL;
    key_finish(&key);
    module_string_take_back(name);
    keyspace_events_intrude(false);
    clock_suspend_expiry(was_suspended);
}

/* A log has been cut already, and a replica given its offset. An effect of what a module does now
 * would be replayed on top of a snapshot that has it. So it has none, as in Redis's child, and
 * callbacks whose effects matter wait. */
static void on_save_begins(const News *news) {
    const Snapshot *snapshot = news->subject;
    bool was_wanted = effects_are_wanted();
    if (was_wanted) effects_suspend(true);
    keyspace_events_hold(true);
    while (tell_one_delayed(EVENT(PERSISTENCE))) continue;
    tell_subscribers((Happening){
        EVENT(PERSISTENCE),
        .subevent = snapshot->is_log_base     ? REDISMODULE_SUBEVENT_PERSISTENCE_AOF_START
                    : snapshot->is_foreground ? REDISMODULE_SUBEVENT_PERSISTENCE_SYNC_RDB_START
                                              : REDISMODULE_SUBEVENT_PERSISTENCE_RDB_START});
    keyspace_events_hold(false);
    if (was_wanted) effects_suspend(false);
}

static void on_save_ended(const News *news) {
    tell_later(EVENT(PERSISTENCE),
               news->holds ? REDISMODULE_SUBEVENT_PERSISTENCE_ENDED
                           : REDISMODULE_SUBEVENT_PERSISTENCE_FAILED,
               0);
}

static void on_load_begins(const News *news) {
    static const int subevents[] = {
        [SOURCE_DUMP] = REDISMODULE_SUBEVENT_LOADING_RDB_START,
        [SOURCE_LOG] = REDISMODULE_SUBEVENT_LOADING_AOF_START,
        [SOURCE_PRIMARY] = REDISMODULE_SUBEVENT_LOADING_REPL_START,
    };
    load_source = news->number;
    tell(EVENT(LOADING), subevents[load_source], NULL);
}

static void on_load_advanced(const News *news) {
    const int64_t *hz = registry_find(STR("hz"))->row->value;
    tell(EVENT(LOADING_PROGRESS),
         load_source == SOURCE_LOG ? REDISMODULE_SUBEVENT_LOADING_PROGRESS_AOF
                                   : REDISMODULE_SUBEVENT_LOADING_PROGRESS_RDB,
         &(RedisModuleLoadingProgress){DATA_VERSION, (int32_t)*hz, news->number});
}

static void on_load_ended(const News *news) {
    tell(EVENT(LOADING),
         news->holds ? REDISMODULE_SUBEVENT_LOADING_ENDED : REDISMODULE_SUBEVENT_LOADING_FAILED,
         NULL);
}

/* ---- Subscriptions ---- */

static bool is_heard(int id) {
    if (id == ANY_EVENT) return module_list()->first != NULL;
    CHAIN_EACH (Subscription, each, &subscriptions[id], link)
        if (each->callback) return true;
    return false;
}

static void review(void) {
    static const struct {
        NewsListener *listener;
        int event;
    } sources[NEWS_KINDS] = {
        [NEWS_CRON] = {on_cron, EVENT(CRON_LOOP)},
        [NEWS_SLEEP] = {on_sleep, EVENT(EVENTLOOP)},
        [NEWS_SHUTDOWN] = {on_shutdown, ANY_EVENT},
        [NEWS_CONFIG_SET] = {on_config_set, EVENT(CONFIG)},
        [NEWS_CLIENT_OPENED] = {on_client_opened, EVENT(CLIENT_CHANGE)},
        [NEWS_CLIENT_CLOSING] = {on_client_closing, EVENT(CLIENT_CHANGE)},
        [NEWS_ROLE] = {on_role, EVENT(REPLICATION_ROLE_CHANGED)},
        [NEWS_LINK] = {on_link, EVENT(MASTER_LINK_CHANGE)},
        [NEWS_REPLICA] = {on_replica, EVENT(REPLICA_CHANGE)},
        [NEWS_FLUSH_BEGINS] = {on_flush, EVENT(FLUSHDB)},
        [NEWS_FLUSH_ENDED] = {on_flush, EVENT(FLUSHDB)},
        [NEWS_SWAPPED] = {on_swapped, EVENT(SWAPDB)},
        [NEWS_KEY_LEAVING] = {on_key_leaving, EVENT(KEY)},
        [NEWS_SAVE_BEGINS] = {on_save_begins, EVENT(PERSISTENCE)},
        [NEWS_SAVE_ENDED] = {on_save_ended, EVENT(PERSISTENCE)},
        [NEWS_LOAD_BEGINS] = {on_load_begins, ANY_EVENT},
        [NEWS_LOAD_ADVANCED] = {on_load_advanced, EVENT(LOADING_PROGRESS)},
        [NEWS_LOAD_ENDED] = {on_load_ended, EVENT(LOADING)},
        [NEWS_ASIDE_BEGINS] = {on_aside, EVENT(REPL_ASYNC_LOAD)},
        [NEWS_ASIDE_ENDED] = {on_aside, EVENT(REPL_ASYNC_LOAD)},
    };
    for (NewsKind kind = 0; kind < NEWS_KINDS; kind++)
        if (sources[kind].listener)
            news_listen(kind, is_heard(sources[kind].event) ? sources[kind].listener : NULL);
    keyspace_events_expect_intrusions(is_heard(EVENT(KEY)));
}

static Subscription *find(const Module *module, uint64_t id) {
    CHAIN_EACH (Subscription, each, &subscriptions[id], link)
        if (each->module == module) return each;
    return NULL;
}

static int subscribe(RedisModuleCtx *ctx, RedisModuleEvent event,
                     RedisModuleEventCallback callback) {
    if (!ctx->module || event.id >= EVENT_COUNT ||
        (kinds[event.id].has_data && event.dataver > DATA_VERSION))
        return REDISMODULE_ERR;
    Subscription *subscription = find(ctx->module, event.id);
    if (!subscription) {
        subscription = mem_alloc(sizeof *subscription);
        *subscription = (Subscription){.module = ctx->module, event};
        chain_append(&subscriptions[event.id], &subscription->link);
    }
    subscription->callback = callback;
    review();
    return REDISMODULE_OK;
}

static int is_subevent_supported(RedisModuleEvent event, int64_t subevent) {
    return event.id < EVENT_COUNT && subevent >= 0 && subevent < kinds[event.id].subevent_count;
}

static const char *refuse_unload(UNUSED const Module *module) {
    return tellings > 0 ? "modules are being told of an event" : NULL;
}

static void forget(Module *module) {
    for (uint64_t id = 0; id < EVENT_COUNT; id++) {
        Subscription *subscription = find(module, id);
        if (subscription) chain_remove(&subscriptions[id], &subscription->link);
        mem_free(subscription);
    }
    review();
}

void module_register_server_events(void) {
    static const ApiRow rows[] = {
        API(SubscribeToServerEvent, subscribe),
        API(IsSubEventSupported, is_subevent_supported),
    };
    static const ModuleHooks hooks = {
        .refuse_unload = refuse_unload, .forget = forget, .announce = announce_module};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
    intake_set_swap_veto(is_any_unready_for_aside);
}

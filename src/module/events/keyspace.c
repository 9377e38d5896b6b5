/* Commands hold pointers into records when they announce an event, and a module's callback may
 * change any key. So the gate's events are copied and queued, and are delivered as soon as the
 * command that has caused them returns, within its unit of effects. Those of the clock and of
 * eviction, which have no command, are delivered before the next one runs or the loop sleeps. */
#include "module/events/keyspace.h"

#include "base/mem.h"
#include "event/news.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/dispatch.h"
#include "exec/pubsub/notify.h"
#include "module/events/agenda.h"
#include "module/parts.h"
#include "module/string.h"

/* The letter of notify-keyspace-events for each bit of REDISMODULE_NOTIFY_*, where it has one. */
static const char letters[] = "KEg$lshzxetm-dnoc--STIVa";

typedef struct {
    Module *module;
    int types, flags;
    RedisModuleNotificationFunc plain; /* one of these two */
    RedisModuleNotificationWithSubkeysFunc with_subkeys;
} Terms;

typedef struct {
    Terms terms;    /* with no types once it has ended */
    bool is_active; /* its callback is running */
    Link link;
} Subscription;

typedef struct {
    Link link;
    int type, subkey_count;
    Db *db;
    char *name;
    Str key; /* not yet a module's string, which would take back the room that eviction makes */
    RedisModuleString *subkeys[];
} Notice;

typedef struct {
    Link link;
    Module *module;
    Db *db;
    RedisModulePostNotificationJobFunc run;
    void (*free_data)(void *data);
    void *data;
} Job;

static struct {
    Chain subscriptions, notices, jobs;
    int types, types_with_subkeys;                    /* that anyone has subscribed to */
    unsigned commands, deliveries, holds, intrusions; /* that are under way */
    bool expects_intrusions, has_ended_subscriptions;
} events;

/* ---- Delivering ---- */

static bool hears(const Subscription *subscription, const Notice *notice) {
    const Terms *terms = &subscription->terms;
    if (!(terms->types & notice->type)) return false;
    if (terms->flags & REDISMODULE_NOTIFY_FLAG_SUBKEYS_REQUIRED && notice->subkey_count == 0)
        return false;
    return !subscription->is_active ||
           (terms->module &&
            terms->module->options & REDISMODULE_OPTIONS_ALLOW_NESTED_KEYSPACE_NOTIFICATIONS);
}

/* What the callback causes is delivered before it counts as over, so that it is spared that. */
static void tell(Subscription *subscription, Notice *notice, RedisModuleString *key) {
    Terms terms = subscription->terms;
    bool was_active = subscription->is_active;
    subscription->is_active = true;
    RedisModuleCtx ctx;
    callback_enter(&ctx, terms.module, NULL)->db = notice->db;
    if (terms.plain) terms.plain(&ctx, notice->type, notice->name, key);
    else
        terms.with_subkeys(&ctx, notice->type, notice->name, key,
                           notice->subkey_count ? notice->subkeys : NULL, notice->subkey_count);
    callback_leave(&ctx);
    subscription->is_active = was_active;
}

static void free_ended_subscriptions(void) {
    if (!events.has_ended_subscriptions || events.deliveries > 0) return;
    events.has_ended_subscriptions = false;
    CHAIN_EACH (Subscription, subscription, &events.subscriptions, link) {
        if (subscription->terms.types) continue;
        chain_remove(&events.subscriptions, &subscription->link);
        mem_free(subscription);
    }
}

static void deliver_notices(void) {
    Chain notices = events.notices;
    events.notices = (Chain){0};
    events.deliveries++;
    CHAIN_EACH (Notice, notice, &notices, link) {
        RedisModuleString *key = module_string_lend(notice->key);
        CHAIN_EACH (Subscription, subscription, &events.subscriptions, link)
            if (hears(subscription, notice)) tell(subscription, notice, key);
        for (int i = 0; i < notice->subkey_count; i++) module_string_release(notice->subkeys[i]);
        module_string_take_back(key);
        mem_free(notice);
    }
    events.deliveries--;
    free_ended_subscriptions();
}

static void free_job(Job *job) {
    if (job->free_data) job->free_data(job->data);
    mem_free(job);
}

static void run_jobs(void) {
    events.deliveries++;
    while (events.jobs.first) {
        Job *job = CONTAINER_OF(events.jobs.first, Job, link);
        chain_remove(&events.jobs, &job->link);
        RedisModuleCtx ctx;
        callback_enter(&ctx, job->module, NULL)->db = job->db;
        job->run(&ctx, job->data);
        callback_leave(&ctx);
        free_job(job);
    }
    events.deliveries--;
}

void keyspace_events_settle(bool is_over) {
    if (events.holds + events.intrusions > 0) return;
    if (events.notices.first) deliver_notices();
    if (is_over && events.jobs.first && events.commands + events.deliveries == 0) run_jobs();
}

static bool open_unit(void) {
    bool opens = effects_are_wanted() && !effects_in_unit();
    if (opens) effects_open_unit();
    return opens;
}

static NOINLINE void settle_in_unit(void) {
    if (!events.notices.first && !events.jobs.first) return;
    bool has_unit = open_unit();
    keyspace_events_settle(!context_current());
    if (has_unit) effects_close_unit();
}

static void settle_as_chore(UNUSED Chore *chore) { settle_in_unit(); }

static void settle_soon(void) {
    static Chore chore = {.run = settle_as_chore};
    agenda_add(&chore);
}

/* Callbacks' failed commands are no failure of the one that has caused them. */
static void settle_beside(Call *call) {
    uint64_t errors = reply_error_count();
    settle_in_unit();
    call->inner_errors += (unsigned)(reply_error_count() - errors);
}

/* Any command of an administrator might save, load or evict. */
static bool may_disturb_store(unsigned flags) {
    return flags & (CMD_WRITE | CMD_MAY_WRITE | CMD_ADMIN) && !(flags & CMD_PUBSUB);
}

static void wrap_command(Call *call, void (*run)(Call *call)) {
    bool may_write = call->command->row.flags & (CMD_WRITE | CMD_MAY_WRITE);
    if (events.intrusions > 0 && may_disturb_store(call->command->row.flags)) {
        reply_error(call->reply, "ERR Keys cannot be changed from a key event's callback");
        return;
    }
    settle_in_unit();
    uint64_t offset = effects_offset(), changes = gate_change_count();
    bool has_unit = may_write && open_unit();
    events.commands++;
    run(call);
    events.commands--;
    settle_beside(call);
    if (has_unit) effects_close_unit();
    bool is_write = call->command->row.flags & CMD_WRITE || gate_change_count() != changes;
    if (is_write && effects_offset() != offset) call->client->wrote_at = effects_offset();
}

/* ---- Hearing ---- */

static void queue(int type, Db *db, Str key, const Event *event) {
    if (!(type & events.types)) return;
    size_t count = type & events.types_with_subkeys ? event->field_count : 0;
    size_t size = sizeof(Notice) + count * sizeof(RedisModuleString *), len = strlen(event->name);
    Notice *notice = mem_alloc(size + key.len + len + 1);
    char *text = (char *)notice + size;
    str_copy(text, key);
    *notice = (Notice){.type = type,
                       .subkey_count = (int)count,
                       .db = db,
                       .name = memcpy(text + key.len, event->name, len + 1),
                       .key = {text, key.len}};
    for (size_t i = 0; i < count; i++)
        notice->subkeys[i] = module_string_create(NULL, event->fields[i * event->field_step]);
    chain_append(&events.notices, &notice->link);
    if (events.commands == 0) settle_soon();
}

static void after_event(UNUSED GateWatcher *watcher, Db *db, Key key, const Event *event) {
    if (!event->name) return;
    queue(1 << (strchr(letters, notify_letter(event->class)) - letters), db, key.name, event);
}

static void queue_loaded(Db *db, Str key) {
    queue(REDISMODULE_NOTIFY_LOADED, db, key, &(Event){.name = "loaded"});
}

static void on_key_loaded(const News *news) {
    queue_loaded(db_at(news->number), *(const Str *)news->subject);
    keyspace_events_settle(false);
}

static void queue_record(const Record *record, void *db) { queue_loaded(db, record_key(record)); }

static void on_adopted(const News *news) {
    enum { KEYS_PER_STEP = 32 };
    Slice slice = slice_begin();
    for (int i = 0; i < db_count(); i++) {
        uint64_t cursor = 0;
        do {
            cursor = db_scan(db_at(i), cursor, SLOT_ANY, KEYS_PER_STEP, queue_record, db_at(i));
            keyspace_events_settle(false);
            if (!slice_is_over(slice)) continue;
            news->pause();
            slice = slice_begin();
        } while (cursor != 0);
    }
}

/* ---- Subscriptions ---- */

static void review(void) {
    static GateWatcher watcher = {.after_event = after_event};
    events.types = events.types_with_subkeys = 0;
    CHAIN_EACH (Subscription, subscription, &events.subscriptions, link) {
        events.types |= subscription->terms.types;
        if (subscription->terms.with_subkeys)
            events.types_with_subkeys |= subscription->terms.types;
    }
    bool listens = events.types || events.expects_intrusions;
    if (listens && !chain_is_linked(&watcher.link)) gate_watch(&watcher);
    if (!listens && chain_is_linked(&watcher.link)) gate_unwatch(&watcher);
    dispatch_set_wrapper(listens ? wrap_command : NULL);
    bool hears_loads = events.types & REDISMODULE_NOTIFY_LOADED;
    news_listen(NEWS_KEY_LOADED, hears_loads ? on_key_loaded : NULL);
    news_listen(NEWS_ASIDE_ADOPTED, hears_loads ? on_adopted : NULL);
}

void keyspace_events_expect_intrusions(bool are_expected) {
    events.expects_intrusions = are_expected;
    review();
}

void keyspace_events_hold(bool is_held) { events.holds += is_held ? 1U : -1U; }

void keyspace_events_intrude(bool has_begun) { events.intrusions += has_begun ? 1U : -1U; }

bool keyspace_events_is_intruded(void) { return events.intrusions > 0; }

static int add(Terms terms) {
    if (!terms.plain && !terms.with_subkeys) return REDISMODULE_ERR;
    Subscription *subscription = mem_alloc(sizeof *subscription);
    *subscription = (Subscription){.terms = terms};
    chain_append(&events.subscriptions, &subscription->link);
    review();
    return REDISMODULE_OK;
}

static bool is_same(const Terms *a, const Terms *b) {
    return a->types == b->types && a->flags == b->flags && a->plain == b->plain &&
           a->with_subkeys == b->with_subkeys;
}

/* Ends the module's subscriptions that have these terms, or with NULL, all of them. */
static int end(const Module *module, const Terms *terms) {
    bool has_ended = false;
    CHAIN_EACH (Subscription, subscription, &events.subscriptions, link) {
        if (subscription->terms.module != module) continue;
        if (terms && !is_same(&subscription->terms, terms)) continue;
        subscription->terms = (Terms){0};
        events.has_ended_subscriptions = has_ended = true;
    }
    free_ended_subscriptions();
    review();
    return api_status(has_ended);
}

static int subscribe(RedisModuleCtx *ctx, int types, RedisModuleNotificationFunc callback) {
    return add((Terms){ctx->module, types, .plain = callback});
}

static int subscribe_with_subkeys(RedisModuleCtx *ctx, int types, int flags,
                                  RedisModuleNotificationWithSubkeysFunc callback) {
    return add((Terms){ctx->module, types, flags, .with_subkeys = callback});
}

static int unsubscribe(RedisModuleCtx *ctx, int types, RedisModuleNotificationFunc callback) {
    return ctx ? end(ctx->module, &(Terms){.types = types, .plain = callback}) : REDISMODULE_ERR;
}

static int unsubscribe_with_subkeys(RedisModuleCtx *ctx, int types, int flags,
                                    RedisModuleNotificationWithSubkeysFunc callback) {
    Terms terms = {.types = types, .flags = flags, .with_subkeys = callback};
    return ctx ? end(ctx->module, &terms) : REDISMODULE_ERR;
}

/* ---- What modules raise and ask ---- */

static int add_job(RedisModuleCtx *ctx, RedisModulePostNotificationJobFunc run, void *data,
                   void (*free_data)(void *data)) {
    if (checks_conditions() & (CONDITION_LOADING | CONDITION_READ_ONLY)) return REDISMODULE_ERR;
    Job *job = mem_alloc(sizeof *job);
    *job = (Job){.module = ctx->module, .db = ctx->db, run, free_data, data};
    chain_append(&events.jobs, &job->link);
    settle_soon();
    return REDISMODULE_OK;
}

static int notify_with_subkeys(RedisModuleCtx *ctx, int type, const char *name,
                               RedisModuleString *key, RedisModuleString **subkeys, int count) {
    if (!ctx) return REDISMODULE_ERR;
    size_t field_count = subkeys ? (size_t)MAX(count, 0) : 0;
    Str *fields = module_string_views(subkeys, field_count);
    Event event = {.name = name, .fields = fields, field_count, 1};
    queue(type, ctx->db, module_string_str(key), &event);
    keyspace_events_settle(false);
    for (int bit = 2; letters[bit]; bit++) {
        if (!(type >> bit & 1) || !notify_wants(letters[bit])) continue;
        notify_publish(ctx->db, module_string_str(key), &event);
        break;
    }
    mem_free(fields);
    return REDISMODULE_OK;
}

static int notify(RedisModuleCtx *ctx, int type, const char *name, RedisModuleString *key) {
    return notify_with_subkeys(ctx, type, name, key, NULL, 0);
}

static int get_configured_types(void) {
    int types = 0;
    for (int bit = 0; letters[bit]; bit++) types |= notify_wants(letters[bit]) << bit;
    return types;
}

static int get_all_types(void) { return _REDISMODULE_NOTIFY_NEXT - 1; }

static void forget(Module *module) {
    end(module, NULL);
    CHAIN_EACH (Job, job, &events.jobs, link) {
        if (job->module != module) continue;
        chain_remove(&events.jobs, &job->link);
        free_job(job);
    }
}

void module_register_keyspace_events(void) {
    static const ApiRow rows[] = {
        API(SubscribeToKeyspaceEvents, subscribe),
        API(SubscribeToKeyspaceEventsWithSubkeys, subscribe_with_subkeys),
        API(UnsubscribeFromKeyspaceEvents, unsubscribe),
        API(UnsubscribeFromKeyspaceEventsWithSubkeys, unsubscribe_with_subkeys),
        API(AddPostNotificationJob, add_job),
        API(NotifyKeyspaceEvent, notify),
        API(NotifyKeyspaceEventWithSubkeys, notify_with_subkeys),
        API(GetNotifyKeyspaceEvents, get_configured_types),
        API(GetKeyspaceNotificationFlagsAll, get_all_types),
    };
    static const ModuleHooks hooks = {.forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}

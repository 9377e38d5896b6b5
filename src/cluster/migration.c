/* A migration goes in rounds, each of which waits for all its replies:
 *
 *     AUTH and SELECT, if the connection needs them -> a RESTORE for each key -> delete those taken
 *
 * The first is a round of its own, so that no key lands in the wrong database. A key has another
 * round if it has changed meanwhile (cluster/moving.h), or if the target wants the other dialect.
 *
 * Replies may come in the middle of a slow script, so their handlers only take notes, and `advance`
 * touches the data as a sequel. An atomic call cannot return to the loop, and runs a second one. */
#include "cluster/migration.h"

#include "base/mem.h"
#include "base/number.h"
#include "cluster/cluster.h"
#include "cluster/moving.h"
#include "event/task.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/dispatch.h"
#include "exec/pause.h"
#include "persist/rdb/write.h"
#include "replication/replication.h"

enum { TICK_MS = 10, MAX_ROUNDS = 32, ERROR_ECHO_MAX = 512 };
enum { TAG_OTHER = 1, TAG_SELECT, TAG_FIRST_ITEM };

typedef enum { ITEM_DUE, ITEM_SENT, ITEM_TAKEN, ITEM_SETTLED } ItemState;

typedef struct {
    MovingKey moving;
    ItemState state;
    bool is_there; /* the target has a version of it from us */
    bool uses_other_dialect;
} Item;

typedef struct {
    MigrationOrder order;
    Db *db;
    Command *command;
    Client *client; /* NULL if it has gone, or is not parked */
    Parking parking;

    Target *target;
    bool was_answered, is_cut_off, began_on_replica;
    int rounds;
    TimerId timer;
    uint64_t traffic_bytes; /* when it was last seen to grow */
    int64_t traffic_us;
    Buf error; /* the first */

    Link listed;
    size_t count;
    Item items[];
} Migration;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define EACH_ITEM(item, migration)                                                                 \
    for (Item *item = (migration)->items; item < (migration)->items + (migration)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

static Loop *main_loop, *side_loop;
static Chain under_way;
static void advance_all(void);
static Sequel sequel = {.run = advance_all};

static PRINTF_LIKE(2) void fail(Migration *migration, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (migration->error.len == 0) buf_vprintf(&migration->error, format, arguments);
    va_end(arguments);
}

/* ---- Hearing from the target ---- */

static bool is_waiting(const Migration *migration) {
    return migration->target && !migration->is_cut_off &&
           remote_unanswered(migration->target->remote) > 0;
}

static bool blames_version(const Response *error) {
    return str_equal(error->text, STR("ERR DUMP payload version or checksum are wrong"));
}

static void on_answered(void *context, uint64_t tag, const Response *response) {
    Migration *migration = context;
    Item *item = tag >= TAG_FIRST_ITEM ? &migration->items[tag - TAG_FIRST_ITEM] : NULL;
    migration->was_answered = true;
    if (response->type == RESPONSE_ERROR) {
        if (item && blames_version(response) && !item->uses_other_dialect) {
            item->uses_other_dialect = true;
            item->state = ITEM_DUE;
        } else {
            fail(migration, "ERR Target instance replied with error: %.*s",
                 STR_ARG(str_head(response->text, ERROR_ECHO_MAX)));
        }
    } else if (tag == TAG_SELECT) {
        migration->target->is_greeted = migration->error.len == 0;
        migration->target->db = migration->order.db;
    } else if (item && response->type == RESPONSE_STATUS && str_is(response->text, "ok")) {
        item->is_there = true;
        item->state = ITEM_TAKEN;
    } else if (item) {
        fail(migration, "ERR Target instance replied to RESTORE with neither OK nor an error");
    }
    if (!is_waiting(migration)) dispatch_add_sequel(&sequel);
}

static void cut_off(Migration *migration) {
    const Wire *wire = migration->target->remote->wire;
    fail(migration, "IOERR error or timeout %s to target instance",
         output_is_empty(&wire->output) ? "reading" : "writing");
    migration->is_cut_off = true;
}

/* A connection that was kept may have been closed just as it was taken, which is no failure. */
static void on_lost(void *context) {
    Migration *migration = context;
    if (migration->target->is_reused && !migration->was_answered) {
        EACH_ITEM (item, migration)
            if (item->state == ITEM_SENT) item->state = ITEM_DUE;
    } else if (is_waiting(migration)) {
        cut_off(migration);
    }
    migration->target = NULL;
    dispatch_add_sequel(&sequel);
}

/* The timeout is for a silence, and not for the whole. */
static int64_t tick(UNUSED Loop *loop, void *context) {
    Migration *migration = context;
    int64_t now_us = clock_monotonic_us();
    if (is_waiting(migration)) {
        const Connection *connection = &migration->target->remote->wire->connection;
        uint64_t bytes = connection->sent_bytes + connection->received_bytes;
        if (bytes != migration->traffic_bytes) migration->traffic_us = now_us;
        migration->traffic_bytes = bytes;
        if ((now_us - migration->traffic_us) / 1000 >= migration->order.timeout_ms)
            cut_off(migration);
    }
    if (!is_waiting(migration)) dispatch_add_sequel(&sequel);
    return TICK_MS;
}

/* ---- Sending ---- */

static void send_greeting(Migration *migration) {
    Remote *remote = migration->target->remote;
    TargetName name = migration->order.target;
    if (!migration->target->is_greeted) {
        if (name.user.ptr) REMOTE_ASK(remote, TAG_OTHER, STR("AUTH"), name.user, name.password);
        else if (name.password.ptr) REMOTE_ASK(remote, TAG_OTHER, STR("AUTH"), name.password);
    }
    char db[NUMBER_MAX_LEN];
    REMOTE_ASK(remote, TAG_SELECT, STR("SELECT"), {db, number_format(db, migration->order.db)});
}

/* Returns false if no dialect that is left to try can hold the value. */
static bool write_payload(Buf *payload, Item *item, const Record *record, int db) {
    RdbDialect chosen = rdb_chosen_dialect();
    if (!item->uses_other_dialect && rdb_write_payload(payload, record, db, chosen)) return true;
    item->uses_other_dialect = true;
    return rdb_write_payload(payload, record, db,
                             chosen == DIALECT_REDIS ? DIALECT_VALKEY : DIALECT_REDIS);
}

static void send_restore(Migration *migration, Item *item, const Record *record) {
    Buf payload = {0};
    if (write_payload(&payload, item, record, db_index(migration->db))) {
        Deadline deadline = record_deadline(record);
        int64_t ttl_ms = deadline == NO_DEADLINE ? 0 : MAX((int64_t)deadline - clock_now_ms(), 1);
        char ttl[NUMBER_MAX_LEN];
        Str argv[] = {cluster_is_enabled() ? STR("RESTORE-ASKING") : STR("RESTORE"),
                      item->moving.key.name,
                      {ttl, number_format(ttl, ttl_ms)},
                      buf_str(&payload),
                      STR("REPLACE")};
        remote_ask(migration->target->remote, TAG_FIRST_ITEM + (size_t)(item - migration->items),
                   argv, COUNT_OF(argv) - !(migration->order.replaces || item->is_there));
    } else if (record_type(record) == TYPE_MODULE) {
        fail(migration, RDB_UNSAVED_ERROR);
    } else {
        fail(migration, "ERR Valkey's format has no room for this stream's idempotent producers "
                        "or released entries");
    }
    buf_free(&payload);
}

/* A key that a script has deleted must not live on. One that went for any other cause, such as the
 * loss of its slot, may be the only copy there. */
static void send_item(Migration *migration, Item *item) {
    Remote *remote = migration->target->remote;
    const Record *record = db_settle(migration->db, item->moving.key);
    item->state = record ? ITEM_SENT : ITEM_SETTLED;
    if (record) {
        send_restore(migration, item, record);
    } else if (item->is_there && item->moving.is_changed_by_script) {
        if (cluster_is_enabled()) REMOTE_ASK(remote, TAG_OTHER, STR("ASKING"));
        REMOTE_ASK(remote, TAG_OTHER, STR("DEL"), item->moving.key.name);
    }
    item->moving.is_changed = item->moving.is_changed_by_script = false;
}

static void send_round(Migration *migration) {
    static const TargetHandlers handlers = {on_answered, on_lost};
    if (!migration->target)
        migration->target = target_take(migration->order.target, &handlers, migration);
    if (!migration->target->is_greeted || migration->target->db != migration->order.db)
        send_greeting(migration);
    else
        EACH_ITEM (item, migration)
            if (item->state == ITEM_DUE) send_item(migration, item);
    remote_flush(migration->target->remote);
    migration->traffic_us = clock_monotonic_us();
}

/* ---- Settling ---- */

static void delete_key(const Migration *migration, Key key) {
    Entry entry = entry_open(migration->db, key);
    if (!entry.record) return;
    entry_delete_aloud(&entry);
    EFFECT(migration->db, STR("DEL"), key.name);
}

/* Returns whether any key needs another round. */
static bool settle_items(Migration *migration) {
    bool has_more = false;
    EACH_ITEM (item, migration) {
        if (item->state == ITEM_TAKEN) {
            bool is_stale = item->moving.is_changed && !migration->order.copies;
            item->state = is_stale ? ITEM_DUE : ITEM_SETTLED;
            if (!is_stale && !migration->order.copies) delete_key(migration, item->moving.key);
        }
        has_more |= item->state == ITEM_DUE;
    }
    return has_more;
}

/* Call when it is not waiting. Returns false once it is over. */
static bool advance(Migration *migration) {
    if (replication_is_replica() && !migration->began_on_replica) {
        fail(migration, "READONLY You can't write against a read only replica.");
        return false;
    }
    while (settle_items(migration) && !migration->is_cut_off && migration->error.len == 0) {
        if (++migration->rounds > MAX_ROUNDS) {
            fail(migration, "TRYAGAIN A key kept changing while it was being migrated");
            break;
        }
        send_round(migration);
        if (is_waiting(migration)) return true;
    }
    return false;
}

/* ---- Beginning and ending ---- */

static Str copy(Str text) {
    return text.ptr ? (Str){memcpy(mem_alloc(text.len + 1), text.ptr, text.len), text.len} : text;
}

static void destroy(Migration *migration) {
    TargetName name = migration->order.target;
    EACH_ITEM (item, migration) moving_end(&item->moving);
    if (migration->target) target_give_back(migration->target);
    if (chain_is_linked(&migration->listed)) chain_remove(&under_way, &migration->listed);
    loop_delete_timer(name.loop, migration->timer);
    mem_free((char *)name.host.ptr);
    mem_free((char *)name.user.ptr);
    mem_free((char *)name.password.ptr);
    buf_free(&migration->error);
    mem_free(migration);
}

static void reply_outcome(Migration *migration, Reply *reply) {
    if (migration->error.len > 0) reply_error(reply, "%s", buf_cstr(&migration->error));
    else if (migration->count > 0) reply_ok(reply);
    else reply_status(reply, "NOKEY");
}

static void finish(Migration *migration) {
    Client *client = migration->client;
    if (client) {
        client->wrote_at = effects_offset();
        client_resume(client);
        reply_outcome(migration, client_reply(client));
    }
    if (migration->error.len > 0) migration->command->stats.failed++;
    destroy(migration);
}

static void advance_all(void) {
    if (pause_holds(CMD_WRITE) || checks_conditions() & CONDITION_LOADING) return;
    clock_advance();
    CHAIN_EACH (Migration, migration, &under_way, listed)
        if (!is_waiting(migration) && !advance(migration)) finish(migration);
}

/* The keys go on moving, or the client could not tell where they are even by looking. */
static void on_client_gone(Parking *parking) {
    CONTAINER_OF(parking, Migration, parking)->client = NULL;
}

static Migration *create(const Call *call, MigrationOrder order, Loop *loop) {
    order.target = (TargetName){loop, copy(order.target.host), order.target.port,
                                copy(order.target.user), copy(order.target.password)};
    Migration *migration =
        mem_alloc(sizeof *migration + (order.keys.end - order.keys.first) * sizeof(Item));
    *migration = (Migration){order,
                             call->db,
                             call->command,
                             .parking.cancel = on_client_gone,
                             .began_on_replica = replication_is_replica(),
                             .timer = loop_add_timer(loop, TICK_MS, tick, migration, NULL)};
    for (size_t i = order.keys.first; i < order.keys.end; i++) {
        Key key = call_key(call, i);
        if (!db_read(call->db, key) || moving_has(key)) continue;
        Item *item = &migration->items[migration->count++];
        *item = (Item){.state = ITEM_DUE};
        moving_begin(&item->moving, call->db, key);
    }
    return migration;
}

/* Only a script can get here with a key that is moving, by not naming it. */
static bool check_atomic(Call *call, KeyRange keys) {
    for (size_t i = keys.first; i < keys.end; i++)
        if (moving_has(call_key(call, i)))
            return call_refuse(call, "TRYAGAIN The key is being migrated already");
    if (side_loop) return true;
    Loop *loop = loop_create(1);
    if (loop && task_start(loop)) side_loop = loop;
    else if (loop) loop_destroy(loop);
    return side_loop || call_refuse(call, "IOERR error or timeout connecting to the client");
}

static void run_atomic(Migration *migration) {
    task_postpone(true);
    while (advance(migration))
        while (is_waiting(migration)) loop_run_once(side_loop, LOOP_EVERYTHING);
    task_postpone(false);
}

void migration_run(Call *call, const MigrationOrder *order) {
    call_own_effects(call);
    if (call->atomic && !check_atomic(call, order->keys)) return;
    Migration *migration = create(call, *order, call->atomic ? side_loop : main_loop);
    if (call->atomic) {
        run_atomic(migration);
    } else if (advance(migration)) {
        chain_append(&under_way, &migration->listed);
        if (call->client->halt & HALT_CLOSED) return; /* by a notification of the look-ups */
        migration->client = call->client;
        client_park(call->client, &migration->parking);
        return;
    }
    reply_outcome(migration, call->reply);
    destroy(migration);
}

void migration_start(Loop *loop) { main_loop = loop; }

void migration_stop(void) {
    CHAIN_EACH (Migration, migration, &under_way, listed) {
        if (migration->client) client_cancel_parking(migration->client);
        destroy(migration);
    }
    target_close_idle();
    if (side_loop) loop_destroy(side_loop);
}

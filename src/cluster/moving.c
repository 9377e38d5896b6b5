/* While any key is moving, this watches the gate and is asked about each command. */
#include "cluster/moving.h"

#include "base/mem.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/saved.h"
#include "exec/traffic.h"
#include "exec/transaction.h"
#include "store/gate.h"

static Roster roster;
/* The keys that a script has changed without naming them. Until those have settled no script may
 * run, or a busy key would never get across. */
static size_t scripted_count;

/* Names count whatever their database, since MOVE, COPY and a transaction can reach any. */
bool moving_has(Key key) { return roster_find(&roster, 0, key); }

bool moving_has_slot(unsigned slot) {
    CHAIN_EACH (Topic, topic, &roster.topics, listed)
        if (db_hash_slot(topic->key.hash) == slot) return true;
    return false;
}

/* ---- Who waits ---- */

static bool touches(const Call *call) {
    const CommandRow *row = &call->command->row;
    if (row->flags & CMD_RUNS_SCRIPT && scripted_count > 0) return true;
    if (!row->keys[0].kind && !call->command->find_keys)
        return row->flags & CMD_WRITE && row->categories & ACL_KEYSPACE;
    Places keys = {0};
    command_list_keys(call->command, call->argv, call->argc, &keys);
    bool is_moving = false;
    for (size_t i = 0; i < keys.count; i++)
        is_moving |= moving_has(call_key(call, keys.all[i].index));
    mem_free(keys.all);
    return is_moving;
}

static bool detains(const Call *call) {
    if (!(call->command->row.flags & CMD_RUNS_QUEUE)) return touches(call);
    const Buf *queue = transaction_requests(call->client);
    for (size_t offset = 0; queue && offset < queue->len;) {
        Call queued = saved_take(queue, &offset, call->client);
        if (touches(&queued)) return true;
    }
    return false;
}

/* ---- What could not wait ---- */

static bool is_script_running(void) {
    const Client *client = dispatch_current_client();
    if (!client || !client->last_command) return false;
    unsigned flags = client->last_command->row.flags;
    if (flags & CMD_RUNS_QUEUE) flags = transaction_state(client).command_flags;
    return flags & CMD_RUNS_SCRIPT;
}

static void note_change(const Topic *topic, const Db *db) {
    MovingKey *moving = CONTAINER_OF(topic->seats.first, Seat, in_topic)->owner;
    if (moving->db != db) return;
    moving->is_changed = true;
    if (!is_script_running()) return;
    scripted_count += !moving->holds_scripts;
    moving->is_changed_by_script = moving->holds_scripts = true;
}

static void after_event(UNUSED GateWatcher *watcher, Db *db, Key key, const Event *event) {
    if (!event_is_change(event) || event->is_expiry || event->class == EVENT_EXPIRED ||
        event->class == EVENT_EVICTED)
        return;
    const Topic *topic = roster_find(&roster, 0, key);
    if (topic) note_change(topic, db);
}

static void before_replacing(UNUSED GateWatcher *watcher, Db *db, UNUSED Db *source) {
    CHAIN_EACH (Topic, topic, &roster.topics, listed) note_change(topic, db);
}

static GateWatcher watcher = {.after_event = after_event, .before_replacing = before_replacing};

/* ---- Beginning and ending ---- */

void moving_begin(MovingKey *moving, const Db *db, Key key) {
    if (roster_topic_count(&roster) == 0) {
        gate_watch(&watcher);
        checks_set_detainer(detains);
    }
    *moving = (MovingKey){.db = db};
    moving->key = roster_join(&roster, 0, key, moving, &moving->seats)->topic->key;
}

void moving_end(MovingKey *moving) {
    roster_leave_all(&roster, &moving->seats);
    scripted_count -= moving->holds_scripts;
    traffic_end_stall();
    if (roster_topic_count(&roster) > 0) return;
    gate_unwatch(&watcher);
    checks_set_detainer(NULL);
}

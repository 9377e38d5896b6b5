/* Waiting clients sit in a roster of keys, which listens at the gate while anyone waits. A key that
 * changes is noted, and its waiters are served once the command or transaction that changed it is
 * over, so they see only its end result. */
#include "exec/blocking.h"

#include <math.h>
#include <stdatomic.h>

#include "base/decimal.h"
#include "base/mem.h"
#include "base/stats.h"
#include "exec/acl/acl.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/observe/timing.h"
#include "exec/pause.h"
#include "exec/roster.h"
#include "exec/routing.h"
#include "exec/saved.h"

typedef struct {
    Parking parking;
    Client *client;
    Delegate *delegate;
    Buf request;
    Chain seats;
    TimerId timer, retry;
    uint64_t ticks; /* that its attempts have taken */
    ValueType type;
    bool wakes_on_loss;
    bool waits_on; /* set when it has been run again and still found nothing */
} Waiter;

/* What has happened to a topic's key, as far as delegates care. */
enum { NOTE_APPEARED = 1, NOTE_SIGNALLED = 2 };

/* A copy, since the topic may be gone when its turn comes. */
typedef struct {
    Link link;
    Db *db;
    Key key;
    char name[];
} ReadyKey;

static struct {
    Loop *loop;
    Roster roster;
    Chain ready;
    Link *next_seat; /* of the key being served */
    size_t delegate_count, timed_count;
    bool was_paused; /* some waiter has been passed over because of a pause */
} blocking;

static GateWatcher watcher;

static void waiter_free(Waiter *waiter, bool is_answered) {
    if (waiter->delegate) {
        blocking.delegate_count--;
        waiter->delegate->end(waiter->delegate, is_answered);
    }
    CHAIN_EACH (Seat, seat, &waiter->seats, in_owner)
        if (blocking.next_seat == &seat->in_topic) blocking.next_seat = seat->in_topic.next;
    roster_leave_all(&blocking.roster, &waiter->seats);
    if (roster_topic_count(&blocking.roster) == 0 && chain_is_linked(&watcher.link))
        gate_unwatch(&watcher);
    blocking.timed_count -= waiter->timer != 0;
    if (waiter->timer) loop_delete_timer(blocking.loop, waiter->timer);
    if (waiter->retry) loop_delete_timer(blocking.loop, waiter->retry);
    client_set_share(waiter->client, SHARE_COMMANDS, 0);
    client_set_share(waiter->client, SHARE_AWAITED_KEYS, 0);
    buf_free(&waiter->request);
    mem_free(waiter);
}

static void cancel(Parking *parking) { waiter_free(CONTAINER_OF(parking, Waiter, parking), false); }

static Waiter *waiter_of(const Client *client) {
    Parking *parking = client->parking;
    return parking && parking->cancel == cancel ? CONTAINER_OF(parking, Waiter, parking) : NULL;
}

bool blocking_defer_ticks(const Client *client, uint64_t ticks) {
    Waiter *waiter = waiter_of(client);
    if (waiter) waiter->ticks += ticks;
    return waiter != NULL;
}

/* ---- Waking ---- */

/* Its user's rights may have changed since it began to wait, and so may its slot. */
static void check_and_run(Call *call) {
    unsigned conditions = checks_conditions();
    Meter meter = conditions & CONDITION_METERED ? routing_begin_meter(call) : (Meter){0};
    if (acl_check(call, ROUTE_DIRECT) &&
        (!(conditions & CONDITION_CLUSTER) || routing_check_again(call, false)))
        dispatch_again(call);
    else call->command->stats.rejected++;
    if (conditions & CONDITION_METERED) routing_end_meter(call, meter, true);
}

/* One try at answering a waiter. If the client is closed meanwhile, the waiter is gone, but the
 * request must last to the end. */
typedef struct {
    Buf request;
    Call call;
    uint64_t ticks, start;
    Readers withheld; /* before it */
} Attempt;

static Attempt begin_attempt(Waiter *waiter) {
    Attempt attempt = {waiter->request, .ticks = waiter->ticks, .start = clock_ticks()};
    waiter->request = (Buf){0};
    attempt.call = saved_take(&attempt.request, &(size_t){0}, waiter->client);
    attempt.call.reply = client_reply(waiter->client);
    unsigned mode = waiter->client->mode;
    attempt.withheld = effects_withhold_also((mode & MODE_UNLOGGED ? READERS_LOG : 0) |
                                             (mode & MODE_UNREPLICATED ? READERS_REPLICAS : 0));
    if (waiter->delegate) attempt.start -= atomic_exchange(&waiter->delegate->ticks, 0);
    return attempt;
}

static void end_attempt(Attempt *attempt, bool waits_on) {
    effects_withhold(attempt->withheld);
    Waiter *waiter = waiter_of(attempt->call.client);
    uint64_t ticks = attempt->ticks + timing_finish_retry(&attempt->call, attempt->start);
    if (waiter && waits_on) {
        waiter->request = attempt->request;
        waiter->ticks = ticks;
        return;
    }
    timing_finish_wait(&attempt->call, ticks);
    if (waiter) {
        client_resume(waiter->client);
        waiter_free(waiter, true);
    }
    buf_free(&attempt->request);
}

static void run_again(Waiter *waiter, Key key) {
    Delegate *delegate = waiter->delegate;
    Attempt attempt = begin_attempt(waiter);
    if (delegate) {
        end_attempt(&attempt, !delegate->offer(delegate, &attempt.call, key.name));
        return;
    }
    waiter->waits_on = false;
    check_and_run(&attempt.call);
    end_attempt(&attempt, waiter_of(attempt.call.client) && waiter->waits_on);
}

bool blocking_is_answering(const Client *client) {
    const Waiter *waiter = waiter_of(client);
    return waiter && !waiter->request.ptr;
}

void blocking_answer(Client *client, void (*answer)(Delegate *delegate, Call *call)) {
    Waiter *waiter = waiter_of(client);
    Attempt attempt = begin_attempt(waiter);
    answer(waiter->delegate, &attempt.call);
    end_attempt(&attempt, false);
}

static bool is_ready_for(const Waiter *waiter, const Record *record, unsigned notes) {
    if (!record) return waiter->wakes_on_loss;
    ValueType type = record_type(record);
    if (!waiter->delegate) return waiter->wakes_on_loss || type == waiter->type;
    return notes & NOTE_SIGNALLED ||
           (notes & NOTE_APPEARED && type != TYPE_STRING && type != TYPE_SET && type != TYPE_HASH);
}

static void serve_key(Db *db, Key key) {
    const Topic *topic = roster_find(&blocking.roster, db_index(db), key);
    unsigned notes = topic ? topic->notes : 0;
    bool was_there = db_glance(db, key), is_held = false;
    for (blocking.next_seat = topic ? topic->seats.first : NULL; blocking.next_seat;) {
        Waiter *waiter = CONTAINER_OF(blocking.next_seat, Seat, in_topic)->owner;
        const Record *record = db_glance(db, key);
        if (!record && was_there) break; /* earlier waiters have taken it all */
        blocking.next_seat = blocking.next_seat->next;
        if (!is_ready_for(waiter, record, notes)) continue;
        if (!pause_holds(waiter->client->last_command->row.flags)) run_again(waiter, key);
        else blocking.was_paused = is_held = true;
    }
    blocking.next_seat = NULL;

    /* It stayed marked so far, or the waiters' own changes would have queued it again. */
    Topic *left = roster_find(&blocking.roster, db_index(db), key);
    if (left) left->is_marked = false;
    if (left && !is_held) left->notes = 0;
}

static void serve_ready_keys(void) {
    while (blocking.ready.first) {
        ReadyKey *ready = CONTAINER_OF(blocking.ready.first, ReadyKey, link);
        chain_remove(&blocking.ready, &ready->link);
        serve_key(ready->db, ready->key);
        mem_free(ready);
    }
}

static void note_ready(Db *db, Topic *topic, unsigned notes) {
    static Sequel sequel = {.run = serve_ready_keys};
    if (topic) topic->notes |= notes;
    if (!topic || topic->is_marked) return;
    topic->is_marked = true;
    Str name = topic->key.name;
    ReadyKey *ready = mem_alloc(sizeof *ready + name.len);
    *ready = (ReadyKey){.db = db, .key = {{ready->name, name.len}, topic->key.hash}};
    str_copy(ready->name, name);
    chain_append(&blocking.ready, &ready->link);
    dispatch_add_sequel(&sequel);
}

void blocking_end_pause(void) {
    if (!blocking.was_paused) return;
    blocking.was_paused = false;
    CHAIN_EACH (Topic, topic, &blocking.roster.topics, listed)
        note_ready(db_at(topic->scope), topic, 0);
}

void blocking_signal(Db *db, Key key) {
    note_ready(db, roster_find(&blocking.roster, db_index(db), key), NOTE_SIGNALLED);
}

static void after_event(UNUSED GateWatcher *self, Db *db, Key key, const Event *event) {
    bool wakes = event_is_change(event) && !event->wakes_nobody;
    bool appears = blocking.delegate_count > 0 &&
                   (event->class == EVENT_NEW || event->class == EVENT_OVERWRITTEN ||
                    (wakes && event->class == EVENT_STREAM));
    if (wakes || appears)
        note_ready(db, roster_find(&blocking.roster, db_index(db), key),
                   appears ? NOTE_APPEARED : 0);
}

static void before_replacing(UNUSED GateWatcher *self, Db *db, UNUSED Db *source) {
    CHAIN_EACH (Topic, topic, &blocking.roster.topics, listed)
        if (topic->scope == db_index(db)) note_ready(db, topic, NOTE_APPEARED);
}

static GateWatcher watcher = {.after_event = after_event, .before_replacing = before_replacing};

/* ---- Waiting ---- */

static void interrupt(Parking *parking, const char *error) {
    Waiter *waiter = CONTAINER_OF(parking, Waiter, parking);
    if (blocking_is_answering(waiter->client)) return;
    Attempt attempt = begin_attempt(waiter);
    if (waiter->delegate) waiter->delegate->interrupt(waiter->delegate, &attempt.call, error);
    else if (error) reply_error(attempt.call.reply, "%s", error);
    else reply_null_array(attempt.call.reply);
    end_attempt(&attempt, false);
}

bool blocking_interrupt(Client *client, bool with_error) {
    Parking *parking = client->parking;
    const Waiter *waiter = waiter_of(client);
    if (!parking || !parking->interrupt) return false;
    if (waiter && waiter->delegate && waiter->delegate->is_steadfast) return false;
    parking->interrupt(parking,
                       with_error ? "UNBLOCKED client unblocked via CLIENT UNBLOCK" : NULL);
    return true;
}

void blocking_review(bool (*may_go_on)(const Call *call, Buf *error)) {
    if (roster_topic_count(&blocking.roster) == 0) return;
    for (Link *link = client_list()->first, *next; link; link = next) {
        next = link->next; /* the error may be too much for its output, and close it */
        Waiter *waiter = waiter_of(CONTAINER_OF(link, Client, listed));
        if (!waiter || !waiter->seats.first || blocking_is_answering(waiter->client)) continue;
        Call call = saved_take(&waiter->request, &(size_t){0}, waiter->client);
        Buf error = {0};
        if (!may_go_on(&call, &error)) interrupt(&waiter->parking, buf_cstr(&error));
        buf_free(&error);
    }
}

static int64_t on_timeout(UNUSED Loop *loop, void *parking) {
    clock_advance();
    interrupt(parking, NULL);
    return TIMER_DONE;
}

static int64_t on_retry(UNUSED Loop *loop, void *context) {
    Waiter *waiter = context;
    waiter->retry = 0;
    clock_advance();
    CHAIN_EACH (Seat, seat, &waiter->seats, in_owner)
        note_ready(waiter->client->db, seat->topic, 0);
    return TIMER_DONE;
}

static void schedule_retry(Waiter *waiter, int64_t delay_ms) {
    if (waiter->retry) loop_delete_timer(blocking.loop, waiter->retry);
    waiter->retry = delay_ms ? loop_add_timer(blocking.loop, delay_ms, on_retry, waiter, NULL) : 0;
}

/* Comes before the waiter is made, since closing the client would free that. */
static bool has_room_for_keys(const Call *call, Wait wait) {
    const Str *names = wait.keys ? wait.keys : call->argv;
    size_t bytes = 0;
    for (size_t i = 0; i < wait.key_count; i++)
        bytes += roster_seat_bytes(names[wait.first_key + i]);
    client_set_share(call->client, SHARE_AWAITED_KEYS, bytes);
    return limits_check_total(call->client);
}

bool blocking_wait(Call *call, Wait wait) {
    Client *client = call->client;
    if (call->atomic || client->halt & HALT_CLOSED) return false;
    Waiter *waiter = waiter_of(client);
    if (waiter) {
        schedule_retry(waiter, wait.retry_ms);
        return waiter->waits_on = true;
    }
    if (!has_room_for_keys(call, wait)) return false;

    waiter = mem_alloc(sizeof *waiter);
    *waiter =
        (Waiter){.parking = {.cancel = cancel, .interrupt = interrupt, .waits_for_others = true},
                 .client = client,
                 .delegate = wait.delegate,
                 .type = wait.type,
                 .wakes_on_loss = wait.wakes_on_loss};
    saved_append(&waiter->request, call, wait.argv);
    client_set_share(client, SHARE_COMMANDS, waiter->request.len);
    blocking.delegate_count += wait.delegate != NULL;
    if (wait.key_count > 0 && !chain_is_linked(&watcher.link)) gate_watch(&watcher);
    for (size_t i = wait.first_key; i < wait.first_key + wait.key_count; i++)
        roster_join(&blocking.roster, db_index(wait.keys ? wait.db : call->db),
                    wait.keys ? db_key(wait.keys[i]) : call_key(call, i), waiter, &waiter->seats);
    blocking.timed_count += wait.timeout_ms != 0;
    if (wait.timeout_ms)
        waiter->timer =
            loop_add_timer(blocking.loop, wait.timeout_ms, on_timeout, &waiter->parking, NULL);
    schedule_retry(waiter, wait.retry_ms);
    client_park(client, &waiter->parking);
    return true;
}

static bool check_timeout(Call *call, long double milliseconds, int64_t *timeout_ms) {
    if (milliseconds < 0) {
        reply_error(call->reply, "ERR timeout is negative");
        return false;
    }
    if (milliseconds > (long double)(INT64_MAX - clock_now_ms())) {
        reply_error(call->reply, "ERR timeout is out of range");
        return false;
    }
    *timeout_ms = (int64_t)milliseconds;
    return true;
}

bool blocking_parse_seconds(Call *call, Str text, int64_t *timeout_ms) {
    long double seconds;
    if (decimal_parse(text, &seconds))
        return check_timeout(call, ceill(seconds * 1000), timeout_ms);
    reply_error(call->reply, "ERR timeout is not a float or out of range");
    return false;
}

bool blocking_parse_milliseconds(Call *call, Str text, int64_t *timeout_ms) {
    return call_parse_integer_or(call, text, timeout_ms,
                                 "ERR timeout is not an integer or out of range") &&
           check_timeout(call, (long double)*timeout_ms, timeout_ms);
}

static uint64_t count_keys(void) { return roster_topic_count(&blocking.roster); }

static uint64_t count_timed_waiters(void) { return blocking.timed_count; }

static bool wakes_on_loss(const Topic *topic) {
    CHAIN_EACH (Seat, seat, &topic->seats, in_topic)
        if (((const Waiter *)seat->owner)->wakes_on_loss) return true;
    return false;
}

static uint64_t count_keys_watched_for_loss(void) {
    uint64_t count = 0;
    CHAIN_EACH (Topic, topic, &blocking.roster.topics, listed) count += wakes_on_loss(topic);
    return count;
}

void blocking_register(void) {
    static const Stat rows[] = {
        {"Clients", "clients_in_timeout_table", .gauge = count_timed_waiters},
        {"Clients", "total_blocking_keys", .gauge = count_keys},
        {"Clients", "total_blocking_keys_on_nokey", .gauge = count_keys_watched_for_loss},
    };
    stats_register(rows, COUNT_OF(rows));
}

void blocking_start(Loop *loop) { blocking.loop = loop; }

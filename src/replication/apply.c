/* Commands run straight from the input, in batches that are prefetched as any client's are. They
 * pass none of the checks, and see keys that are past their deadline, since the primary says itself
 * what has expired.
 *
 * A transaction is not queued. It stays in the input until its EXEC is there, each of its commands
 * being vetted as it arrives, and is then run in one go. */
#include "replication/apply.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/stats.h"
#include "base/throttle.h"
#include "config/config.h"
#include "exec/batch.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/observe/timing.h"
#include "exec/replay.h"
#include "replication/drift.h"
#include "replication/history.h"
#include "replication/trim.h"
#include "store/durable.h"
#include "store/evict.h"
#include "store/gate.h"

enum { WARNING_PERIOD_MS = 10 * 1000 };

typedef enum {
    ORDER_RUN,
    ORDER_SKIP,
    ORDER_REPORT,
    ORDER_BEGIN,
    ORDER_END,
    ORDER_TRIM,
    ORDER_REFUSE,
} Order;

typedef enum { ERRORS_IGNORE, ERRORS_PANIC, ERRORS_PANIC_ON_REPLICAS } ErrorBehaviour;

static int error_behaviour;
static bool ignores_disk_errors;
static uint64_t failure_count;

/* The transaction at the front of the input. */
typedef struct {
    size_t vetted_bytes; /* 0 if there is none */
    RequestParser parser;
    bool is_whole, is_running;
} Transaction;

static struct Stream {
    Client *primary;
    Batch *batch;
    Arguments vetted;
    Transaction transaction;
    Str applied;      /* and not yet in the history */
    const Db *db;     /* selected at the end of that */
    uint64_t changes; /* gate_change_count at its beginning */
    uint64_t ticks, end_ticks;
    bool is_offset_asked;
    Buf cause;
} stream;

void apply_begin(Client *primary) {
    stream.primary = primary;
    stream.batch = batch_create();
}

void apply_end(void) {
    batch_free(stream.batch);
    mem_free(stream.vetted.items);
    buf_free(&stream.cause);
    stream = (struct Stream){0};
}

static COLD ApplyResult broken(const char *cause) {
    buf_append(&stream.cause, str_from(cause));
    return APPLY_BROKEN;
}

/* ---- Which commands run ---- */

/* These change no key, and so are passed over in a log. */
static bool is_heard(const Command *command) {
    static const char *const names[] = {"ping", "publish", "spublish", "script|flush"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(command->row.name, names[i]) == 0) return true;
    return false;
}

/* A script or a MIGRATE would hold the loop for as long as it liked. A primary sends their effects
 * instead. */
bool apply_is_barred(const Command *command) {
    return command->row.flags & CMD_RUNS_SCRIPT || command_moves_keys(command);
}

static NOINLINE Order judge_other(const Call *call) {
    Str name = call->argv[0], word = call->argc > 1 ? call->argv[1] : STR("");
    if (str_is(name, "multi")) return ORDER_BEGIN;
    if (str_is(name, "exec")) return ORDER_END;
    if (str_is(name, "replconf")) return str_is(word, "getack") ? ORDER_REPORT : ORDER_SKIP;
    /* These tell how a slot's move stands. The bus tells its outcome. */
    if (str_is(name, "cluster") && (str_is(word, "setslot") || str_is(word, "syncslots")))
        return ORDER_SKIP;
    if (trim_is_order(call->argv, call->argc)) return ORDER_TRIM;

    const Command *command = call->command;
    if (command && apply_is_barred(command)) {
        buf_printf(&stream.cause, "%s has no place in a primary's stream", command->row.name);
        return ORDER_REFUSE;
    }
    ReplayVerdict verdict = replay_judge(command, call->argv, call->argc, &stream.cause);
    if (verdict == REPLAY_REFUSE) return ORDER_REFUSE;
    if (!command || !command_accepts(command, call->argc)) return ORDER_SKIP;
    return verdict == REPLAY_RUN || is_heard(command) ? ORDER_RUN : ORDER_SKIP;
}

ALWAYS_INLINE Order judge(Call *call) {
    if (UNLIKELY(call->argc == 0)) return ORDER_SKIP;
    replay_resolve(call);
    bool is_usual =
        replay_is_write(call->command, call->argc) && !command_moves_keys(call->command);
    return LIKELY(is_usual) ? ORDER_RUN : judge_other(call);
}

/* Takes the next command off `rest`. */
static ApplyResult vet_command(Str *rest) {
    if (rest->len > 0 && rest->ptr[0] != '*') return broken("a transaction holds stray bytes");
    stream.vetted.count = 0;
    RequestLimits limits = {limits_max_bulk_len(), .trusted = true};
    RequestResult result = request_parse(&stream.transaction.parser, rest, limits, &stream.vetted);
    if (result == REQUEST_INCOMPLETE) return APPLY_STARVED;
    if (result != REQUEST_READY) return broken("a command is malformed");

    Call call = {.argv = stream.vetted.items, .argc = stream.vetted.count};
    if (call.argc > 0) call.command = command_resolve(call.argv, call.argc);
    Order order = judge(&call);
    if (order == ORDER_BEGIN) return broken("a transaction begins inside another");
    stream.transaction.is_whole = order == ORDER_END;
    return order == ORDER_REFUSE ? APPLY_DEFEATED : APPLY_ON;
}

static ApplyResult vet_transaction(void) {
    Transaction *transaction = &stream.transaction;
    Str input = stream.primary->connection.input;
    while (!transaction->is_whole) {
        Str rest = str_skip(input, transaction->vetted_bytes);
        ApplyResult result = vet_command(&rest);
        if (result != APPLY_ON) return result;
        transaction->vetted_bytes = input.len - rest.len;
    }
    return APPLY_ON;
}

/* ---- Running them ---- */

static COLD bool overrides_refusal(void) {
    static Throttle warnings;
    if (throttle_allows(&warnings, clock_steady_ms(), WARNING_PERIOD_MS))
        log_warning("The primary's writes %s: %s",
                    ignores_disk_errors ? "are applied in memory only" : "wait for the disk",
                    durable_refusal());
    return ignores_disk_errors;
}

ALWAYS_INLINE bool has_room(size_t bytes) {
    if (!durable_checks_writes()) return true;
    WriteVerdict verdict = durable_check_write(bytes);
    return LIKELY(verdict == WRITE_GOES) || (verdict == WRITE_REFUSED && overrides_refusal());
}

static COLD ApplyResult weigh_failure(void) {
    static Throttle warnings;
    if (!drift_is_allowed() || error_behaviour == ERRORS_PANIC) return APPLY_DEFEATED;
    drift_note();
    failure_count++;
    if (throttle_allows(&warnings, clock_steady_ms(), WARNING_PERIOD_MS))
        log_warning("Passed over a command of the primary, whose data differs from this replica's: "
                    "%s",
                    buf_cstr(&stream.cause));
    stream.cause.len = 0;
    return APPLY_ON;
}

ALWAYS_INLINE ApplyResult run(Call *call, size_t bytes) {
    if (call->command->row.flags & CMD_WRITE && !stream.transaction.is_running && !has_room(bytes))
        return APPLY_STALLED;
    return LIKELY(replay_run(call, dispatch_unchecked, &stream.cause)) ? APPLY_ON : weigh_failure();
}

static ApplyResult begin_transaction(size_t multi_bytes) {
    Transaction *transaction = &stream.transaction;
    if (transaction->vetted_bytes == 0) transaction->vetted_bytes = multi_bytes;
    ApplyResult result = vet_transaction();
    if (result != APPLY_ON) return result;
    if (!has_room(transaction->vetted_bytes)) return APPLY_STALLED;
    transaction->is_running = true;
    stream.primary->mode |= MODE_MULTI; /* which tells modules not to block */
    effects_open_unit();
    return APPLY_ON;
}

static ApplyResult end_transaction(void) {
    if (!stream.transaction.is_running) return broken("EXEC comes without MULTI");
    stream.transaction = (Transaction){0};
    stream.primary->mode &= ~(unsigned)MODE_MULTI;
    effects_close_unit();
    return APPLY_ON;
}

/* It stays in the input until it is done, so the stream waits and clients do not. */
static ApplyResult trim(const Call *call, size_t bytes) {
    bool is_atomic = stream.transaction.is_running;
    if (!is_atomic && !has_room(bytes)) return APPLY_STALLED;
    return trim_obey(call->argv, call->argc, is_atomic) ? APPLY_ON : APPLY_YIELDED;
}

/* For the commands whose handlers do not run. */
static NOINLINE ApplyResult obey_other(Call *call, Order order, size_t bytes) {
    if (order == ORDER_TRIM) return trim(call, bytes);
    ApplyResult result = order == ORDER_BEGIN    ? begin_transaction(bytes)
                         : order == ORDER_END    ? end_transaction()
                         : order == ORDER_REFUSE ? APPLY_DEFEATED
                                                 : APPLY_ON;
    stream.is_offset_asked |= order == ORDER_REPORT;
    if (result == APPLY_ON && call->command && order != ORDER_SKIP) dispatch_count(call);
    return result;
}

/* ---- Turns ---- */

static void take_over(void) {
    clock_suspend_expiry(true);
    limits_lift_bulk_len(true);
    stream.applied = (Str){stream.primary->connection.input.ptr, 0};
    stream.changes = gate_change_count();
}

/* All else finds the history level with the data, and expired keys hidden. */
static void hand_back(void) {
    clock_suspend_expiry(false);
    limits_lift_bulk_len(false);
    drift_excuse(gate_change_count() - stream.changes);
    drift_excuse_all(replay_is_held());
    if (stream.applied.len > 0) history_extend(stream.applied, db_index(stream.db));
}

/* One of them may change the role. Returns whether the stream is still there. */
static NOINLINE bool run_sequels(void) {
    hand_back();
    dispatch_run_sequels();
    if (!stream.primary) return false;
    take_over();
    stream.ticks = clock_ticks();
    return true;
}

ALWAYS_INLINE void book_time(const Call *call) {
    uint64_t start = stream.ticks;
    stream.ticks = clock_ticks();
    if (LIKELY(call->command) && UNLIKELY(timing_book(call->command, stream.ticks - start)))
        timing_report(call, stream.ticks - start);
}

/* `end` is where the command ends in the input. */
ALWAYS_INLINE ApplyResult obey(Call *call, const char *end) {
    Str *input = &stream.primary->connection.input;
    size_t bytes = (size_t)(end - input->ptr);
    if (UNLIKELY(input->ptr[0] != '*') && call->argc > 0) return broken("it holds stray bytes");
    stream.primary->last_command = call->command;
    Order order = judge(call);
    ApplyResult result =
        LIKELY(order == ORDER_RUN) ? run(call, bytes) : obey_other(call, order, bytes);
    if (UNLIKELY(result != APPLY_ON)) return result;
    *input = str_skip(*input, bytes);
    book_time(call);
    if (UNLIKELY(stream.transaction.is_running)) return APPLY_ON;

    stream.applied.len = (size_t)(end - stream.applied.ptr);
    stream.db = stream.primary->db;
    if (UNLIKELY(dispatch_has_sequels()) && !run_sequels()) return APPLY_ENDED;
    return UNLIKELY(stream.ticks > stream.end_ticks || replay_is_held()) ? APPLY_YIELDED : APPLY_ON;
}

static FLATTEN ApplyResult apply_batch(void) {
    ApplyResult result = stream.transaction.vetted_bytes ? vet_transaction() : APPLY_ON;
    if (result != APPLY_ON) return result;
    size_t count;
    if (!batch_load(stream.batch, stream.primary, &count)) return broken("a command is malformed");
    stream.ticks = clock_ticks();
    for (size_t i = 0; i < count && result == APPLY_ON; i++) {
        const char *end;
        Call call = batch_call(stream.batch, i, &end);
        result = obey(&call, end);
    }
    return count > 0 ? result : APPLY_STARVED;
}

ApplyOutcome apply_input(uint64_t end_ticks) {
    stream.end_ticks = end_ticks;
    stream.is_offset_asked = false;
    if (evict_make_room() == ROOM_UNFINISHED) return (ApplyOutcome){.result = APPLY_YIELDED};
    take_over();
    ApplyResult result;
    while ((result = apply_batch()) == APPLY_ON) continue;
    if (result == APPLY_ENDED) return (ApplyOutcome){.result = result};
    if (stream.transaction.is_running) end_transaction();
    hand_back();

    const char *cause = result >= APPLY_BROKEN ? buf_cstr(&stream.cause) : NULL;
    if (result == APPLY_DEFEATED) failure_count++;
    if (result == APPLY_DEFEATED && error_behaviour != ERRORS_IGNORE)
        panic("propagation-error-behavior asks for this, since the primary's stream cannot be "
              "applied: %s",
              cause);
    return (ApplyOutcome){result, stream.is_offset_asked, cause};
}

void apply_register(void) {
    static const char *const behaviours[] = {"ignore", "panic", "panic-on-replicas", NULL};
    static const Setting settings[] = {
        {"propagation-error-behavior", .type = SETTING_ENUM, .value = &error_behaviour,
         .initial = "ignore", .choices = behaviours,
         .summary = "What a replica does with a command that it cannot apply: with `ignore` it "
                    "stops following and goes on serving, and otherwise it crashes."},
        {"replica-ignore-disk-write-errors", .type = SETTING_BOOL, .value = &ignores_disk_errors,
         .initial = "no",
         .summary =
             "While its disk fails, a replica goes on applying its primary's writes, instead "
             "of waiting."},
    };
    static const Stat stats[] = {
        {"Stats", "unexpected_error_replies", .counter = &failure_count},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}

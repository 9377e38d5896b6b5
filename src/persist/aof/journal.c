/* Feeds the appenders, and turns their state into the terms of store/durable.h. */
#include "persist/aof/journal.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/stats.h"
#include "persist/aof/appender.h"
#include "persist/aof/settings.h"
#include "store/durable.h"
#include "store/effects.h"

enum { CURRENT, SUCCESSOR, FILE_COUNT };

typedef struct {
    JournalState state;
    uint64_t safe_offset, limit_offset;
    int error;
} Terms;

#define NO_TERMS .state = JOURNAL_ABSENT, .safe_offset = UINT64_MAX, .limit_offset = UINT64_MAX

static struct {
    Appender *files[FILE_COUNT];
    EffectReader reader;
    Chain watchers;
    Terms terms; /* as last announced */
    uint64_t earlier_bytes;
    uint64_t bound_at;
    int doubt; /* an errno that has ruined the log, other than by its own sync */
    uint64_t delayed_syncs;
} journal = {.reader.kind = READERS_LOG, .terms = {NO_TERMS}};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument forms a declaration
#define EACH_FILE(file)                                                                            \
    for (Appender **file = journal.files; (file) < journal.files + FILE_COUNT; (file)++)           \
        if (*(file))
// NOLINTEND(bugprone-macro-parentheses)

static const AppenderState *state_of(int which) {
    static const AppenderState missing;
    return journal.files[which] ? appender_state(journal.files[which]) : &missing;
}

static int error_of(const AppenderState *state) {
    if (state->sync_error) return state->sync_error;
    return state->write_error ? state->write_error : state->room_error;
}

/* ---- Terms ---- */

static Terms work_out_terms(void) {
    Terms terms = {NO_TERMS, .error = journal.doubt};
    bool is_failing = journal.doubt, waits_for_sync = aof_settings_fsync_now() == FSYNC_ALWAYS;
    EACH_FILE(file) {
        const AppenderState *state = appender_state(*file);
        /* A successor that fails before it is bound only fails the rewrite. */
        if (state->is_binding || !error_of(state))
            terms.limit_offset = MIN(terms.limit_offset, appender_limit(*file));
        if (!state->is_binding) continue;
        uint64_t safe = waits_for_sync ? state->synced_offset : state->written_offset;
        terms.safe_offset = MIN(terms.safe_offset, safe);
        if (!terms.error) terms.error = error_of(state);
        is_failing |= state->write_error || state->sync_error;
        terms.state = is_failing ? JOURNAL_FAILING : JOURNAL_HEALTHY;
    }
    if (journal_is_ruined()) terms.safe_offset = MIN(terms.safe_offset, journal.terms.safe_offset);
    return terms;
}

static void announce_error(int error) {
    static char refusal[128];
    if (error) {
        snprintf(refusal, sizeof refusal, "MISCONF Errors writing to the AOF file: %s",
                 strerror(error));
        log_warning("The append-only file cannot be %s: %s. Writes are refused until %s",
                    journal_is_ruined() ? "synced" : "written", strerror(error),
                    journal_is_ruined() ? "it has been rewritten" : "it can");
    } else if (journal_is_open()) {
        log_warning("The append-only file is sound again, and writes are accepted");
    }
    durable_refuse_writes(REFUSER_LOG, error ? refusal : NULL);
}

static void want_room(uint64_t offset) { EACH_FILE(file) appender_want_room(*file, offset); }

/* Only what has changed, since each announcement has every waiting client looked at again. */
static void announce(void) {
    Terms old = journal.terms, terms = work_out_terms();
    journal.terms = terms;
    if (terms.state != old.state || terms.safe_offset != old.safe_offset)
        durable_report(terms.state, terms.safe_offset);
    if (terms.limit_offset != old.limit_offset) durable_limit_writes(terms.limit_offset, want_room);
    if (terms.error != old.error) announce_error(terms.error);
}

static void announce_to_all(void) {
    announce();
    CHAIN_EACH (JournalWatcher, watcher, &journal.watchers, link) watcher->changed();
}

void journal_watch(JournalWatcher *watcher) { chain_append(&journal.watchers, &watcher->link); }

/* ---- The files ---- */

static void take(UNUSED EffectReader *reader, Str commands) {
    if (!journal.files[CURRENT] && !journal.files[SUCCESSOR]) return;
    EACH_FILE(file) appender_take(*file, commands);
    announce();
}

static void open_file(int which, int fd, uint64_t size) {
    journal.reader.take = take;
    if (chain_is_linked(&journal.reader.link)) effects_cut();
    else effects_subscribe(&journal.reader);
    journal.files[which] = appender_open(fd, size, announce_to_all);
}

static void close_file(int which, bool is_kept) {
    if (journal.files[which]) appender_close(journal.files[which], is_kept);
    journal.files[which] = NULL;
}

void journal_open(int fd, uint64_t size, uint64_t earlier_bytes) {
    open_file(CURRENT, fd, size);
    appender_bind(journal.files[CURRENT]);
    journal.earlier_bytes = earlier_bytes;
    announce_to_all();
}

bool journal_is_open(void) { return journal.files[CURRENT] != NULL; }

bool journal_is_ruined(void) { return journal.doubt || state_of(CURRENT)->sync_error; }

void journal_ruin(int error) {
    journal.doubt = error;
    announce();
}

bool journal_flush(void) {
    effects_publish();
    journal_want_sync(effects_offset());
    EACH_FILE(file) appender_retry(*file);
    appender_drain_all();
    return journal_has_synced(effects_offset());
}

void journal_close(void) {
    effects_publish();
    close_file(CURRENT, true);
    appender_drain_all();
}

void journal_release(void) {
    journal.doubt = 0;
    announce_to_all();
}

void journal_open_successor(int fd) { open_file(SUCCESSOR, fd, 0); }

void journal_bind_successor(void) {
    effects_publish();
    journal.bound_at = effects_offset();
    appender_bind(journal.files[SUCCESSOR]);
    appender_want_sync(journal.files[SUCCESSOR], journal.bound_at);
    announce();
}

bool journal_successor_is_level(void) {
    return state_of(SUCCESSOR)->synced_offset >= journal.bound_at;
}

int journal_successor_error(void) { return error_of(state_of(SUCCESSOR)); }

void journal_drop_successor(void) {
    close_file(SUCCESSOR, false);
    announce_to_all();
}

void journal_promote_successor(uint64_t earlier_bytes, int doubt) {
    close_file(CURRENT, doubt != 0);
    journal.files[CURRENT] = journal.files[SUCCESSOR];
    journal.files[SUCCESSOR] = NULL;
    journal.earlier_bytes = earlier_bytes;
    journal.doubt = doubt;
    announce_to_all();
}

/* ---- Syncing ---- */

bool journal_has_synced(uint64_t offset) {
    const AppenderState *successor = state_of(SUCCESSOR);
    return journal_is_open() && !journal.doubt && state_of(CURRENT)->synced_offset >= offset &&
           (!successor->is_binding || successor->synced_offset >= offset);
}

void journal_want_sync(uint64_t offset) {
    EACH_FILE(file)
    if (appender_state(*file)->is_binding) appender_want_sync(*file, offset);
}

/* ---- Upkeep ---- */

void journal_review(void) {
    if (journal.files[CURRENT] || journal.files[SUCCESSOR]) {
        EACH_FILE(file) appender_review(*file);
        announce();
    } else if (chain_is_linked(&journal.reader.link) && !effects_in_unit()) {
        effects_unsubscribe(&journal.reader);
    }
}

/* A successor is synced whatever the policy, so that little is left for when replies wait for it.
 */
void journal_each_second(void) {
    bool is_everysec = aof_settings_fsync_now() == FSYNC_EVERYSEC;
    journal.delayed_syncs += is_everysec && state_of(CURRENT)->is_syncing;
    EACH_FILE(file) {
        if (is_everysec || !appender_state(*file)->is_binding)
            appender_want_sync(*file, effects_offset());
        appender_retry(*file);
    }
    journal_review();
}

uint64_t journal_size(void) { return journal.earlier_bytes + state_of(CURRENT)->written_size; }

/* ---- INFO ---- */

static uint64_t memory(void) {
    uint64_t bytes = 0;
    EACH_FILE(file) bytes += appender_memory(*file);
    return bytes;
}

static void write_status(Buf *out) {
    buf_append(out, journal.terms.error ? STR("err") : STR("ok"));
}

static void write_activity(Buf *out) {
    if (!aof_is_wanted()) return;
    const AppenderState *state = state_of(CURRENT);
    buf_printf(out,
               "aof_buffer_length:%" PRIu64 "\r\naof_pending_bio_fsync:%d\r\n"
               "aof_delayed_fsync:%" PRIu64 "\r\n",
               state->taken_size - state->written_size + effects_unpublished_bytes(),
               state->is_syncing, journal.delayed_syncs);
}

static void reset_activity(void) { journal.delayed_syncs = 0; }

void journal_register(void) {
    static const Stat rows[] = {
        {"Memory", "mem_aof_buffer", .gauge = memory},
        {"Persistence", "aof_last_write_status", .text = write_status},
        {"Persistence", "aof_activity", .lines = write_activity, .reset = reset_activity},
    };
    stats_register(rows, COUNT_OF(rows));
}

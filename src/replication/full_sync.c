/* A full sync is one snapshot, streamed into a spool from which all the replicas that want the same
 * RDB read it. To one that knows an end mark it goes while it is being made. Otherwise its length
 * comes first, so the whole waits in the spool, and so on the disk.
 *
 * The walk waits for the replicas, which keeps the spool small, but only while they take its bytes
 * as fast as a modest disk would: other snapshots wait for the walk. Once it is over, the next sync
 * may begin while this one is still being sent. */
#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "config/config.h"
#include "event/cron.h"
#include "exec/limits.h"
#include "persist/aof/journal.h"
#include "persist/snapshot/snapshot.h"
#include "replication/drift.h"
#include "replication/history_private.h"
#include "replication/replicas_private.h"
#include "store/durable.h"

enum {
    LEAD_BYTES = 2 * MIB, /* by which the walk keeps ahead of the slowest replica */
    MEMORY_BYTES = 16 * MIB,
    LEAST_BYTES_PER_MS = 64 * KIB,
    MARK_LEN = 40,
};

typedef struct FullSync {
    Snapshot snapshot;
    Spool *spool;
    size_t member_count;
    bool is_diskless, is_walking, holds_walk;
    char mark[MARK_LEN];
    uint64_t made_at; /* the effect stream's offset at its instant */
    int64_t began_ms;
    Link link;
} FullSync;

static bool prefers_diskless;
static int64_t delay_s, enough_replicas;
static Chain syncs;

static JobResult begin_if_due(Slice slice);
static CronJob job = {.run = begin_if_due, .period_ms = CRON_EVERY_TICK};

/* ---- Members ---- */

static void free_if_over(FullSync *sync) {
    if (sync->is_walking || sync->member_count > 0) return;
    chain_remove(&syncs, &sync->link);
    spool_free(sync->spool);
    mem_free(sync);
}

static void leave(Replica *replica) {
    FullSync *sync = replica->sync;
    replica->sync = NULL;
    replica->leave_sync = NULL;
    spool_close(&replica->rdb);
    if (--sync->member_count == 0 && sync->is_walking) snapshot_cancel();
    free_if_over(sync);
}

static void drop_members(const FullSync *sync, const char *cause) {
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        if (replica->sync == sync) replicas_drop(replica, cause);
}

bool full_sync_is_walking(const Replica *replica) { return replica->sync->is_walking; }

bool full_sync_may_send(Replica *replica) {
    const FullSync *sync = replica->sync;
    if (replica->is_receiving) return true;
    if ((sync->is_walking && !sync->is_diskless) || !durable_lets_go(sync->made_at, sync->made_at))
        return false;
    if (sync->is_diskless) buf_printf(&replica->notice, "$EOF:%.*s\r\n", MARK_LEN, sync->mark);
    else buf_printf(&replica->notice, "$%" PRIu64 "\r\n", spool_end(sync->spool));
    replica->is_receiving = true;
    return true;
}

/* A replica may look for the mark only at the end of what it has read, so nothing follows the mark
 * until it has answered. */
void full_sync_end_if_sent(Replica *replica) {
    if (!replica->sync->is_walking && spool_unread(&replica->rdb) == 0) {
        log_notice("Synchronization with replica %s:%d succeeded", replica->host, replica->port);
        replica->is_loading = true;
        replica->awaits_ack = replica->sync->is_diskless;
        leave(replica);
        if (replica->wishes.only_rdb) replicas_drop(replica, NULL);
        else replicas_put_online(replica);
    }
}

/* ---- The snapshot ---- */

static void write_aux(RdbOutput *out) {
    HistoryPoint point = history_now();
    if (!history_is_resumable()) return;
    rdb_write_aux_integer(out, STR("repl-stream-db"), MAX(point.db, 0));
    if (drift_is_found()) return;
    rdb_write_aux(out, STR("repl-id"), str_from(point.id));
    rdb_write_aux_integer(out, STR("repl-offset"), point.offset);
}

static void take_bytes(Snapshot *snapshot, Str bytes) {
    FullSync *sync = CONTAINER_OF(snapshot, FullSync, snapshot);
    spool_append(sync->spool, bytes);
    uint64_t limit = (uint64_t)limits_of_replicas().hard_bytes;
    int error = spool_write_error(sync->spool);
    if (sync->is_diskless || !error || !limit || spool_memory(sync->spool) <= limit) return;
    log_warning("Cannot spool the RDB for a full sync: %s", strerror(error));
    drop_members(sync, "its RDB fits neither on the disk nor in client-output-buffer-limit");
}

static bool has_enough(const FullSync *sync) {
    const Spool *spool = sync->spool;
    uint64_t lead = spool_end(spool) - spool_start(spool);
    bool has_disk = !spool_write_error(spool);
    if (has_disk && spool_memory(spool) > 2ULL * MEMORY_BYTES) return true;
    if (!sync->is_diskless || lead < LEAD_BYTES) return false;
    uint64_t due = (uint64_t)(replicas_now_ms() - sync->began_ms) * LEAST_BYTES_PER_MS;
    return !has_disk || lead >= replicas_spool_limit() || spool_end(spool) >= due;
}

static bool is_backed_up(Snapshot *snapshot) {
    FullSync *sync = CONTAINER_OF(snapshot, FullSync, snapshot);
    return sync->holds_walk = has_enough(sync);
}

/* Whether an RDB of that instant needs a rewrite of the log, which would wait for its walk. */
static bool waits_for_rewrite(uint64_t made_at) {
    return journal_is_ruined() && !durable_lets_go(made_at, made_at);
}

void full_sync_review_walk(void) {
    CHAIN_EACH (FullSync, sync, &syncs, link) {
        if (!sync->is_walking) continue;
        if (waits_for_rewrite(sync->made_at)) drop_members(sync, "the log must be rewritten first");
        else if (sync->holds_walk && !is_backed_up(&sync->snapshot)) snapshot_resume();
    }
}

static void end_walk(Snapshot *snapshot, int error) {
    FullSync *sync = CONTAINER_OF(snapshot, FullSync, snapshot);
    if (error)
        drop_members(sync,
                     error == ECANCELED ? "its snapshot has been cancelled" : strerror(error));
    else if (sync->is_diskless) spool_append(sync->spool, (Str){sync->mark, MARK_LEN});
    sync->is_walking = false;
    free_if_over(sync);
    cron_start(&job);
}

/* ---- Beginning ---- */

static bool is_diskless_for(const Replica *replica) {
    return replica->wishes.knows_eof && (prefers_diskless || replica->wishes.is_filtered);
}

/* Shrike announces itself as Valkey does, so Valkey's dialect is used only if it loses nothing. A
 * client that fetches a backup announces nothing, so the setting speaks for it. */
static RdbDialect dialect_for(const Replica *replica, RdbNeeds needs) {
    bool wants_valkey = replica->wishes.is_valkey ||
                        (replica->wishes.only_rdb && rdb_chosen_dialect() == DIALECT_VALKEY);
    return wants_valkey && needs == NEEDS_FIELD_DEADLINES ? DIALECT_VALKEY : DIALECT_REDIS;
}

static bool can_share(const Replica *a, const Replica *b, RdbNeeds needs) {
    return b->state == REPLICA_WAITING && is_diskless_for(a) == is_diskless_for(b) &&
           dialect_for(a, needs) == dialect_for(b, needs) &&
           a->wishes.is_filtered == b->wishes.is_filtered &&
           a->wishes.wants_functions == b->wishes.wants_functions;
}

static void join(FullSync *sync, Replica *replica) {
    HistoryPoint point = history_now();
    if (!replica->is_silent)
        buf_printf(&replica->notice, "+FULLRESYNC %s %" PRId64 "\r\n", point.id, point.offset);
    if (!replica->wishes.only_rdb)
        replica->stream = spool_open(history_stream(), (uint64_t)point.offset);
    replica->rdb = spool_open(sync->spool, 0);
    replica->sync = sync;
    replica->leave_sync = leave;
    replica->state = REPLICA_SYNCING;
    sync->member_count++;
}

static FullSync *create_for(const Replica *first, RdbNeeds needs) {
    const ReplicaWishes *wishes = &first->wishes;
    FullSync *sync = mem_alloc(sizeof *sync);
    *sync =
        (FullSync){.snapshot = {.path = "sync",
                                .dialect = dialect_for(first, needs),
                                .needs = needs,
                                .omits_keys = wishes->is_filtered,
                                .omits_libraries = wishes->is_filtered && !wishes->wants_functions,
                                .write_aux = write_aux,
                                .take = take_bytes,
                                .is_backed_up = is_backed_up,
                                .done = end_walk},
                   .is_diskless = is_diskless_for(first),
                   .is_walking = true,
                   .made_at = effects_offset(),
                   .began_ms = replicas_now_ms()};
    bool may_spill = !sync->is_diskless || replicas_spool_limit() > 0;
    sync->spool = spool_create(0, (SpoolLimits){0, may_spill ? MEMORY_BYTES : UINT64_MAX});
    random_secret_hex(sync->mark, MARK_LEN);
    chain_append(&syncs, &sync->link);
    return sync;
}

static JobResult begin(const Replica *first, Slice slice) {
    RdbNeeds needs = NEEDS_NOTHING;
    if (!first->wishes.is_filtered && !rdb_needs_of_data(slice, &needs)) return JOB_UNFINISHED;
    if (snapshot_is_put_off(full_sync_request)) return JOB_DONE;
    FullSync *sync = create_for(first, needs);
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        if (can_share(first, replica, needs) && !replica->wishes.only_rdb)
            history_prepare_for_newcomer();
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        if (can_share(first, replica, needs)) join(sync, replica);
    log_notice("Starting BGSAVE for SYNC with target: %s",
               sync->is_diskless ? "replicas sockets" : "disk");
    snapshot_begin(&sync->snapshot);
    return JOB_DONE;
}

/* A diskless sync waits a little for others to join it, since none can later. */
static JobResult begin_if_due(Slice slice) {
    if (snapshot_running() || waits_for_rewrite(effects_offset())) return JOB_DONE;
    int64_t waiting = 0;
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        waiting += replica->state == REPLICA_WAITING;
    CHAIN_EACH (Replica, replica, replicas_list(), listed) {
        if (replica->state != REPLICA_WAITING) continue;
        if (!is_diskless_for(replica) || (enough_replicas && waiting >= enough_replicas) ||
            replicas_now_ms() - replica->heard_ms >= delay_s * 1000)
            return begin(replica, slice);
    }
    return JOB_DONE;
}

void full_sync_request(void) { cron_start(&job); }

/* ---- The whole ---- */

size_t full_sync_memory(void) {
    size_t bytes = 0;
    CHAIN_EACH (FullSync, sync, &syncs, link) bytes += spool_memory(sync->spool);
    return bytes;
}

uint64_t full_sync_disk_bytes(void) {
    uint64_t bytes = 0;
    CHAIN_EACH (FullSync, sync, &syncs, link) bytes += spool_disk_bytes(sync->spool);
    return bytes;
}

void full_sync_register(void) {
    static const Setting settings[] = {
        {"repl-diskless-sync", .type = SETTING_BOOL, .value = &prefers_diskless, .initial = "yes",
         .summary = "Sends a full sync's RDB while it is being made, not once all of it is in a "
                    "temporary file."},
        {"repl-diskless-sync-delay", .type = SETTING_INTEGER, .value = &delay_s, .initial = "5",
         .max = INT32_MAX, .summary = "Seconds that such a sync waits for more replicas to join."},
        {"repl-diskless-sync-max-replicas", .type = SETTING_INTEGER, .value = &enough_replicas,
         .initial = "0", .max = INT32_MAX,
         .summary = "It waits no longer once so many have joined. 0 is no such number."},
    };
    config_register(settings, COUNT_OF(settings));
}

void full_sync_start(void) { cron_register(&job); }

/* Only one that is still walking outlives its members. */
void full_sync_stop(void) {
    if (syncs.first) snapshot_finish();
}

/* Bytes travel in parcels, which the helper thread takes in order. A parcel from a lane that waits
 * goes to the spool, and stays with its lane as a receipt, to be sent again when its turn comes.
 *
 * For a stream there is no file. The helper thread leaves a parcel's final bytes in it, and the
 * loop hands them on. */
#include "persist/snapshot/lanes.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/mem.h"
#include "event/task.h"
#include "persist/snapshot/long_string.h"
#include "persist/staged.h"

enum {
    PARCEL_BYTES = 256 * KIB,
    PARCEL_OVERHEAD = KIB, /* so that small parcels are limited in number too */
    IN_FLIGHT_MAX = 2 * MIB,
    /* A waiting lane is spooled at the first size, or at the last if all of them pass the second.
     */
    WAITING_LANE_MAX = MIB,
    WAITING_MAX = 4 * MIB,
    SPOOLED_MIN = 4 * KIB,
};

typedef enum {
    DO_CREATE,
    DO_APPEND,
    DO_APPEND_STRING_PART,
    DO_SPOOL,
    DO_APPEND_SPOOLED,
    DO_CLOSE,
} Errand;

typedef struct {
    Task task;
    Errand errand;
    RdbOutput out;
    LongString string; /* as at its start */
    Spooled spooled;
    size_t kept;   /* bytes that stay in `out`, because a stream has no spool */
    size_t weight; /* while it is in flight, and otherwise 0 */
    Link link;     /* in its lane, if it is spooled */
} Parcel;

static Worker worker = WORKER_INITIALIZER;

/* These two are shared. The first is constant while the helper thread has work. */
static struct {
    Snapshot *snapshot;
    LaneOptions options;
} order;
static atomic_bool has_failed;

static struct {
    const Lane *front;
    size_t in_flight_bytes, waiting_bytes, kept_bytes;
    int version;
} loop_side;

static struct {
    Staged staged;
    LongString string;
    Buf scratch;
    uint64_t streamed_checksum;
    bool has_no_spool;
} helper;

/* ---- On the helper thread ---- */

/* Returns true if the file is still wanted. */
static bool heed_cancellation(void) {
    if (!helper.staged.error && atomic_load(&has_failed)) helper.staged.error = ECANCELED;
    return !helper.staged.error;
}

/* Only now is the oldest version that holds the data known. */
static void publish(int version) {
    Staged *staged = &helper.staged;
    Snapshot *snapshot = order.snapshot;
    char header[RDB_HEADER_LEN], trailer[RDB_CHECKSUM_LEN];
    rdb_format_header(header, snapshot->dialect, version);
    staged_fill_in(staged, 0, (Str){header, sizeof header});
    DumpIdentity identity = {staged->size + sizeof trailer, staged->checksum};
    rdb_format_checksum(trailer, order.options.has_checksum ? staged->checksum : 0);
    staged_append(staged, (Str){trailer, sizeof trailer});
    if (snapshot->is_scratch) {
        snapshot->fd = staged_detach(staged);
        return;
    }
    staged_sync(staged);
    if (heed_cancellation() && snapshot->before_rename)
        staged->error = snapshot->before_rename(snapshot, identity);
    staged_rename(staged);
    if (staged->error) return;
    snapshot->identity = identity;
    if (snapshot->after_rename) snapshot->after_rename(snapshot);
}

static void carry_out(Parcel *parcel) {
    Staged *staged = &helper.staged;
    switch (parcel->errand) {
    case DO_CREATE:
        staged_create(staged);
        if (order.snapshot->is_scratch) staged_unname(staged);
        staged_append(staged, (Str){(char[RDB_HEADER_LEN]){0}, RDB_HEADER_LEN});
        break;
    case DO_APPEND: staged_append(staged, buf_str(&parcel->out.bytes)); break;
    case DO_APPEND_STRING_PART:
        if (helper.string.done == helper.string.len) helper.string = parcel->string;
        long_string_append(&helper.string, staged, buf_str(&parcel->out.bytes), &helper.scratch);
        break;
    case DO_SPOOL: parcel->spooled = staged_spool(staged, buf_str(&parcel->out.bytes)); break;
    case DO_APPEND_SPOOLED: staged_append_spooled(staged, parcel->spooled); break;
    case DO_CLOSE: publish(parcel->out.version);
    }
}

/* A stream must work in a folder that cannot be written, so it does not fail with its spool. */
static void spool_or_keep(Parcel *parcel) {
    Staged *staged = &helper.staged;
    Spooled spooled = {0};
    if (!helper.has_no_spool) spooled = staged_spool(staged, buf_str(&parcel->out.bytes));
    helper.has_no_spool |= staged->error != 0;
    staged->error = 0;
    if (helper.has_no_spool) return;
    parcel->spooled = spooled;
    rdb_output_free(&parcel->out);
}

static void carry_out_for_stream(Parcel *parcel) {
    Buf *bytes = &parcel->out.bytes;
    if (parcel->errand == DO_SPOOL) {
        spool_or_keep(parcel);
        return;
    }
    if (parcel->errand == DO_CLOSE) {
        rdb_format_checksum(buf_reserve(bytes, RDB_CHECKSUM_LEN), helper.streamed_checksum);
        bytes->len = RDB_CHECKSUM_LEN;
        return;
    }
    if (parcel->spooled.len > 0) staged_read_spooled(&helper.staged, parcel->spooled, bytes);
    if (order.options.has_checksum)
        helper.streamed_checksum = rdb_checksum(helper.streamed_checksum, buf_str(bytes));
}

/* A failed file is removed at once, since the disk may be full. */
static void work(Task *task) {
    Parcel *parcel = CONTAINER_OF(task, Parcel, task);
    bool is_streamed = order.snapshot->take;
    if (heed_cancellation()) {
        rdb_output_compress(&parcel->out, &helper.scratch);
        (is_streamed ? carry_out_for_stream : carry_out)(parcel);
    }
    if (!is_streamed || helper.staged.error) rdb_output_free(&parcel->out);
    if (helper.staged.error) atomic_store(&has_failed, true);
    if (helper.staged.error || parcel->errand == DO_CLOSE) {
        staged_close(&helper.staged);
        buf_free(&helper.scratch);
    }
}

/* ---- Parcels ---- */

static void on_done(Task *task) {
    Parcel *parcel = CONTAINER_OF(task, Parcel, task);
    Errand errand = parcel->errand;
    loop_side.in_flight_bytes -= parcel->weight;
    parcel->weight = 0;
    loop_side.kept_bytes -= parcel->kept;
    if (errand == DO_SPOOL) {
        loop_side.kept_bytes += parcel->kept = parcel->out.bytes.len;
    } else {
        if (parcel->out.bytes.len > 0)
            order.snapshot->take(order.snapshot, buf_str(&parcel->out.bytes));
        rdb_output_free(&parcel->out);
        mem_free(parcel);
    }
    if (errand == DO_CLOSE) order.options.on_closed(helper.staged.error);
    else order.options.on_progress();
}

static void submit(Parcel *parcel, Errand errand) {
    parcel->task = (Task){.work = work, .done = on_done};
    parcel->errand = errand;
    parcel->weight = PARCEL_OVERHEAD + parcel->out.bytes.len + parcel->spooled.len;
    loop_side.in_flight_bytes += parcel->weight;
    task_submit(&worker, &parcel->task);
}

static void count(Lane *lane) {
    loop_side.waiting_bytes += lane->out.bytes.len - lane->counted;
    lane->counted = lane->out.bytes.len;
}

static Parcel *pack(Lane *lane) {
    Parcel *parcel = mem_alloc(sizeof *parcel);
    *parcel = (Parcel){.out = rdb_output_take(&lane->out)};
    loop_side.version = MAX(loop_side.version, lane->out.version);
    count(lane);
    return parcel;
}

/* ---- Lanes ---- */

void lane_flush(Lane *lane) {
    ASSERT(lane == loop_side.front);
    if (lane->out.bytes.len > 0) submit(pack(lane), DO_APPEND);
}

void lane_flush_string_part(Lane *lane, size_t len) {
    Parcel *parcel = pack(lane);
    parcel->string = (LongString){.len = len, .compresses = rdb_compression_is_on()};
    submit(parcel, DO_APPEND_STRING_PART);
}

void lane_end(Lane *lane) {
    lane_flush(lane);
    rdb_output_free(&lane->out);
    loop_side.front = NULL;
}

void lane_settle(Lane *lane) {
    size_t len = lane->out.bytes.len;
    count(lane);
    if (lane == loop_side.front) {
        if (len >= PARCEL_BYTES) lane_flush(lane);
    } else if (len >= (loop_side.waiting_bytes > WAITING_MAX ? SPOOLED_MIN : WAITING_LANE_MAX)) {
        Parcel *parcel = pack(lane);
        chain_append(&lane->spooled, &parcel->link);
        submit(parcel, DO_SPOOL);
    }
}

LaneAdvance lane_advance(Lane *lane) {
    Parcel *parcel = CHAIN_ITEM(lane->spooled.first, Parcel, link);
    loop_side.front = parcel ? NULL : lane;
    if (!parcel) return LANE_IN_FRONT;
    if (parcel->weight) return LANE_HELD_UP;
    chain_remove(&lane->spooled, &parcel->link);
    submit(parcel, DO_APPEND_SPOOLED);
    return LANE_MOVED;
}

/* ---- The whole ---- */

/* Its header cannot be filled in later. */
static void open_stream(const Snapshot *snapshot) {
    helper.streamed_checksum = 0;
    helper.has_no_spool = helper.staged.error != 0;
    helper.staged.error = 0;
    Parcel *parcel = mem_zalloc(sizeof *parcel);
    rdb_format_header(buf_reserve(&parcel->out.bytes, RDB_HEADER_LEN), snapshot->dialect,
                      rdb_version_for(snapshot->needs, snapshot->dialect));
    parcel->out.bytes.len = RDB_HEADER_LEN;
    submit(parcel, DO_APPEND);
}

void lanes_open(Snapshot *snapshot, LaneOptions options) {
    order.snapshot = snapshot;
    order.options = options;
    atomic_store(&has_failed, false);
    loop_side.version = RDB_OLDEST_WRITTEN;
    helper.string = (LongString){0};
    staged_init(&helper.staged, snapshot->path, options.writes_back);
    if (snapshot->take) open_stream(snapshot);
    else submit(mem_zalloc(sizeof(Parcel)), DO_CREATE);
}

void lanes_close(void) {
    const Snapshot *snapshot = order.snapshot;
    ASSERT(loop_side.waiting_bytes == 0);
    bool header_is_true =
        !snapshot->take || loop_side.version <= rdb_version_for(snapshot->needs, snapshot->dialect);
    if (!header_is_true) lanes_cancel();
    DEBUG_ASSERT(header_is_true);
    Parcel *parcel = mem_zalloc(sizeof *parcel);
    parcel->out.version = loop_side.version;
    submit(parcel, DO_CLOSE);
}

void lanes_cancel(void) { atomic_store(&has_failed, true); }

bool lanes_have_failed(void) { return atomic_load_explicit(&has_failed, memory_order_relaxed); }

bool lanes_are_full(void) {
    Snapshot *snapshot = order.snapshot;
    return loop_side.in_flight_bytes >= IN_FLIGHT_MAX ||
           (snapshot->take && !lanes_have_failed() && snapshot->is_backed_up(snapshot));
}

void lanes_drain(void) { task_drain(&worker); }

size_t lanes_memory(void) {
    return loop_side.in_flight_bytes + loop_side.waiting_bytes + loop_side.kept_bytes;
}

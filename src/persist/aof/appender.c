/* A batch is written on the loop, straight from the effect stream, for as long as that is quick: a
 * lone client then pays for no hand-over between threads. Otherwise it joins a queue, which a
 * writer thread takes whole. That thread also sets disk space aside. Another syncs, and each sync
 * serves all that was written before it began.
 *
 * Every write names its position, and `written_size` moves only past whole batches. So a write that
 * fails halfway is simply made again, over its own remains, and nothing ever follows a torn batch.
 */
#include "persist/aof/appender.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "event/latency.h"
#include "event/task.h"
#include "persist/aof/batch.h"
#include "persist/aof/file.h"
#include "persist/aof/settings.h"
#include "store/effects.h"

enum {
    MAX_LOOP_WRITE_BYTES = 512 * KIB,
    /* A write is slow if it takes longer than the first, plus the time for its bytes. */
    SLOW_WRITE_US = 1000,
    SLOW_BYTES_PER_US = 256,
    QUICK_WRITES_TO_TRUST = 32,

    BULK_BYTES = 256 * KIB,
    KEPT_BUFFER_BYTES = 2 * MIB,
    MAX_BACKLOG_BYTES = 64 * MIB,

    /* Set aside beyond the limit, for annotations and for effects longer than their requests. */
    MARGIN_BYTES = 64 * KIB,
    MIN_STEP_BYTES = MIB,
    MAX_STEP_BYTES = 32 * MIB,

    TIMESTAMP_LINE_MAX = 32,
};

/* Each open appender has its own, so that one's bulk never delays the other's replies. */
typedef struct {
    Worker writer, syncer;
    bool is_taken;
} Crew;

typedef struct {
    Task task;
    Buf bytes;       /* kept after a failure, for the retry */
    size_t capacity; /* of those at its start, since they are the thread's meanwhile */
    uint64_t position, end_size, end_offset;
    uint64_t reserved, least, most; /* `most` is 0 if no space is asked for */
    int64_t write_us;
    bool is_room_urgent, was_slow;
    int write_error, room_error;
} WriteJob;

typedef struct {
    Task task;
    uint64_t offset, size;
    int64_t sync_us;
    int error;
} SyncJob;

struct Appender {
    AppenderState state;
    void (*changed)(void);
    Crew *crew;
    int fd;

    Buf queue;
    uint64_t taken_offset, sync_wanted_offset, room_wanted_offset;
    uint64_t opened_size, synced_size, reserved_size;
    int64_t stamped_s;
    int distrust;    /* how many quick writes the thread must see before the loop writes again */
    bool is_writing; /* the write job is under way */
    bool is_resting; /* after a failed write, until the retry */
    bool is_cramped; /* the disk had little to spare, so until the retry only need asks for more */
    bool is_closing, is_kept;

    WriteJob write;
    SyncJob sync;
    Task closing;
};

static Crew crews[] = {{WORKER_INITIALIZER, WORKER_INITIALIZER, false},
                       {WORKER_INITIALIZER, WORKER_INITIALIZER, false}};
static size_t jobs_under_way;

static void submit(Worker *worker, Task *task) {
    jobs_under_way++;
    task->is_prompt = true; /* even -BUSY may be waiting for the log */
    task_submit(worker, task);
}

static void empty(Buf *buf) {
    buf->len = 0;
    if (buf->capacity > KEPT_BUFFER_BYTES) buf_free(buf);
}

static bool was_slow(int64_t write_us, size_t bytes) {
    return write_us > SLOW_WRITE_US + (int64_t)(bytes / SLOW_BYTES_PER_US);
}

static bool syncs_always(const Appender *appender) {
    return appender->state.is_binding && aof_settings_fsync_now() == FSYNC_ALWAYS;
}

static void after_job(Appender *appender);

/* ---- Disk space ---- */

/* How far space must reach for the writes that wait to run. */
static uint64_t size_needed(const Appender *appender) {
    uint64_t wanted = MAX(appender->room_wanted_offset, appender->taken_offset);
    return appender->state.taken_size + (wanted - appender->taken_offset) + MARGIN_BYTES;
}

static uint64_t step_bytes(const Appender *appender) {
    return MAX(MIN(appender->state.taken_size, (uint64_t)MAX_STEP_BYTES), (uint64_t)MIN_STEP_BYTES);
}

static bool room_is_due(const Appender *appender) {
    uint64_t needed = size_needed(appender);
    if (appender->state.room_error) return !appender->is_cramped;
    return appender->reserved_size < needed + (appender->is_cramped ? 0 : step_bytes(appender) / 2);
}

uint64_t appender_limit(const Appender *appender) {
    const AppenderState *state = &appender->state;
    if (state->taken_size - state->written_size >= MAX_BACKLOG_BYTES) return appender->taken_offset;
    if (!state->is_binding) return UINT64_MAX;
    uint64_t spoken_for = state->taken_size + MARGIN_BYTES;
    return appender->taken_offset + (MAX(appender->reserved_size, spoken_for) - spoken_for);
}

static void note_room(Appender *appender, const WriteJob *job) {
    appender->reserved_size = job->reserved;
    appender->is_cramped = job->reserved < job->most;
    if (!job->is_room_urgent) return;
    appender->state.room_error = job->room_error;
    if (job->room_error) appender->room_wanted_offset = 0; /* those writes are refused */
}

/* ---- Writing ---- */

/* Writing to a file can block for as long as a sync of it takes. */
static bool write_on_loop(Appender *appender, Str head, Str body) {
    AppenderState *state = &appender->state;
    size_t bytes = head.len + body.len;
    if (!state->is_binding || appender->is_writing || state->is_syncing || state->write_error ||
        appender->distrust > 0 || bytes > MAX_LOOP_WRITE_BYTES)
        return false;
    int64_t start_us = clock_monotonic_us();
    bool is_written = aof_file_try_write(appender->fd, state->written_size, head, body);
    int64_t write_us = clock_monotonic_us() - start_us;
    latency_report("aof-write", write_us);
    if (!is_written || was_slow(write_us, bytes)) appender->distrust = QUICK_WRITES_TO_TRUST;
    if (!is_written) return false;
    state->written_size += bytes;
    state->written_offset = appender->taken_offset;
    return true;
}

static void run_write(Task *task) {
    Appender *appender = CONTAINER_OF(task, Appender, write.task);
    WriteJob *job = &appender->write;
    int64_t start_us = clock_monotonic_us();
    job->write_error = aof_file_write(appender->fd, job->position, buf_str(&job->bytes));
    job->write_us = clock_monotonic_us() - start_us;
    job->was_slow = was_slow(job->write_us, job->bytes.len);
    if (!job->write_error) empty(&job->bytes);
    if (job->most)
        job->room_error = aof_file_reserve(appender->fd, &job->reserved, job->least, job->most);
}

static void finish_write(Task *task) {
    Appender *appender = CONTAINER_OF(task, Appender, write.task);
    AppenderState *state = &appender->state;
    WriteJob *job = &appender->write;
    latency_report("aof-write", job->write_us);
    appender->is_writing = false;
    state->write_error = job->write_error;
    appender->is_resting = job->write_error != 0;
    if (!job->write_error && job->end_size > job->position) {
        state->written_size = job->end_size;
        state->written_offset = job->end_offset;
        if (job->was_slow) appender->distrust = QUICK_WRITES_TO_TRUST;
        else if (appender->distrust > 0) appender->distrust--;
    }
    if (job->most) note_room(appender, job);
    after_job(appender);
}

static void start_write(Appender *appender) {
    WriteJob *job = &appender->write;
    if (!appender->state.write_error) {
        Buf spare = job->bytes;
        job->bytes = appender->queue;
        appender->queue = spare;
        job->position = appender->state.written_size;
        job->end_size = appender->state.taken_size;
        job->end_offset = appender->taken_offset;
    }
    job->capacity = job->bytes.capacity;
    job->reserved = MAX(appender->reserved_size, job->position);
    job->least = size_needed(appender) + MARGIN_BYTES;
    job->most = room_is_due(appender) ? job->least + step_bytes(appender) : 0;
    job->is_room_urgent = appender->state.room_error || job->reserved < size_needed(appender);
    appender->is_writing = true;
    submit(&appender->crew->writer, &job->task);
}

static bool write_is_due(const Appender *appender) {
    const AppenderState *state = &appender->state;
    if (state->write_error || appender->queue.len >= BULK_BYTES) return true;
    if (appender->queue.len == 0) return false;
    if (!state->is_binding) return appender->sync_wanted_offset > state->written_offset;
    /* No reply can leave before the next sync, so this can wait to be written with others. */
    return !(state->is_syncing && syncs_always(appender));
}

/* ---- Syncing ---- */

static void run_sync(Task *task) {
    Appender *appender = CONTAINER_OF(task, Appender, sync.task);
    int64_t start_us = clock_monotonic_us();
    appender->sync.error = aof_file_sync(appender->fd);
    appender->sync.sync_us = clock_monotonic_us() - start_us;
}

static void finish_sync(Task *task) {
    Appender *appender = CONTAINER_OF(task, Appender, sync.task);
    if (syncs_always(appender)) latency_report("aof-fsync-always", appender->sync.sync_us);
    appender->state.is_syncing = false;
    appender->state.sync_error = appender->sync.error;
    if (!appender->sync.error) {
        appender->state.synced_offset = appender->sync.offset;
        appender->synced_size = appender->sync.size;
    }
    after_job(appender);
}

static void start_sync(Appender *appender) {
    appender->sync.offset = appender->state.written_offset;
    appender->sync.size = appender->state.written_size;
    appender->state.is_syncing = true;
    submit(&appender->crew->syncer, &appender->sync.task);
}

static bool sync_is_due(const Appender *appender) {
    const AppenderState *state = &appender->state;
    return state->synced_offset < state->written_offset &&
           (state->synced_offset < appender->sync_wanted_offset || syncs_always(appender));
}

/* ---- Keeping it going ---- */

void appender_review(Appender *appender) {
    if (appender->state.sync_error) return;
    if (appender->queue.len > 0 && write_on_loop(appender, STR(""), buf_str(&appender->queue)))
        empty(&appender->queue);
    if (!appender->is_writing && !appender->is_resting &&
        (write_is_due(appender) || room_is_due(appender)))
        start_write(appender);
    if (!appender->state.is_syncing && sync_is_due(appender)) start_sync(appender);
}

static size_t write_timestamp(Appender *appender, char line[TIMESTAMP_LINE_MAX]) {
    int64_t now_s = clock_now_ms() / 1000;
    if (now_s == appender->stamped_s) return 0;
    appender->stamped_s = now_s;
    return (size_t)snprintf(line, TIMESTAMP_LINE_MAX, "#TS:%" PRId64 "\r\n", now_s);
}

void appender_take(Appender *appender, Str commands) {
    AppenderState *state = &appender->state;
    if (state->sync_error) return;

    char lines[TIMESTAMP_LINE_MAX + AOF_BATCH_LINE_MAX];
    size_t len = aof_settings()->has_timestamps ? write_timestamp(appender, lines) : 0;
    uint64_t unsynced = state->taken_size + len - appender->synced_size;
    Str head = {lines, len + aof_batch_annotate(lines + len, commands, unsynced)};

    state->taken_size += head.len + commands.len;
    appender->taken_offset = effects_offset();
    if (appender->queue.len > 0 || !write_on_loop(appender, head, commands)) {
        buf_append(&appender->queue, head);
        buf_append(&appender->queue, commands);
    }
    appender_review(appender);
}

void appender_want_room(Appender *appender, uint64_t offset) {
    appender->room_wanted_offset = MAX(appender->room_wanted_offset, offset);
    appender_review(appender);
}

void appender_want_sync(Appender *appender, uint64_t offset) {
    appender->sync_wanted_offset = MAX(appender->sync_wanted_offset, offset);
    appender_review(appender);
}

void appender_retry(Appender *appender) {
    appender->is_resting = appender->is_cramped = false;
    appender_review(appender);
}

const AppenderState *appender_state(const Appender *appender) { return &appender->state; }

size_t appender_memory(const Appender *appender) {
    const WriteJob *job = &appender->write;
    return appender->queue.capacity + (appender->is_writing ? job->capacity : job->bytes.capacity);
}

/* ---- Opening and closing ---- */

static bool append_now(Appender *appender, Str bytes) {
    if (aof_file_write(appender->fd, appender->state.written_size, bytes) != 0) return false;
    appender->state.written_size += bytes.len;
    return true;
}

/* An empty batch says that all before it was synced, so that a later hole there counts as damage.
 */
static void write_the_rest(Appender *appender) {
    if (!append_now(appender, buf_str(&appender->write.bytes)) ||
        !append_now(appender, buf_str(&appender->queue)) ||
        appender->state.written_size == appender->opened_size || aof_file_sync(appender->fd) != 0)
        return;
    char line[AOF_BATCH_LINE_MAX];
    append_now(appender, (Str){line, aof_batch_annotate(line, STR(""), 0)});
}

static void run_close(Task *task) {
    Appender *appender = CONTAINER_OF(task, Appender, closing);
    if (appender->is_kept && !appender->state.sync_error) write_the_rest(appender);
    aof_file_trim(appender->fd, appender->state.written_size);
    close(appender->fd);
    buf_free(&appender->queue);
    buf_free(&appender->write.bytes);
}

static void finish_close(Task *task) {
    jobs_under_way--;
    mem_free(CONTAINER_OF(task, Appender, closing));
}

static void close_when_idle(Appender *appender) {
    if (!appender->is_writing && !appender->state.is_syncing)
        submit(&appender->crew->writer, &appender->closing);
}

static void after_job(Appender *appender) {
    jobs_under_way--;
    if (appender->is_closing) {
        close_when_idle(appender);
        return;
    }
    appender_review(appender);
    appender->changed();
}

Appender *appender_open(int fd, uint64_t size, void (*changed)(void)) {
    Crew *crew = &crews[crews[0].is_taken];
    ASSERT(!crew->is_taken);
    crew->is_taken = true;
    uint64_t offset = effects_offset();
    Appender *appender = mem_alloc(sizeof *appender);
    *appender = (Appender){
        .state = {offset, offset, .written_size = size, .taken_size = size},
        .changed = changed,
        .crew = crew,
        .fd = fd,
        .taken_offset = offset,
        .opened_size = size,
        .synced_size = size,
        .reserved_size = size,
        .write.task = {.work = run_write, .done = finish_write},
        .sync.task = {.work = run_sync, .done = finish_sync},
        .closing = {.work = run_close, .done = finish_close},
    };
    appender_review(appender);
    return appender;
}

void appender_bind(Appender *appender) {
    appender->state.is_binding = true;
    appender_review(appender);
}

void appender_close(Appender *appender, bool is_kept) {
    appender->crew->is_taken = false;
    appender->is_closing = true;
    appender->is_kept = is_kept;
    close_when_idle(appender);
}

void appender_drain_all(void) {
    while (jobs_under_way > 0) {
        for (Crew *crew = crews; crew < crews + COUNT_OF(crews); crew++) {
            task_drain(&crew->writer);
            task_drain(&crew->syncer);
        }
    }
}

/* The file lies beside its destination under a temporary name, or if it has no destination, has no
 * name. Each call becomes a step for the helper thread. */
#include "persist/arrival.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "event/task.h"
#include "persist/aof/aof.h"
#include "persist/aof/folder.h"
#include "persist/dump.h"
#include "persist/ledger/ledger.h"
#include "persist/staged.h"

enum { MAX_WAITING_BYTES = 8 * MIB };

struct Arrival {
    ArrivalUse use;
    Buf path; /* absolute, since `dir` may change */
    size_t steps, waiting_bytes;
    int error;
    bool is_closed;

    /* The helper's, while there are steps. */
    Staged staged;
    int fd;
    Buf dump_name;
    NewLog log;
};

typedef void Work(Arrival *arrival, Str bytes);

typedef struct {
    Task task;
    Arrival *arrival;
    Work *work;
    int error;
    size_t len;
    char bytes[];
} Step;

static Worker porter = WORKER_INITIALIZER;

ArrivalUse arrival_use(void) {
    return aof_is_wanted() ? ARRIVAL_LOG_BASE : dump_has_rules() ? ARRIVAL_DUMP : ARRIVAL_SCRATCH;
}

/* Servers that keep no files hold no locks, and may share a folder and a dbfilename. */
static Buf staged_path(ArrivalUse use) {
    char directory[PATH_MAX];
    Buf path = {0};
    buf_printf(&path, "%s/", getcwd(directory, sizeof directory) ? directory : ".");
    if (use == ARRIVAL_LOG_BASE) buf_printf(&path, "%s/temp-%s.sync", aof_folder(), aof_name());
    else if (use == ARRIVAL_DUMP) buf_printf(&path, "%s.sync", dump_file_name());
    else buf_printf(&path, "temp-%ld.sync", (long)getpid());
    return path;
}

/* ---- Steps ---- */

static void work_on(Task *task) {
    Step *step = CONTAINER_OF(task, Step, task);
    step->work(step->arrival, (Str){step->bytes, step->len});
    step->error = step->arrival->staged.error;
}

static void end_step(Task *task) {
    Step *step = CONTAINER_OF(task, Step, task);
    Arrival *arrival = step->arrival;
    if (!arrival->error) arrival->error = step->error;
    arrival->waiting_bytes -= step->len;
    mem_free(step);
    if (--arrival->steps > 0 || !arrival->is_closed) return;
    buf_free(&arrival->path);
    buf_free(&arrival->dump_name);
    mem_free(arrival);
}

static void add_step(Arrival *arrival, Work *work, Str bytes) {
    Step *step = mem_alloc(sizeof *step + bytes.len);
    *step = (Step){{.work = work_on, .done = end_step}, arrival, work, .len = bytes.len};
    memcpy(step->bytes, bytes.ptr, bytes.len);
    arrival->steps++;
    arrival->waiting_bytes += bytes.len;
    task_submit(&porter, &step->task);
}

bool arrival_is_behind(const Arrival *arrival) {
    return arrival->waiting_bytes > MAX_WAITING_BYTES;
}

bool arrival_is_idle(const Arrival *arrival) { return arrival->steps == 0; }

int arrival_error(const Arrival *arrival) { return arrival->error; }

int arrival_descriptor(const Arrival *arrival) { return arrival->fd; }

/* ---- Writing ---- */

static void create(Arrival *arrival, UNUSED Str bytes) {
    staged_create(&arrival->staged);
    if (arrival->staged.error) return;
    arrival->fd = open(arrival->path.ptr, O_RDONLY | O_CLOEXEC);
    if (arrival->fd < 0) arrival->staged.error = errno;
    if (arrival->use == ARRIVAL_SCRATCH) staged_unname(&arrival->staged);
}

Arrival *arrival_open(ArrivalUse use) {
    Arrival *arrival = mem_alloc(sizeof *arrival);
    *arrival = (Arrival){use, staged_path(use), .fd = -1};
    staged_init(&arrival->staged, buf_cstr(&arrival->path), use != ARRIVAL_SCRATCH);
    buf_printf(&arrival->path, STAGED_SUFFIX);
    add_step(arrival, create, STR(""));
    return arrival;
}

static void append(Arrival *arrival, Str bytes) { staged_append(&arrival->staged, bytes); }

void arrival_append(Arrival *arrival, Str bytes) { add_step(arrival, append, bytes); }

static void seal(Arrival *arrival, UNUSED Str bytes) { staged_sync(&arrival->staged); }

void arrival_seal(Arrival *arrival) {
    if (arrival->use != ARRIVAL_SCRATCH) add_step(arrival, seal, STR(""));
}

static void discard(Arrival *arrival, UNUSED Str bytes) {
    staged_close(&arrival->staged);
    if (arrival->fd >= 0) close(arrival->fd);
}

void arrival_close(Arrival *arrival) {
    arrival->is_closed = true;
    add_step(arrival, discard, STR(""));
}

/* ---- Installing ---- */

static void install_as_base(Arrival *arrival, UNUSED Str bytes) {
    arrival->staged.error = aof_folder_install_base(aof_folder(), arrival->path.ptr, &arrival->log);
    if (!arrival->staged.error) ledger_log_replaced();
}

/* Once the file has its name there is no way back, so a folder that cannot be synced is no failure.
 */
static void install_as_dump(Arrival *arrival, UNUSED Str bytes) {
    const char *name = arrival->dump_name.ptr;
    DumpImprint imprint;
    int error =
        imprint_dump(arrival->path.ptr, &imprint) ? ledger_before_rename(imprint.identity) : errno;
    if (!error && rename(arrival->path.ptr, name) != 0) error = errno;
    arrival->staged.error = error;
    if (error) return;
    if (file_sync_folder_of(name)) ledger_after_rename();
    else log_warning("Cannot sync the folder of %s: %s", name, strerror(errno));
}

void arrival_install(Arrival *arrival) {
    if (arrival->use == ARRIVAL_LOG_BASE) {
        aof_await_base();
        add_step(arrival, install_as_base, STR(""));
    } else if (arrival->use == ARRIVAL_DUMP) {
        buf_printf(&arrival->dump_name, "%s", dump_file_name());
        arrival->error = ledger_dump_begins(dump_file_name());
        if (!arrival->error) add_step(arrival, install_as_dump, STR(""));
    }
}

void arrival_take_over(Arrival *arrival) {
    if (arrival->use == ARRIVAL_LOG_BASE) aof_turn_to(&arrival->log);
}

/* ---- Start and end ---- */

static void delete_leftover(void *path) {
    unlink(path);
    mem_free(path);
}

void arrival_tidy(void) {
    for (ArrivalUse use = ARRIVAL_DUMP; use <= arrival_use(); use++) {
        Buf path = staged_path(use);
        buf_printf(&path, STAGED_SUFFIX);
        if (access(buf_cstr(&path), F_OK) == 0) worker_submit(&porter, delete_leftover, path.ptr);
        else buf_free(&path);
    }
}

void arrival_stop(void) { task_drain(&porter); }

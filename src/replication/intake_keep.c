/* A kept dump's name says when it was saved and how full it is, so the folder is the only record:
 *
 *     dump.rdb.kept-20270102-171500-52000-keys.rdb */
#include "replication/intake_keep.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/stats.h"
#include "base/words.h"
#include "persist/dump.h"
#include "persist/snapshot/snapshot.h"
#include "persist/staged.h"
#include "replication/intake_wait.h"
#include "store/gate.h"

enum { MAX_KEPT = 3, DATE_BYTES = sizeof "20270102-171500" };

static struct {
    char name[PATH_MAX];
    uint64_t changes; /* gate_change_count at its instant */
} latest;

/* ---- The folder. This is for a helper thread. ---- */

typedef struct {
    char prefix[NAME_MAX + 1];
    size_t count;
    char emptiest[NAME_MAX + 1]; /* the oldest of those */
    uint64_t fewest_keys;
} Shelf;

static void consider(Shelf *shelf, const char *name) {
    size_t len = strlen(shelf->prefix);
    uint64_t keys;
    int end = 0;
    if (strncmp(name, shelf->prefix, len) != 0 ||
        sscanf(name + len, "%*8[0-9]-%*6[0-9]-%19" SCNu64 "-keys.rdb%n", &keys, &end) != 1 || !end)
        return;
    const char *rest = name + len + end;
    if (strcmp(rest, STAGED_SUFFIX) == 0) unlink(name); /* a crash has left it */
    if (*rest) return;
    if (shelf->count++ == 0 || keys < shelf->fewest_keys ||
        (keys == shelf->fewest_keys && strcmp(name, shelf->emptiest) < 0)) {
        shelf->fewest_keys = keys;
        snprintf(shelf->emptiest, sizeof shelf->emptiest, "%s", name);
    }
}

static void survey(void *context) {
    Shelf *shelf = context;
    shelf->count = 0;
    DIR *folder = opendir(".");
    if (!folder) return;
    for (const struct dirent *item; (item = readdir(folder));) consider(shelf, item->d_name);
    closedir(folder);
}

static void make_room(void *context) {
    Shelf *shelf = context;
    for (survey(shelf); shelf->count > MAX_KEPT && unlink(shelf->emptiest) == 0; survey(shelf))
        log_notice("Deleted %s, the emptiest of the kept dumps", shelf->emptiest);
}

/* ---- Saving ---- */

typedef struct {
    Snapshot snapshot;
    bool is_done;
    int error;
} Saving;

static void end_saving(Snapshot *snapshot, int error) {
    Saving *saving = CONTAINER_OF(snapshot, Saving, snapshot);
    saving->is_done = true;
    saving->error = error;
}

/* Returns 0 or an errno. Only Redis's dialect holds every value whole. */
static int save(Saving *saving) {
    saving->snapshot.dialect = DIALECT_REDIS;
    saving->snapshot.done = end_saving;
    snapshot_begin(&saving->snapshot);
    while (!saving->is_done && !wait_is_called_off()) wait_for_news();
    if (!saving->is_done) snapshot_cancel();
    while (!saving->is_done) wait_for_news();
    return saving->error;
}

/* One that is not taken, even by a dump of the same second. */
static void choose_name(char name[PATH_MAX], const Shelf *shelf, uint64_t keys) {
    time_t when = time(NULL);
    do {
        char date[DATE_BYTES];
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", gmtime_r(&when, &(struct tm){0}));
        snprintf(name, PATH_MAX, "%s%s-%" PRIu64 "-keys.rdb", shelf->prefix, date, keys);
        when++;
    } while (access(name, F_OK) == 0);
}

bool keep_data(uint64_t keys, Buf *error) {
    /* An earlier attempt has kept it, and failed later on. */
    if (latest.changes == gate_change_count() && access(latest.name, F_OK) == 0) return true;

    Shelf shelf;
    snprintf(shelf.prefix, sizeof shelf.prefix, "%s.kept-", dump_file_name());
    wait_for_work(survey, &shelf);
    if (shelf.count >= MAX_KEPT && keys < shelf.fewest_keys) {
        log_warning("The old data is not kept, since %zu fuller dumps are", shelf.count);
        return true;
    }

    char name[PATH_MAX];
    choose_name(name, &shelf, keys);
    uint64_t changes = gate_change_count();
    int cause = save(&(Saving){.snapshot.path = name});
    if (cause) {
        buf_printf(error, "the old data cannot be kept in %s: %s", name, strerror(cause));
        return false;
    }
    log_warning("The old data is kept in %s", name);
    memcpy(latest.name, name, sizeof name);
    latest.changes = changes;
    wait_for_work(make_room, &shelf);
    return true;
}

void keep_excuse(uint64_t changes) { latest.changes += changes; }

int keep_spare(void) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "temp-%ld.spare", (long)getpid());
    Saving saving = {.snapshot = {.path = name, .is_scratch = true}};
    int cause = save(&saving);
    if (cause && cause != ECANCELED)
        log_warning("Cannot save a spare copy of the old data: %s", strerror(cause));
    return cause ? -1 : saving.snapshot.fd;
}

static void write_latest(Buf *out) {
    if (!latest.name[0]) return;
    buf_printf(out, "replica_kept_dump:");
    words_quote(out, str_from(latest.name));
    buf_printf(out, "\r\n");
}

void keep_register(void) {
    static const Stat stats[] = {{"Replication", "replica_kept_dump", .lines = write_latest}};
    stats_register(stats, COUNT_OF(stats));
}

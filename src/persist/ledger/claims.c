/* The locks that this server holds. */
#include "persist/ledger/claims.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "persist/aof/manifest.h"
#include "persist/aof/settings.h"
#include "persist/lock.h"
#include "persist/snapshot/snapshot.h"

static Lock dump_lock, log_lock;
static Lock former_dump_lock; /* on the file that was being saved when dbfilename changed */

static bool add_remedy(const char *setting, Buf *error) {
    int cause = errno;
    char folder[PATH_MAX];
    const char *place = getcwd(folder, sizeof folder) ? folder : "the working directory";
    if (cause == EWOULDBLOCK)
        buf_printf(error,
                   ". Two servers cannot share data files in %s: stop the other one, or give this "
                   "one its own 'dir' or '%s'",
                   place, setting);
    else
        buf_printf(error,
                   ". The data files belong in %s: make that writable, set 'dir' to another "
                   "folder, or keep no files with 'save \"\"' and 'appendonly no'",
                   place);
    errno = cause;
    return false;
}

bool claim_dump(const char *name, Buf *error) {
    if (!lock_covers(&dump_lock, name)) {
        Lock taken = {0};
        if (lock_covers(&former_dump_lock, name)) {
            taken = former_dump_lock;
            former_dump_lock = (Lock){0};
        } else if (!lock_take(&taken, name, error)) {
            return add_remedy("dbfilename", error);
        }
        if (lock_is_held(&former_dump_lock)) lock_release(&dump_lock);
        else former_dump_lock = dump_lock;
        dump_lock = taken;
    }
    if (!snapshot_running()) lock_release(&former_dump_lock);
    return true;
}

typedef struct {
    char text[PATH_MAX];
} Path;

static const char *manifest_path(Path *path) {
    snprintf(path->text, sizeof path->text, "%s/%s" MANIFEST_SUFFIX, aof_folder(), aof_name());
    return path->text;
}

bool claim_holds_log(void) { return lock_covers(&log_lock, manifest_path(&(Path){0})); }

bool claim_log_is_anothers(void) {
    return !claim_holds_log() && lock_is_taken(manifest_path(&(Path){0}));
}

bool claim_log(Buf *error) {
    if (claim_holds_log()) return true;
    Lock taken = {0};
    if (mkdir(aof_folder(), S_IRWXU) != 0 && errno != EEXIST) {
        buf_printf(error, "cannot create %s: %s", aof_folder(), strerror(errno));
    } else if (lock_take(&taken, manifest_path(&(Path){0}), error)) {
        lock_release(&log_lock);
        log_lock = taken;
        return true;
    }
    return add_remedy("appendfilename", error);
}

void claim_leave_log_behind(void) {
    if (!claim_holds_log()) lock_release(&log_lock);
}

void claim_nothing(void) {
    lock_release(&dump_lock);
    lock_release(&former_dump_lock);
    lock_release(&log_lock);
}

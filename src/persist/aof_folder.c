/* The manifest on the disk is the only record of the log's files, and is read anew for each change.
 * Replacing it is the one step at which the log turns from its old files to its new ones. */
#include "persist/aof_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "persist/aof.h"
#include "persist/aof_file.h"
#include "persist/manifest.h"
#include "persist/staged.h"

/* A longer path is left empty, and then fails wherever it is used. */
typedef struct {
    char text[PATH_MAX];
} Path;

static Path join(const char *folder, const char *prefix, const char *name, const char *suffix) {
    Path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s%s%s", folder, prefix, name, suffix) >=
        PATH_MAX)
        path.text[0] = '\0';
    return path;
}

static Path path_of(const char *folder, const char *name) { return join(folder, "", name, ""); }
static Path manifest_in(const char *folder) {
    return join(folder, "", aof_name(), MANIFEST_SUFFIX);
}
static Path base_draft_in(const char *folder) { return join(folder, "temp-", aof_name(), ".base"); }
static Path increment_draft_in(const char *folder) {
    return join(folder, "temp-", aof_name(), ".incr");
}

/* Zeroed if there is no such file. */
static struct stat status_of(Path path) {
    struct stat status;
    return stat(path.text, &status) == 0 ? status : (struct stat){0};
}

static int outcome(bool succeeded) { return succeeded ? 0 : errno; }

static bool sync_names(const char *folder) { return file_sync_folder_of(manifest_in(folder).text); }

static int create(Path path, int *fd) {
    unlink(path.text);
    *fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return outcome(*fd >= 0);
}

/* ---- Opening ---- */

static int add_increment(const char *folder, Manifest *manifest, int *fd) {
    int error = create(path_of(folder, manifest_add_increment(manifest, aof_name())), fd);
    if (error) return error;
    return outcome(sync_names(folder) && manifest_write(manifest, manifest_in(folder).text));
}

/* Trimming gives back the space that a server which died had set aside. */
static int open_last(const char *folder, Manifest *manifest, LastIncrement *last) {
    size_t earlier = manifest_part_count(manifest) - (manifest->increments.count > 0);
    for (size_t i = 0; i < earlier; i++)
        last->earlier_bytes +=
            (uint64_t)status_of(path_of(folder, manifest_part(manifest, i)->name)).st_size;
    if (manifest->increments.count == 0) return add_increment(folder, manifest, &last->fd);

    Path path = path_of(folder, manifest_part(manifest, earlier)->name);
    struct stat status;
    last->fd = open(path.text, O_WRONLY | O_CLOEXEC);
    if (last->fd < 0 || fstat(last->fd, &status) != 0) return errno;
    last->size = (uint64_t)status.st_size;
    int error = aof_file_trim(last->fd, last->size);
    if (!error) error = aof_file_sync(last->fd);
    return error ? error : outcome(sync_names(folder));
}

bool aof_folder_open(const char *folder, LastIncrement *last, Buf *error) {
    *last = (LastIncrement){.fd = -1};
    Manifest manifest = {0};
    if (!manifest_read(&manifest, manifest_in(folder).text, error)) return false;
    int cause = open_last(folder, &manifest, last);
    manifest_free(&manifest);
    if (!cause) return true;
    if (last->fd >= 0) close(last->fd);
    buf_append(error, str_from(strerror(cause)));
    return false;
}

/* ---- Rewriting ---- */

const char *aof_folder_draft_base(const char *folder, Buf *out) {
    out->len = 0;
    Path path = base_draft_in(folder);
    buf_append(out, str_from(path.text));
    return buf_cstr(out);
}

int aof_folder_prepare(const char *folder, int *fd) {
    if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) return errno;
    if (!file_sync_folder_of(folder)) return errno;
    aof_folder_delete_drafts(folder);
    return fd ? create(increment_draft_in(folder), fd) : 0;
}

static bool read_if_there(const char *folder, Manifest *manifest) {
    Buf ignored = {0};
    bool is_read = manifest_read(manifest, manifest_in(folder).text, &ignored);
    buf_free(&ignored);
    return is_read;
}

typedef struct {
    Path base, increment;
} NewFiles;

/* Beside a manifest, a file that has the next name is left from a crash in this very step. With no
 * manifest to say so it may be somebody's data, and is passed over. */
static NewFiles name_new_files(const char *folder, bool has_increment, Manifest *manifest) {
    bool is_known = read_if_there(folder, manifest);
    for (;;) {
        NewFiles files = {0};
        if (has_increment)
            files.increment = path_of(folder, manifest_add_increment(manifest, aof_name()));
        files.base = path_of(folder, manifest_replace_base(manifest, aof_name(), has_increment));
        if (is_known) return files;
        manifest_forget_history(manifest);
        if (!status_of(files.base).st_ino && !status_of(files.increment).st_ino) return files;
    }
}

int aof_folder_install(const char *folder, bool has_increment, Installed *installed) {
    Manifest manifest = {0};
    NewFiles files = name_new_files(folder, has_increment, &manifest);
    ino_t old_manifest = status_of(manifest_in(folder)).st_ino;
    installed->base_bytes = (uint64_t)status_of(base_draft_in(folder)).st_size;

    bool are_named =
        rename(base_draft_in(folder).text, files.base.text) == 0 &&
        (!has_increment || rename(increment_draft_in(folder).text, files.increment.text) == 0);
    int error = outcome(are_named && sync_names(folder) &&
                        manifest_write(&manifest, manifest_in(folder).text));
    installed->is_in_force = !error || status_of(manifest_in(folder)).st_ino != old_manifest;
    if (!installed->is_in_force) {
        unlink(files.base.text);
        unlink(files.increment.text);
    }
    manifest_free(&manifest);
    return error;
}

void aof_folder_delete_drafts(const char *folder) {
    unlink(join(folder, "temp-", aof_name(), ".base" STAGED_SUFFIX).text);
    unlink(base_draft_in(folder).text);
    unlink(increment_draft_in(folder).text);
}

/* What cannot be deleted stays listed, for the next time. */
void aof_folder_delete_history(const char *folder) {
    Manifest manifest = {0};
    bool is_gone = read_if_there(folder, &manifest) && manifest.history.count > 0;
    for (size_t i = 0; i < manifest.history.count; i++) {
        Path path = path_of(folder, manifest.history.files[i].name);
        if (unlink(path.text) == 0 || errno == ENOENT) continue;
        log_warning("Cannot delete %s, which a rewrite has replaced: %s", path.text,
                    strerror(errno));
        is_gone = false;
    }
    manifest_forget_history(&manifest);
    if (is_gone && !manifest_write(&manifest, manifest_in(folder).text))
        log_warning("Cannot strike the deleted files from the manifest: %s", strerror(errno));
    manifest_free(&manifest);
}

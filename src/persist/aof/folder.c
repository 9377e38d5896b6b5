/* The manifest on the disk is the only record of the log's files, and is read anew for each change.
 * Replacing it is the one step at which the log turns from its old files to its new ones.
 *
 * The next manifest is drafted before the new files get their names. So whatever a crash leaves is
 * listed in one or the other, and a file that is in neither is somebody's data. */
#include "persist/aof/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "persist/aof/file.h"
#include "persist/aof/manifest.h"
#include "persist/aof/settings.h"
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
/* Not the name of Redis's draft, which may list files that are in use. */
static Path manifest_draft_in(const char *folder) {
    return join(folder, "temp-", aof_name(), ".next" MANIFEST_SUFFIX);
}

/* Zeroed if there is no such file. */
static struct stat status_of(Path path) {
    struct stat status;
    return stat(path.text, &status) == 0 ? status : (struct stat){0};
}

static bool exists(Path path) { return access(path.text, F_OK) == 0; }

static bool read_if_there(Path path, Manifest *manifest) {
    Buf ignored = {0};
    bool is_read = manifest_read(manifest, path.text, &ignored);
    int cause = errno;
    buf_free(&ignored);
    errno = cause;
    return is_read;
}

static int outcome(bool succeeded) { return succeeded ? 0 : errno; }

static bool sync_names(const char *folder) { return file_sync_folder_of(manifest_in(folder).text); }

static int create(Path path, int *fd) {
    *fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return outcome(*fd >= 0);
}

/* ---- Files that nothing lists ---- */

/* Under the stem alone lies what was once Redis 6's single file. */
static bool is_named_as_part(const char *name) {
    size_t stem_len = strlen(aof_name());
    if (strncmp(name, aof_name(), stem_len) != 0) return false;
    const char *rest = name + stem_len;
    return !*rest || fnmatch(".[1-9]*.base.???", rest, 0) == 0 ||
           fnmatch(".[1-9]*.incr.aof", rest, 0) == 0;
}

static bool holds_data(Path path) { return status_of(path).st_size > 0; }

bool aof_folder_find_strays(const char *folder, Buf *names) {
    struct dirent **items;
    int count = scandir(folder, &items, NULL, alphasort);
    if (count < 0) return false;
    Manifest manifest = {0}, draft = {0};
    read_if_there(manifest_in(folder), &manifest);
    read_if_there(manifest_draft_in(folder), &draft);
    for (int i = 0; i < count; i++) {
        const char *name = items[i]->d_name;
        if (is_named_as_part(name) && !manifest_lists(&manifest, name) &&
            !manifest_lists(&draft, name) && holds_data(path_of(folder, name)))
            buf_printf(names, "%s%s", names->len ? ", " : "", name);
        free(items[i]);
    }
    free((void *)items);
    manifest_free(&manifest);
    manifest_free(&draft);
    return names->len > 0;
}

static bool is_taken(const char *folder, const char *name) {
    return holds_data(path_of(folder, name));
}

static ManifestNaming naming_in(const char *folder) {
    return (ManifestNaming){aof_name(), folder, is_taken};
}

/* ---- Opening ---- */

static int add_increment(const char *folder, Manifest *manifest, int *fd) {
    Path path = path_of(folder, manifest_add_increment(manifest, naming_in(folder)));
    unlink(path.text);
    int error = create(path, fd);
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

int aof_folder_install(const char *folder, bool has_increment, Installed *installed) {
    Manifest manifest = {0};
    /* To replace one that only cannot be read just now would leave its files on the disk for good.
     */
    if (!read_if_there(manifest_in(folder), &manifest) && errno != ENOENT && errno != EINVAL)
        return errno;
    Path increment = {0};
    if (has_increment)
        increment = path_of(folder, manifest_add_increment(&manifest, naming_in(folder)));
    Path base = path_of(folder, manifest_replace_base(&manifest, naming_in(folder), has_increment));
    installed->base_bytes = (uint64_t)status_of(base_draft_in(folder)).st_size;

    installed->is_in_force =
        manifest_write(&manifest, manifest_draft_in(folder).text) &&
        rename(base_draft_in(folder).text, base.text) == 0 &&
        (!has_increment || rename(increment_draft_in(folder).text, increment.text) == 0) &&
        sync_names(folder) && rename(manifest_draft_in(folder).text, manifest_in(folder).text) == 0;
    int error = outcome(installed->is_in_force && sync_names(folder));
    manifest_free(&manifest);
    return error;
}

int aof_folder_install_base(const char *folder, const char *path, NewLog *log) {
    Installed installed = {0};
    int fd = -1, error = aof_folder_prepare(folder, &fd);
    if (!error) error = outcome(rename(path, base_draft_in(folder).text) == 0);
    if (!error) error = aof_folder_install(folder, true, &installed);
    if (installed.is_in_force) {
        *log = (NewLog){fd, installed.base_bytes, error};
        return 0;
    }
    if (fd >= 0) close(fd);
    aof_folder_delete_drafts(folder);
    return error;
}

/* Redis may have run here since the draft was made, and have come to use the same names. */
static void undo_install(const char *folder) {
    Manifest draft = {0}, manifest = {0};
    if (read_if_there(manifest_draft_in(folder), &draft) &&
        (read_if_there(manifest_in(folder), &manifest) || !exists(manifest_in(folder)))) {
        for (size_t i = 0; i < manifest_part_count(&draft); i++) {
            const char *name = manifest_part(&draft, i)->name;
            if (!manifest_lists(&manifest, name)) unlink(path_of(folder, name).text);
        }
        if (sync_names(folder)) unlink(manifest_draft_in(folder).text);
    }
    manifest_free(&draft);
    manifest_free(&manifest);
}

void aof_folder_delete_drafts(const char *folder) {
    undo_install(folder);
    unlink(join(folder, "temp-", aof_name(), ".base" STAGED_SUFFIX).text);
    unlink(base_draft_in(folder).text);
    unlink(increment_draft_in(folder).text);
}

/* What cannot be deleted stays listed, for the next time. */
void aof_folder_delete_history(const char *folder) {
    Manifest manifest = {0};
    bool is_gone = read_if_there(manifest_in(folder), &manifest) && manifest.history.count > 0;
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

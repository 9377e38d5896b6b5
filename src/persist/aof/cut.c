/* Cutting a log short, so that no byte of it is ever only in memory. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "persist/aof/parts.h"

/* Creates "PATH.SUFFIX-N" with the first number that is free, and appends that name to `name`. */
static int create_beside(const char *path, const char *suffix, Buf *name) {
    for (unsigned number = 1;; number++) {
        name->len = 0;
        buf_printf(name, "%s.%s-%u", path, suffix, number);
        int fd = open(buf_cstr(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd >= 0 || errno != EEXIST) return fd;
    }
}

/* The functions below return 0 or an errno. */

static int copy_from(AofWindow *file, uint64_t offset, int fd) {
    for (Str bytes; (bytes = aof_window_view(file, offset, 1)).len > 0; offset += bytes.len)
        if (!file_write_all(fd, bytes)) return errno;
    if (file->error) return file->error;
    return fsync(fd) == 0 ? 0 : errno;
}

static int keep(AofWindow *file, const char *path, uint64_t offset, AofKeeping keeping, Buf *name) {
    int fd = create_beside(path, keeping == KEEP_TAIL ? "tail" : "copy", name);
    if (fd < 0) return errno;
    int error = copy_from(file, keeping == KEEP_TAIL ? offset : 0, fd);
    if (close(fd) != 0 && !error) error = errno;
    if (!error && !file_sync_folder_of(path)) error = errno;
    if (error) unlink(buf_cstr(name));
    return error;
}

static int cut_open_file(AofWindow *file, const char *path, uint64_t offset, AofKeeping keeping,
                         Buf *report) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return errno;
    Buf name = {0};
    int error = keep(file, path, offset, keeping, &name);
    if (!error && (ftruncate(fd, (off_t)offset) != 0 || fsync(fd) != 0)) error = errno;
    if (!error)
        buf_printf(report, "%scut %" PRIu64 " bytes off %s, and kept %s in %s",
                   report->len ? "; " : "", file->size - offset, path,
                   keeping == KEEP_TAIL ? "them" : "the whole file", buf_cstr(&name));
    close(fd);
    buf_free(&name);
    return error;
}

static int cut_file(const char *path, uint64_t offset, AofKeeping keeping, Buf *report) {
    AofWindow file;
    if (!aof_window_open(&file, path)) return errno;
    int error = offset < file.size ? cut_open_file(&file, path, offset, keeping, report) : 0;
    aof_window_close(&file);
    return error;
}

/* Last file first: while later writes remain, so must the flaw that keeps them from being used. */
bool aof_parts_cut(const AofParts *parts, const AofFinding *finding, AofKeeping keeping,
                   Buf *report) {
    for (size_t i = parts->count; i-- > finding->part;) {
        const char *path = parts->items[i].path;
        int error = cut_file(path, i == finding->part ? finding->offset : 0, keeping, report);
        if (!error) continue;
        buf_printf(report, "%scould not copy and cut %s: %s", report->len ? "; " : "", path,
                   strerror(error));
        return false;
    }
    return true;
}

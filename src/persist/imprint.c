/* Recognising data files. A dump ends with the checksum of all the rest. A log's files only grow,
 * so their sizes and last bytes say all. */
#include "persist/imprint.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "persist/aof_batch.h"
#include "persist/manifest.h"
#include "persist/rdb_read.h"

enum { TRAILER_BYTES = 8, TAIL_BYTES = 64, AUX_BYTES = 256, US_PER_SECOND = 1000 * 1000 };

/* Only the pages that are looked at get read. */
typedef struct {
    Str bytes;
    int64_t modified_us;
} View;

static bool view_open(View *view, const char *path) {
    *view = (View){.bytes = STR("")};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return false;
    struct stat status;
    int cause = fstat(fd, &status) != 0   ? errno
                : S_ISREG(status.st_mode) ? 0
                : S_ISDIR(status.st_mode) ? EISDIR
                                          : EINVAL;
    if (!cause && status.st_size > 0) {
        void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (start == MAP_FAILED) cause = errno;
        else
            *view = (View){{start, (size_t)status.st_size},
                           status.st_mtim.tv_sec * US_PER_SECOND + status.st_mtim.tv_nsec / 1000};
    }
    close(fd);
    errno = cause;
    return !cause;
}

static void view_close(const View *view) {
    if (view->bytes.len > 0) munmap((void *)view->bytes.ptr, view->bytes.len);
}

static Str tail_of(Str bytes, size_t len) {
    return str_skip(bytes, bytes.len - MIN(len, bytes.len));
}

/* What follows `field` among the aux fields that open an RDB, or nothing. */
static Str after_aux(Str rdb, Str field) {
    Str head = str_head(rdb, AUX_BYTES);
    const char *found = memmem(head.ptr, head.len, field.ptr, field.len);
    return found ? str_skip(head, (size_t)(found - head.ptr) + field.len) : STR("");
}

/* ---- Dumps ---- */

static DumpIdentity identify(Str rdb) {
    if (rdb.len < TRAILER_BYTES) return (DumpIdentity){rdb.len, 0};
    uint64_t trailer = le64toh(load_u64(tail_of(rdb, TRAILER_BYTES).ptr));
    return (DumpIdentity){
        rdb.len, trailer ? trailer : rdb_checksum(0, str_head(rdb, rdb.len - TRAILER_BYTES))};
}

/* Copying a file renews its date, but not the one inside it: "ctime", as a 32-bit integer. */
static int64_t time_taken_us(const View *view) {
    Str seconds = after_aux(view->bytes, STR("\xfa\005ctime\xc2"));
    if (seconds.len < sizeof(uint32_t)) return view->modified_us;
    int64_t end_us = ((int64_t)le32toh(load_u32(seconds.ptr)) + 1) * US_PER_SECOND;
    return MIN(end_us, view->modified_us);
}

bool imprint_dump(const char *path, DumpImprint *imprint) {
    *imprint = (DumpImprint){0};
    View view;
    if (!view_open(&view, path)) return errno == ENOENT;
    *imprint = (DumpImprint){true, identify(view.bytes), time_taken_us(&view)};
    view_close(&view);
    return true;
}

/* ---- Logs ---- */

typedef void PartVisitor(Str bytes, void *context);

static bool visit_file(const char *path, PartVisitor *visit, void *context) {
    View view;
    if (!view_open(&view, path)) return false;
    if (view.bytes.len > 0) visit(view.bytes, context);
    view_close(&view);
    return true;
}

/* Visits the parts that are not empty, from the last to the first. Returns whether there is a log.
 * What cannot be read is left for the load to complain of. */
static bool visit_parts(const char *folder, const char *stem, PartVisitor *visit, void *context) {
    Buf path = {0}, ignored = {0};
    Manifest manifest = {0};
    buf_printf(&path, "%s/%s" MANIFEST_SUFFIX, folder, stem);
    bool exists = access(buf_cstr(&path), F_OK) == 0;
    if (!exists) {
        exists = visit_file(stem, visit, context);
    } else if (manifest_read(&manifest, buf_cstr(&path), &ignored)) {
        for (size_t i = manifest_part_count(&manifest); i-- > 0;) {
            path.len = 0;
            buf_printf(&path, "%s/%s", folder, manifest_part(&manifest, i)->name);
            visit_file(buf_cstr(&path), visit, context);
        }
    }
    manifest_free(&manifest);
    buf_free(&path);
    buf_free(&ignored);
    return exists;
}

static void add_to_mark(Str bytes, void *context) {
    LogMark *mark = context;
    uint64_t size = htole64(bytes.len);
    *mark = rdb_checksum(*mark, (Str){(const char *)&size, sizeof size});
    *mark = rdb_checksum(*mark, tail_of(bytes, TAIL_BYTES));
}

LogMark imprint_log(const char *folder, const char *stem) {
    LogMark mark = 0;
    return visit_parts(folder, stem, add_to_mark, &mark) ? mark | 1 : MARK_NO_LOG;
}

/* What follows the last batch, or all of a file that has none. */
static Str after_last_batch(Str bytes) {
    for (const char *at = bytes.ptr + bytes.len;
         (at = memrchr(bytes.ptr, '#', (size_t)(at - bytes.ptr)));) {
        Str rest = str_skip(bytes, (size_t)(at - bytes.ptr));
        const char *end = memchr(at, '\n', MIN(rest.len, AOF_BATCH_LINE_MAX));
        if (!end) continue;
        Str line = str_head(rest, (size_t)(end + 1 - at));
        AofBatch batch;
        if (aof_batch_parse(line, &batch) != LINE_BATCH) continue;
        rest = str_skip(rest, line.len);
        return str_skip(rest, MIN(batch.length, rest.len));
    }
    return bytes;
}

static bool ends_foreign(Str bytes) {
    if (rdb_has_signature(bytes)) return after_aux(bytes, STR("shrike-ver")).len == 0;
    /* A comment or a torn annotation may follow a batch. Only a command has an asterisk. */
    Str rest = str_head(after_last_batch(bytes), 2 * AOF_BATCH_LINE_MAX);
    return rest.len > 0 && rest.ptr[0] != '\0' && memchr(rest.ptr, '*', rest.len);
}

typedef enum { AUTHOR_UNKNOWN, AUTHOR_SHRIKE, AUTHOR_OTHER } Author;

static void find_author(Str bytes, void *context) {
    Author *author = context;
    if (*author == AUTHOR_UNKNOWN) *author = ends_foreign(bytes) ? AUTHOR_OTHER : AUTHOR_SHRIKE;
}

bool imprint_log_ends_foreign(const char *folder, const char *stem) {
    Author author = AUTHOR_UNKNOWN;
    visit_parts(folder, stem, find_author, &author);
    return author == AUTHOR_OTHER;
}

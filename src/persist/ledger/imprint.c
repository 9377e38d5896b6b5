/* Recognising data files. A dump ends with the checksum of all the rest. A log's files only grow,
 * so their sizes and last bytes say all. */
#include "persist/ledger/imprint.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "persist/aof/manifest.h"
#include "persist/aof/tear.h"
#include "persist/rdb/read.h"

enum {
    TRAILER_BYTES = 8,
    TAIL_BYTES = 64,
    AUX_BYTES = 256,
    PIECE_BYTES = 16 * KIB,
    US_PER_SECOND = 1000 * 1000,
};

typedef struct {
    int fd;
    uint64_t size;
    int64_t modified_us;
    char piece[PIECE_BYTES];
} File;

/* Sets errno on failure. */
static bool open_regular(File *file, const char *path) {
    struct stat status;
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0) return false;
    int cause = fstat(file->fd, &status) != 0 ? errno : 0;
    if (cause || !S_ISREG(status.st_mode)) {
        close(file->fd);
        errno = cause ? cause : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    file->size = (uint64_t)status.st_size;
    file->modified_us = status.st_mtim.tv_sec * US_PER_SECOND + status.st_mtim.tv_nsec / 1000;
    return true;
}

/* As much as can be read, up to a piece. Valid until the next call. */
static Str read_at(File *file, uint64_t offset, uint64_t len) {
    ssize_t got = pread(file->fd, file->piece, MIN(len, PIECE_BYTES), (off_t)offset);
    return (Str){file->piece, (size_t)MAX(got, 0)};
}

static Str read_tail(File *file, size_t len) {
    return read_at(file, file->size - MIN(len, file->size), MIN(len, file->size));
}

/* What follows `field` among the aux fields that open an RDB, or nothing. */
static Str after_aux(File *rdb, Str field) {
    Str head = read_at(rdb, 0, AUX_BYTES);
    const char *found = memmem(head.ptr, head.len, field.ptr, field.len);
    return found ? str_skip(head, (size_t)(found - head.ptr) + field.len) : STR("");
}

/* ---- Dumps ---- */

static uint64_t checksum_of(File *rdb) {
    Str trailer = read_tail(rdb, TRAILER_BYTES);
    if (trailer.len < TRAILER_BYTES) return 0;
    uint64_t checksum = le64toh(load_u64(trailer.ptr)), end = rdb->size - TRAILER_BYTES;
    if (checksum) return checksum;
    for (uint64_t at = 0; at < end; at += PIECE_BYTES)
        checksum = rdb_checksum(checksum, read_at(rdb, at, end - at));
    return checksum;
}

/* Copying a file renews its date, but not the one inside it: "ctime", as a 32-bit integer. */
static int64_t time_taken_us(File *rdb) {
    Str seconds = after_aux(rdb, STR("\xfa\005ctime\xc2"));
    if (seconds.len < sizeof(uint32_t)) return rdb->modified_us;
    int64_t end_us = ((int64_t)le32toh(load_u32(seconds.ptr)) + 1) * US_PER_SECOND;
    return MIN(end_us, rdb->modified_us);
}

bool imprint_dump(const char *path, DumpImprint *imprint) {
    *imprint = (DumpImprint){0};
    File rdb;
    if (!open_regular(&rdb, path)) return errno == ENOENT;
    imprint->exists = true;
    imprint->identity = (DumpIdentity){rdb.size, checksum_of(&rdb)};
    imprint->taken_us = time_taken_us(&rdb);
    close(rdb.fd);
    return true;
}

/* ---- Logs ---- */

typedef void PartVisitor(File *part, void *context);

static bool visit_file(const char *path, PartVisitor *visit, void *context) {
    File part;
    if (!open_regular(&part, path)) return false;
    if (part.size > 0) visit(&part, context);
    close(part.fd);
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

static void add_to_mark(File *part, void *context) {
    LogMark *mark = context;
    uint64_t size = htole64(part->size);
    *mark = rdb_checksum(*mark, (Str){(const char *)&size, sizeof size});
    *mark = rdb_checksum(*mark, read_tail(part, TAIL_BYTES));
}

LogMark imprint_log(const char *folder, const char *stem) {
    LogMark mark = 0;
    return visit_parts(folder, stem, add_to_mark, &mark) ? mark | 1 : MARK_NO_LOG;
}

LogMark imprint_lone_base(const char *path) {
    LogMark mark = 0;
    return visit_file(path, add_to_mark, &mark) ? mark | 1 : MARK_NO_LOG;
}

/* Searches backwards, in pieces that overlap by a line. */
static bool find_last_batch(File *part, uint64_t *offset, AofEntry *batch) {
    for (uint64_t start = part->size; start > 0;) {
        start -= MIN(start, PIECE_BYTES - AOF_BATCH_LINE_MAX);
        Str text = read_at(part, start, PIECE_BYTES);
        for (size_t at = text.len; at-- > 0;) {
            *offset = start + at;
            if (text.ptr[at] == '#' && aof_entry_is_annotation(str_skip(text, at), batch))
                return true;
        }
    }
    return false;
}

static bool has_seam(File *part, uint64_t batch_offset) {
    AofWindow window = {.fd = part->fd, .size = part->size};
    bool is_found = aof_tear_find_seam(&window, batch_offset, &(AofSeam){0});
    buf_free(&window.bytes);
    return is_found;
}

static bool ends_foreign(File *part) {
    if (rdb_has_signature(read_at(part, 0, RDB_HEADER_LEN)))
        return after_aux(part, STR("shrike-ver")).len == 0;
    uint64_t offset;
    AofEntry batch;
    bool has_batch = find_last_batch(part, &offset, &batch);
    if (has_batch && has_seam(part, offset)) return true;
    /* A comment, a torn annotation or a hole may follow a batch. Only a command has an asterisk. */
    Str rest = read_at(part, has_batch ? offset + batch.end : 0, AOF_BATCH_LINE_MAX);
    return rest.len > 0 && rest.ptr[0] != '\0' && memchr(rest.ptr, '*', rest.len);
}

typedef enum { AUTHOR_UNKNOWN, AUTHOR_SHRIKE, AUTHOR_OTHER } Author;

static void find_author(File *part, void *context) {
    Author *author = context;
    if (*author == AUTHOR_UNKNOWN) *author = ends_foreign(part) ? AUTHOR_OTHER : AUTHOR_SHRIKE;
}

bool imprint_log_ends_foreign(const char *folder, const char *stem) {
    Author author = AUTHOR_UNKNOWN;
    visit_parts(folder, stem, find_author, &author);
    return author == AUTHOR_OTHER;
}

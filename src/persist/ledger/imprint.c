/* Recognising data files. A dump ends with the checksum of all the rest. A log's files only grow,
 * so their sizes and last bytes say all. */
#include "persist/ledger/imprint.h"

#include <endian.h>
#include <errno.h>

#include "persist/aof/read.h"
#include "persist/aof/settings.h"

enum {
    TRAILER_BYTES = 8,
    TAIL_BYTES = 64,
    AUX_BYTES = 256,
    PIECE_BYTES = 128 * KIB,
    US_PER_SECOND = 1000 * 1000,
};

/* As much as can be read. Valid until the next call. */
static Str read_at(AofWindow *file, uint64_t offset, uint64_t len) {
    return str_head(aof_window_view(file, offset, len), len);
}

static Str read_tail(AofWindow *file, size_t len) {
    return read_at(file, file->size - MIN(len, file->size), MIN(len, file->size));
}

/* What follows `field` among the aux fields that open an RDB, or nothing. */
static Str after_aux(AofWindow *rdb, Str field) {
    Str head = read_at(rdb, 0, AUX_BYTES);
    const char *found = memmem(head.ptr, head.len, field.ptr, field.len);
    return found ? str_skip(head, (size_t)(found - head.ptr) + field.len) : STR("");
}

/* ---- Dumps ---- */

static uint64_t checksum_of(AofWindow *rdb) {
    Str trailer = read_tail(rdb, TRAILER_BYTES);
    if (trailer.len < TRAILER_BYTES) return 0;
    uint64_t checksum = le64toh(load_u64(trailer.ptr)), end = rdb->size - TRAILER_BYTES;
    if (checksum) return checksum;
    for (uint64_t at = 0; at < end; at += PIECE_BYTES)
        checksum = rdb_checksum(checksum, read_at(rdb, at, MIN(end - at, PIECE_BYTES)));
    return checksum;
}

/* Copying a file renews its date, but not the one inside it: "ctime", as a 32-bit integer. */
static int64_t time_taken_us(AofWindow *rdb) {
    Str seconds = after_aux(rdb, STR("\xfa\005ctime\xc2"));
    if (seconds.len < sizeof(uint32_t)) return rdb->modified_us;
    int64_t end_us = ((int64_t)le32toh(load_u32(seconds.ptr)) + 1) * US_PER_SECOND;
    return MIN(end_us, rdb->modified_us);
}

bool imprint_dump(const char *path, DumpImprint *imprint) {
    *imprint = (DumpImprint){0};
    AofWindow rdb;
    if (!aof_window_open(&rdb, path)) return errno == ENOENT;
    imprint->exists = true;
    imprint->identity = (DumpIdentity){rdb.size, checksum_of(&rdb)};
    imprint->taken_us = time_taken_us(&rdb);
    aof_window_close(&rdb);
    errno = rdb.error;
    return !rdb.error;
}

/* ---- Logs ---- */

typedef void PartVisitor(AofWindow *part, void *context);

static bool visit_file(const char *path, PartVisitor *visit, void *context) {
    AofWindow part;
    if (!aof_window_open(&part, path)) return false;
    if (part.size > 0) visit(&part, context);
    aof_window_close(&part);
    return true;
}

/* Visits the parts that are not empty, from the last to the first. Returns whether there is a log.
 * What cannot be read is left for the load to complain of. */
static bool visit_parts(PartVisitor *visit, void *context) {
    AofParts parts = {0};
    bool exists = aof_find_parts(aof_folder(), aof_name(), &parts) != AOF_ABSENT;
    for (size_t i = parts.count; i-- > 0;) visit_file(parts.items[i].path, visit, context);
    aof_parts_free(&parts);
    return exists;
}

static void add_to_mark(AofWindow *part, void *context) {
    LogMark *mark = context;
    uint64_t size = htole64(part->size);
    *mark = rdb_checksum(*mark, (Str){(const char *)&size, sizeof size});
    *mark = rdb_checksum(*mark, read_tail(part, TAIL_BYTES));
}

LogMark imprint_log(void) {
    LogMark mark = 0;
    return visit_parts(add_to_mark, &mark) ? mark | 1 : MARK_NO_LOG;
}

LogMark imprint_lone_base(const char *path) {
    LogMark mark = 0;
    return visit_file(path, add_to_mark, &mark) ? mark | 1 : MARK_NO_LOG;
}

/* Searches backwards, in pieces that overlap by a line. */
static bool find_last_batch(AofWindow *part, uint64_t *offset, AofEntry *batch) {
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

static bool ends_foreign(AofWindow *part) {
    if (rdb_has_signature(read_at(part, 0, RDB_HEADER_LEN)))
        return after_aux(part, STR("shrike-ver")).len == 0;
    uint64_t offset;
    AofEntry batch;
    bool has_batch = find_last_batch(part, &offset, &batch);
    if (has_batch && aof_tear_find_seam(part, offset, &(AofSeam){0})) return true;
    /* A comment, a torn annotation or a hole may follow a batch. Only a command has an asterisk. */
    Str rest = read_at(part, has_batch ? offset + batch.end : 0, AOF_BATCH_LINE_MAX);
    return rest.len > 0 && rest.ptr[0] != '\0' && memchr(rest.ptr, '*', rest.len);
}

typedef enum { AUTHOR_UNKNOWN, AUTHOR_SHRIKE, AUTHOR_OTHER } Author;

static void find_author(AofWindow *part, void *context) {
    Author *author = context;
    if (*author == AUTHOR_UNKNOWN) *author = ends_foreign(part) ? AUTHOR_OTHER : AUTHOR_SHRIKE;
}

bool imprint_log_ends_foreign(void) {
    Author author = AUTHOR_UNKNOWN;
    visit_parts(find_author, &author);
    return author == AUTHOR_OTHER;
}

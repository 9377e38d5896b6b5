/* The manifest of a multi-part log, as Redis 7 has it: which files of the log's folder hold the
 * data, and in what order. `stem` is always the setting appendfilename. */
#pragma once

#include "base/buf.h"

#define MANIFEST_SUFFIX ".manifest" /* after the stem, in the log's folder */

enum { MANIFEST_NO_OFFSET = -1 };

typedef struct {
    char *name; /* owned; never a path */
    int64_t sequence;
    int64_t start_offset, end_offset; /* Redis 8's replication offsets, or MANIFEST_NO_OFFSET */
} ManifestFile;

typedef struct {
    ManifestFile *files;
    size_t count;
} ManifestList;

/* A zeroed Manifest is empty and ready. */
typedef struct {
    ManifestFile base;       /* its name is NULL if there is none */
    ManifestList increments; /* in the order of replay */
    ManifestList history;    /* replaced, and only waiting to be deleted */
} Manifest;

/* Both fill an empty manifest. On failure it stays empty, and `error` gains the cause. One that
 * names neither a base nor an increment is refused. The second also sets errno, to EINVAL if the
 * fault lies in the file. */
MUST_USE bool manifest_parse(Manifest *manifest, Str text, Buf *error);
MUST_USE bool manifest_read(Manifest *manifest, const char *path, Buf *error);

void manifest_format(const Manifest *manifest, Buf *out);
/* Blocks, and is as safe as file_replace. Sets errno on failure, to EFBIG for one that
 * manifest_read would refuse as too long. */
MUST_USE bool manifest_write(const Manifest *manifest, const char *path);

/* Leaves it empty and ready. */
void manifest_free(Manifest *manifest);

/* The base, if there is one, and then the increments. */
size_t manifest_part_count(const Manifest *manifest);
const ManifestFile *manifest_part(const Manifest *manifest, size_t index);

/* Whether it has a file of this name, history included. */
bool manifest_lists(const Manifest *manifest, const char *name);

/* ---- Changes, which touch no file ---- */

/* A new name is one that the manifest does not list, and that `is_taken`, if given, allows. */
typedef struct {
    const char *stem, *folder;
    bool (*is_taken)(const char *folder, const char *name);
} ManifestNaming;

/* Appends an increment, "STEM.2.incr.aof", and returns its name. */
const char *manifest_add_increment(Manifest *manifest, ManifestNaming naming);

/* Names a new base, "STEM.2.base.rdb", and returns that name. The old base and all but the last
 * `increments_kept` increments become history. */
const char *manifest_replace_base(Manifest *manifest, ManifestNaming naming,
                                  size_t increments_kept);

void manifest_forget_history(Manifest *manifest);

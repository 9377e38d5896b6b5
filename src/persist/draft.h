/* A file that is written under a temporary name, with its checksum, and that replaces another only
 * once it is whole and synced. All but draft_init block.
 *
 * The first failure stays in `error`, and from then on only draft_close does anything. */
#pragma once

#include "base/buf.h"

/* After the final name. What a crash leaves is removed by the next draft for that path. */
#define DRAFT_SUFFIX ".shrike-tmp"

typedef struct {
    int error; /* an errno, or 0; the caller may set it */
    uint64_t size, checksum;

    /* Private. */
    int folder, file, spool;
    Buf name, temporary_name, spool_name;
    bool writes_back;
    uint64_t written_back, spool_size;
} Draft;

/* Settles the folder, so that a later change of the working directory has no effect. With
 * `writes_back`, the disk is given the bytes as they come, and not all at the end. */
void draft_init(Draft *draft, const char *path, bool writes_back);
void draft_create(Draft *draft);

void draft_append(Draft *draft, Str bytes);
/* Replaces bytes that were appended as zeros. */
void draft_fill_in(Draft *draft, uint64_t offset, Str bytes);

/* For bytes whose turn has not come. They wait in a file that has no name. */
typedef struct {
    uint64_t offset, len;
} Spooled;

Spooled draft_spool(Draft *draft, Str bytes);
void draft_append_spooled(Draft *draft, Spooled spooled);

void draft_sync(Draft *draft);
/* Gives the synced file its name, and syncs the folder. */
void draft_rename(Draft *draft);

/* Removes the file, unless it has got its name. It may be called again. */
void draft_close(Draft *draft);

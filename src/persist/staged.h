/* A file that is written under a temporary name, with its checksum, and that replaces another only
 * once it is whole and synced. All but staged_init block.
 *
 * The first failure stays in `error`, and from then on only staged_close does anything. */
#pragma once

#include "base/buf.h"

/* After the final name. What a crash leaves is removed by the next one for that path. */
#define STAGED_SUFFIX ".shrike-tmp"

typedef struct {
    int error; /* an errno, or 0; the caller may set it */
    uint64_t size, checksum;

    /* Private. */
    int folder, file, spool;
    Buf name, temporary_name, spool_name;
    bool writes_back;
    uint64_t written_back, spool_size;
} Staged;

/* Settles the folder, so that a later change of the working directory has no effect. With
 * `writes_back`, the disk is given the bytes as they come, and not all at the end. */
void staged_init(Staged *staged, const char *path, bool writes_back);
void staged_create(Staged *staged);
/* For a file that is never to be renamed, so that no crash leaves it behind. */
void staged_unname(Staged *staged);

void staged_append(Staged *staged, Str bytes);
/* Replaces bytes that were appended as zeros. */
void staged_fill_in(Staged *staged, uint64_t offset, Str bytes);

/* For bytes whose turn has not come. They wait in a file that has no name. */
typedef struct {
    uint64_t offset, len;
} Spooled;

Spooled staged_spool(Staged *staged, Str bytes);
void staged_read_spooled(Staged *staged, Spooled spooled, Buf *out);
void staged_append_spooled(Staged *staged, Spooled spooled);

void staged_sync(Staged *staged);
/* Gives the synced file its name, and syncs the folder. */
void staged_rename(Staged *staged);

/* Hands over the descriptor of a file that has no name, rewound, or returns -1. */
int staged_detach(Staged *staged);

/* Removes the file, unless it has got its name. It may be called again. */
void staged_close(Staged *staged);

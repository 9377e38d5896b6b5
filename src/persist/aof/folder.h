/* The log's folder: which files are in it, and the order in which they change so that a crash at
 * any moment leaves a whole log. These calls block, and are safe from any thread, if `folder` is
 * absolute. Those that return an int return 0 or an errno. */
#pragma once

#include "base/buf.h"

/* Fills an empty `names` with the files that are named as parts of the log and hold data, but are
 * in no manifest. Returns whether there are any. They are never replaced or deleted. */
bool aof_folder_find_strays(const char *folder, Buf *names);

typedef struct {
    int fd;
    uint64_t size;
    uint64_t earlier_bytes; /* in the files before it */
} LastIncrement;

/* Opens and syncs the manifest's last increment, adding one if it has none. */
MUST_USE bool aof_folder_open(const char *folder, LastIncrement *last, Buf *error);

/* ---- A rewrite's files are drafts, under names that no manifest lists, until it is done ---- */

/* Replaces `out` with the path that the new base is to be written to. */
const char *aof_folder_draft_base(const char *folder, Buf *out);

/* Makes the folder if need be, and unless `fd` is NULL, opens an empty draft increment. */
int aof_folder_prepare(const char *folder, int *fd);

typedef struct {
    bool is_in_force; /* with an error: the manifest names the new files, but may not be synced */
    uint64_t base_bytes;
} Installed;

/* Makes the drafts, which are synced, the whole of the log. Its old files become history. */
int aof_folder_install(const char *folder, bool has_increment, Installed *installed);

typedef struct NewLog {
    int fd; /* its empty increment */
    uint64_t base_bytes;
    int doubt; /* the errno with which its manifest has failed to be synced, or 0 */
} NewLog;

/* All the steps at once, for a base that is already written and synced, at `path`. */
int aof_folder_install_base(const char *folder, const char *path, NewLog *log);

void aof_folder_delete_drafts(const char *folder);
/* Only for a manifest that is known to be synced. */
void aof_folder_delete_history(const char *folder);

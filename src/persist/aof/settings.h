/* The settings of the append-only file. */
#pragma once

#include "base/buf.h"

typedef enum { FSYNC_EVERYSEC, FSYNC_ALWAYS, FSYNC_NO } FsyncPolicy;

typedef struct {
    Buf folder, name;
    int fsync; /* an FsyncPolicy */
    bool no_fsync_on_rewrite;
    bool has_timestamps;
    bool keeps_history;
    int64_t rewrite_min_bytes, rewrite_percentage;
} AofSettings;

/* `changed` is called after CONFIG SET has changed one that matters at once, and may refuse. */
void aof_settings_register(bool (*changed)(Buf *error));
/* Call once the config is read: from here on a change of `save` has no bearing on the log. */
void aof_settings_settle(void);

const AofSettings *aof_settings(void);

/* Whether the settings ask for a log. */
bool aof_is_wanted(void);
/* appenddirname, which is relative to the working directory, and appendfilename. */
const char *aof_folder(void);
const char *aof_name(void);

/* Appends what a crash can lose under the settings of a log that is wanted, as a sentence. */
void aof_describe_risk(Buf *out);

/* appendfsync, less what no-appendfsync-on-rewrite takes away at this moment. */
FsyncPolicy aof_settings_fsync_now(void);

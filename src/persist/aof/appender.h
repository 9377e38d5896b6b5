/* Appends the effect stream to one file, in annotated batches, and syncs it. No call waits for a
 * slow disk, except appender_drain_all. For the loop's thread only. */
#pragma once

#include "base/str.h"

typedef struct Appender Appender;

/* Offsets are those of the effect stream, and errors are errnos or 0. */
typedef struct {
    uint64_t written_offset, synced_offset;
    uint64_t written_size; /* of the file */
    uint64_t taken_size;   /* the same, once all that waits in memory is written */
    int write_error;       /* these two end with a retry that succeeds */
    int room_error;
    int sync_error; /* this one is final: the system may have dropped what it could not write */
    bool is_binding, is_syncing;
} AppenderState;

/* Takes over a file whose `size` bytes are synced, and which is to have the stream from its present
 * offset on. `changed` is called whenever work in the background has ended. Two may be open. */
Appender *appender_open(int fd, uint64_t size, void (*changed)(void));

/* Until this, nobody waits for it, so it writes seldom and in bulk. */
void appender_bind(Appender *appender);

/* `commands` are what the stream is publishing. */
void appender_take(Appender *appender, Str commands);

/* Closes the file in the background, and frees the appender. If the file is to be kept, all that
 * was taken is written and synced first. */
void appender_close(Appender *appender, bool is_kept);

const AppenderState *appender_state(const Appender *appender);
size_t appender_memory(const Appender *appender);

/* The offset that writes must not pass, for want of disk space or because too much is waiting. */
uint64_t appender_limit(const Appender *appender);

/* Each of these only starts the work. */
void appender_want_room(Appender *appender, uint64_t offset);
void appender_want_sync(Appender *appender, uint64_t offset);
/* Tries again whatever has failed, short of a sync. */
void appender_retry(Appender *appender);
/* Starts whatever is due, for when the policy may have changed. */
void appender_review(Appender *appender);

/* Blocks until no appender, open or closing, has work under way. */
void appender_drain_all(void);

/* The way of a snapshot's bytes from the loop to its file or stream, by a helper thread.
 *
 * A value is contiguous in the file, but several may be under way at once, so each has a lane. One
 * lane is in front, and what it holds goes to the file. The others wait, in memory up to a bound
 * and beyond it in a spool on the disk. Nothing here blocks, or refuses bytes. */
#pragma once

#include "base/chain.h"
#include "persist/rdb/write.h"
#include "persist/snapshot/snapshot.h"

/* Zero all but `out`, which the caller writes to. */
typedef struct {
    RdbOutput out;

    /* Private. */
    size_t counted; /* of its bytes */
    Chain spooled;
} Lane;

typedef struct {
    bool writes_back, has_checksum;
    /* The helper thread has finished something, so what had to wait may go on. */
    void (*on_progress)(void);
    /* After lanes_close. The lanes may be opened again from here on. */
    void (*on_closed)(int error);
} LaneOptions;

/* Begins the file, up to its header. */
void lanes_open(Snapshot *snapshot, LaneOptions options);
/* Ends it with its checksum and gives it its name, or after a failure removes it. Every lane must
 * have been ended. */
void lanes_close(void);

/* Fails the file with ECANCELED. Lanes are used and ended as before, and their bytes dropped. */
void lanes_cancel(void);
bool lanes_have_failed(void);

/* Whether the helper thread has enough to do, so that only bytes that cannot wait should be added.
 */
bool lanes_are_full(void);
/* Blocks until it has nothing to do. */
void lanes_drain(void);
/* The bytes that are in memory on their way to the file. */
size_t lanes_memory(void);

/* Call when a lane has grown. Sends its bytes on if there are enough. */
void lane_settle(Lane *lane);

typedef enum { LANE_IN_FRONT, LANE_MOVED, LANE_HELD_UP } LaneAdvance;

/* One step of bringing a lane to the front. The one that was there must be between two records. */
LaneAdvance lane_advance(Lane *lane);

/* The rest are for the lane in front. */
void lane_flush(Lane *lane);
/* Flushes it and frees its memory. */
void lane_end(Lane *lane);
/* The lane holds nothing but the next part of a string of `len` bytes, with no length before it. */
void lane_flush_string_part(Lane *lane, size_t len);

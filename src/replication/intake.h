/* A replica's side of a full sync: from the primary's +FULLRESYNC to the last byte of its RDB. */
#pragma once

#include "net/wire.h"
#include "replication/history.h"

typedef struct {
    /* From +FULLRESYNC. The intake sets `db` from the RDB. */
    HistoryPoint point;
    /* The replica has reconnected by itself, so an unrelated history is not what anyone asked for,
     * and the old data may have to be kept. */
    bool is_unbidden;

    /* Called once, from the loop. On success the data is that of `point`, the caller's connection
     * is `rest`, and its input holds whatever came after the RDB. Otherwise `rest` is NULL, the
     * connection is closed, the cause is logged, and the old data is in place. */
    void (*done)(const HistoryPoint *point, Connection *rest);
} IntakeTerms;

void intake_register(void);

/* While `is_vetoed` says so, modules hear of a flush and a load even with `swapdb`. */
void intake_set_swap_veto(bool (*is_vetoed)(void));

/* Takes over the connection, whose input follows the +FULLRESYNC line. One runs at a time. */
void intake_begin(Loop *loop, Connection connection, IntakeTerms terms);
/* `done` still follows, from here or within a pass or two. If it was too late, clients get -LOADING
 * until `done` reports success. Stopping the loop cancels too, and loop_run returns after `done`.
 */
void intake_cancel(void);
bool intake_is_under_way(void);
/* After a failure: how long to wait before connecting again unbidden. It is 0 unless the cause is
 * likely to recur, since each attempt costs the primary a snapshot. */
int64_t intake_retry_delay_ms(void);

/* Appends INFO's master_sync_* lines. */
void intake_write_progress(Buf *out);

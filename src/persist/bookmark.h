/* Where saved data stands in a history of replication, so that a restart can go on from there. A
 * dump holds one in its aux fields, and the ledger holds one for a log that was closed cleanly. */
#pragma once

#include "persist/rdb/read.h"
#include "persist/rdb/write.h"

/* A zeroed one stands for none. */
typedef struct {
    char id[RDB_REPL_ID_LEN + 1];
    int64_t offset, db;
} Bookmark;

/* Registers what gives the bookmark for the data in memory. */
void bookmark_register(Bookmark (*now)(void));
Bookmark bookmark_now(void);

/* For a dump's Snapshot. */
void bookmark_write_aux(RdbOutput *out);
Bookmark bookmark_in(const RdbReport *report);

/* That of the data which the start has loaded. One that makes no sense is dropped. */
void bookmark_set_found(Bookmark bookmark);
Bookmark bookmark_found(void);

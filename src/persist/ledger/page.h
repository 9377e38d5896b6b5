/* What the ledger's file holds, and its text. */
#pragma once

#include "base/buf.h"
#include "persist/bookmark.h"
#include "persist/ledger/imprint.h"

enum { PAGE_MAX_ENTRIES = 64, PAGE_MAX_BYTES = 16 * KIB };

typedef struct {
    uint64_t name;         /* a checksum of dbfilename */
    DumpIdentity identity; /* zeroed for the lack of a dump */
    LogMark holds;         /* it has all the data of the log as that was at this mark */
    bool is_ahead;         /* and more, since the log had stopped */
} DumpEntry;

static inline uint64_t page_name_of(const char *dump) { return rdb_checksum(0, str_from(dump)); }

/* A name has one entry, or two while its file is being replaced. The oldest come first. */
typedef struct {
    LogMark last_seen;
    bool log_was_switched;
    Bookmark bookmark; /* of the log's data, for as long as it has this mark */
    LogMark bookmarked;
    size_t count;
    DumpEntry entries[PAGE_MAX_ENTRIES];
} Page;

/* A failure leaves the page empty. */
MUST_USE bool page_parse(Page *page, const char *text);
void page_format(const Page *page, Buf *out);

/* The entry for a file of this name and content, or NULL. A name that the page has never heard of
 * may be a new one for any of its dumps. */
DumpEntry *page_find(Page *page, uint64_t name, DumpIdentity identity);
size_t page_count_named(const Page *page, uint64_t name);

/* A full page forgets its second oldest entry: the oldest is the dump that the config file names.
 */
void page_add(Page *page, DumpEntry entry);
/* Makes this the only entry of its name. */
void page_set(Page *page, DumpEntry entry);

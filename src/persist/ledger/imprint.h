/* Recognising data files by their contents, which a copy keeps, without reading them whole. */
#pragma once

#include "persist/rdb/format.h"

typedef struct {
    bool exists;
    DumpIdentity identity; /* zeroed if it does not */
    int64_t taken_us;      /* no later than the end of the second in which its instant lay */
} DumpImprint;

/* Only a dump that has no checksum is read to its end. Sets errno on failure. */
MUST_USE bool imprint_dump(const char *path, DumpImprint *imprint);

/* Changes whenever a log gains or loses bytes, or is rewritten. */
typedef uint64_t LogMark;
enum { MARK_NO_LOG = 0 };

LogMark imprint_log(void);
/* The mark of a log that has this base, for as long as its increments are empty. */
LogMark imprint_lone_base(const char *path);

/* Whether the last bytes of the log were written by something other than Shrike. */
bool imprint_log_ends_foreign(void);

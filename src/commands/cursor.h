/* What SCAN, HSCAN, SSCAN and ZSCAN share: their options, and the shape of their reply. */
#pragma once

#include "exec/draft.h"

typedef enum { SCAN_TAKES_TYPE = 1, SCAN_TAKES_NOVALUES = 2 } ScanOption;

typedef struct {
    uint64_t cursor;
    size_t count;
    const Str *pattern, *type; /* NULL for any */
    bool no_values;
    Draft found;
} Scan;

/* Both have replied with an error when they return false. They are apart because a missing key is
 * answered between them, with scan_reply_nothing. The second reads the options from `first` on. */
MUST_USE bool scan_parse_cursor(Call *call, Str text, Scan *scan);
MUST_USE bool scan_begin(Call *call, size_t first, unsigned options, Scan *scan);

void scan_reply_nothing(Call *call);

bool scan_matches(const Scan *scan, Str name);

/* Answers with what has been added to `found`. */
void scan_finish(Call *call, Scan *scan, uint64_t next_cursor);

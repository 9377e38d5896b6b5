/* What a start finds in its folder, and what the ledger says of it. */
#pragma once

#include "persist/ledger/choice.h"
#include "persist/ledger/page.h"

typedef struct {
    Findings findings;
    DumpEntry dump;    /* its name and identity */
    Bookmark bookmark; /* of the log's data, or zeroed */
} Survey;

/* Claims the files that the settings will have written, and reads the ledger if there is a log.
 * Blocks, and changes no data file. On failure it writes the cause. */
MUST_USE bool survey_folder(Survey *survey, Buf *error);

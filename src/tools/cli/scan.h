/* Going through the keys with SCAN: for --scan, and for the modes that survey them. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

/* --scan. */
bool scan_list(Session *session, const Options *options);

typedef struct Survey Survey;

struct Survey {
    Session *session;
    const Options *options;
    /* Takes one step's keys, and may use the session. It complains if it fails. */
    bool (*inspect)(Survey *survey, const Str *keys, size_t count);
    void (*summarise)(Survey *survey);

    /* Kept up by scan_survey. */
    uint64_t seen_count, total_count;
};

/* Shows progress. After Ctrl-C it summarises what it has seen, and fails. */
bool scan_survey(Survey *survey, const char *subject);

/* Prints the "[12.50%] " that begins a finding. */
void scan_print_stage(const Survey *survey);
/* Prints a key in quotes. */
void scan_print_key(Str key);

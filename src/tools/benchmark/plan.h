/* What the command line asks for. */
#pragma once

#include "tools/target.h"

typedef struct {
    Target target;
    CommandLine command; /* empty for the built-in tests */
    const char *tests;   /* NULL for all */
    bool reads_last_argument, loops, idles;

    int64_t clients, threads, depth, keeps_alive;
    int64_t requests; /* INT64_MAX if only `seconds` ends a test */
    double seconds;   /* 0 is no limit */
    bool is_cluster, tracks;

    int64_t value_bytes, seed;
    int64_t keyspace; /* 0 leaves __rand_int__ as it is */
    bool is_sequential;

    bool is_csv, is_quiet; /* the first has precedence */
    int64_t precision;
} Plan;

/* Whatever the result, the caller frees the target. */
FlagsResult plan_read(Plan *plan, CommandLine line);

/* The tests to run: the command line's own, or those of the built-in ones that it names. */
#pragma once

#include "tools/benchmark/plan.h"

typedef struct {
    Buf title;
    Buf request;          /* as it is sent, but for its placeholders */
    size_t payload_bytes; /* for the report */
} Trial;

void suite_free_trial(Trial *trial);

/* Complains if it fails. The trial is to be freed either way. */
MUST_USE bool suite_make_custom(const Plan *plan, Trial *trial);

/* Makes the next chosen built-in test, if there is one. `cursor` begins at 0. */
MUST_USE bool suite_make_next(const Plan *plan, size_t *cursor, Trial *trial);

/* For the row of -t. */
bool suite_check_names(const char *names, void *context, Buf *error);

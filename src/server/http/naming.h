/* What redis_exporter calls the fields of INFO that hold one number. */
#pragma once

#include "base/str.h"

enum { NAMING_MAX_LEN = 128 };

typedef struct {
    char name[NAMING_MAX_LEN]; /* without "redis_" */
    const char *type;
    double divisor;     /* from INFO's unit to the metric's */
    bool is_about_link; /* so it has the primary's host and port as labels */
} Naming;

/* Returns false for a field that is to be no metric. */
MUST_USE bool naming_of(Str field, Naming *naming);

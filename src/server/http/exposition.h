/* Prometheus's text format. All the samples of a family must be written one after another. */
#pragma once

#include "base/buf.h"

typedef struct {
    const char *name; /* without "redis_" */
    const char *type, *help;
} MetricFamily;

typedef struct {
    Buf *out;
    const MetricFamily *pending, *family; /* the first has yet to get its heading */
    Buf labels;                           /* for the samples that follow */
} Exposition;

/* A family that gets no sample leaves no trace. Also clears the labels. */
void exposition_begin(Exposition *exposition, const MetricFamily *family);

void exposition_clear_labels(Exposition *exposition);
/* The value may be any bytes. */
void exposition_label(Exposition *exposition, const char *name, Str value);

void exposition_sample(Exposition *exposition, double value);
/* For a histogram or a summary: with a suffix to the name, and unless it is NULL, one more label.
 */
void exposition_part(Exposition *exposition, const char *suffix, const char *label, Str bound,
                     double value);

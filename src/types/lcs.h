/* The longest common subsequence of two strings. */
#pragma once

#include "base/str.h"

/* Bytes of the subsequence that are neighbours in both strings. */
typedef struct {
    size_t a_start, b_start, len;
} LcsRun;

typedef struct {
    size_t len;
    LcsRun *runs; /* from the last to the first */
    size_t run_count;
} Lcs;

/* Takes a step for every 64 pairs of bytes, and a byte of memory for each of the shorter string. */
size_t lcs_length(Str a, Str b);

/* Also takes a bit of memory for each pair of bytes. Where several subsequences are longest, this
 * is the one found by walking back from the ends, taking every match and otherwise dropping b's
 * byte unless that would shorten the result. */
Lcs lcs_find(Str a, Str b);
void lcs_free(Lcs *lcs);

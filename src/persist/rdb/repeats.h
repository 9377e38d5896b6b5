/* Finding out whether a file repeats a key, with 8 bytes for each key instead of its name. */
#pragma once

#include "base/str.h"

typedef struct Repeats Repeats;

Repeats *repeats_create(void);
void repeats_free(Repeats *repeats);

void repeats_add(Repeats *repeats, uint64_t db, Str name);

/* The search is made in this many parts, each short. Among a billion keys, one file in 100,000 is
 * wrongly found to have a repeat, and a second Repeats does not make the same mistake. */
enum { REPEATS_PARTS = 4096 };
bool repeats_found_in(Repeats *repeats, size_t part);

/* Choosing distinct random indexes, for a packed form to gather in one pass. */
#pragma once

#include "base/core.h"

enum { PICKS_INLINE = 512 };

/* It must not be copied. */
typedef struct {
    size_t *indexes; /* in rising order */
    size_t room[PICKS_INLINE];
} Picks;

/* Chooses `count` of the indexes below `total`, each such choice being equally likely. */
void picks_choose(Picks *picks, size_t count, size_t total);
void picks_free(Picks *picks);

/* Redis's glob patterns: `*`, `?`, `[abc]`, `[^a-z]` and the `\` escape. Every pattern is valid.
 *
 * The results are those of KEYS, oddities included: the empty text matches only "" and "*", and a
 * pattern with more than GLOB_MAX_PARTS parts after stars matches nothing. */
#pragma once

#include "base/str.h"

enum {
    GLOB_MAX_PARTS = 1000,
    /* The most text that a part between two stars may stand for, if it holds `?`, `[` or `\`. */
    GLOB_MAX_WILD_WIDTH = 256,
    /* The most bytes that a pattern may spend on stars and [classes]. */
    GLOB_MAX_SYNTAX_BYTES = 4096,
};

/* Whether the pattern is within the last two limits. If so, glob_match takes time linear in the
 * text, however long the pattern. If not it is still right, but may be slow: so a command asks
 * first, and refuses with GLOB_REFUSAL. */
bool glob_is_acceptable(Str pattern);
#define GLOB_REFUSAL "pattern is too complex"

bool glob_match(Str pattern, Str text);

/* Whether it ends with a star that is one, and so matches whatever begins with a text it matches.
 */
bool glob_is_open_ended(Str pattern);

/* Ignores the case of ASCII letters. For short texts, such as the names of settings. */
bool glob_match_nocase(Str pattern, Str text);

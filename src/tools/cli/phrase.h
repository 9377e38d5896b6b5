/* A command as a list of words, from a typed line or put together word by word. */
#pragma once

#include "base/buf.h"

/* A zeroed one is empty and ready. */
typedef struct {
    Str *argv;
    size_t argc;
    bool is_unbalanced; /* then the last word is all that follows the others */

    /* Private. */
    Buf words, room;
} Phrase;

/* Splits with Redis's quoting. An unbalanced word borrows from `text`. */
Phrase phrase_split(Str text);
/* The word is borrowed. */
void phrase_add(Phrase *phrase, Str word);
void phrase_free(Phrase *phrase);

/* How many words at the front are not the command's: 1 for the count in "5 INCR hits", or 0. */
size_t phrase_prefix_len(const Phrase *phrase);

/* Appends the one word that `text` spells. Fails if it spells any other number of them. */
MUST_USE bool phrase_unquote(Buf *out, Str text);

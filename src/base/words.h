/* Splits a line into words with Redis's quoting, which inline requests and config files share. */
#pragma once

#include "base/buf.h"

typedef enum { WORDS_FOUND, WORDS_END, WORDS_UNBALANCED } WordsResult;

/* Takes the next word off the front of `line`. Its bytes, with quotes and escapes resolved, are
 * written at `out`, which needs room for `line->len` bytes, and `word` names them. */
WordsResult words_next(Str *line, char *out, Str *word);

/* The line from its next word on. */
Str words_skip_space(Str line);

/* Appends any bytes as one word of printable ASCII that words_next reads back, quoted if need be.
 */
void words_quote(Buf *out, Str word);
void words_quote_always(Buf *out, Str word);
/* What that puts between the quotes. */
void words_escape(Buf *out, Str word);

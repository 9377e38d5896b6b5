/* The grammar of a config file: text into lines, and lines into words and a comment. */
#pragma once

#include "base/buf.h"

/* A line's words, with their quoting resolved. A zeroed Line is empty and ready, and can be reused.
 */
typedef struct {
    Str *words;
    size_t count, capacity;
    Str comment; /* a view of the text, from the white space before its '#' */
    Buf bytes;   /* behind the words */
} Line;

/* The text after its byte-order mark, if it has one. */
Str grammar_skip_mark(Str text);

/* Takes the next line off the front of `text`. Its `ending` is LF, CRLF, CR or, at last, nothing.
 */
bool grammar_next_line(Str *text, Str *line, Str *ending);

/* These replace the line's words, and fail on unbalanced quotes. A value has no comment. */
MUST_USE bool grammar_split_line(Line *line, Str text);
MUST_USE bool grammar_split_value(Line *line, Str text);

/* The longest start of `word` that could be a directive's name. */
Str grammar_name_in(Str word);

/* Adds a word whose bytes the caller keeps. */
void grammar_add_word(Line *line, Str word);

void grammar_free_line(Line *line);

/* A setting's value to and from text. A failure changes nothing, and writes Redis's words for it.
 */
#pragma once

#include "config/config.h"

/* Sets it from one piece of text, as CONFIG SET gives it. */
MUST_USE bool value_parse(const Setting *row, Str text, Buf *error);

/* Sets it from the words after its name in a file or on the command line.
 * Even for a cumulative setting, only a repeat adds: the first replaces the default. */
MUST_USE bool value_parse_directive(const Setting *row, const Str *words, size_t count,
                                    bool is_repeat, Buf *error);

/* Replaces `out` with the text that CONFIG GET shows and value_parse takes back. */
Str value_format(const Setting *row, Buf *out);

/* Appends "a, b, c". */
void value_list_choices(const Setting *row, Buf *out);

/* Writes a cause and returns false, for the end of a failing path. */
PRINTF_LIKE(2) bool value_refuse(Buf *error, const char *format, ...);

/* Refuses a name that is a path. `kind` is what the setting should be, such as "filename". */
MUST_USE bool value_check_no_path(Str name, const char *setting, const char *kind, Buf *error);

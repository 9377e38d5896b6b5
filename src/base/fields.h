/* Cutting text up at separators. */
#pragma once

#include "base/str.h"

/* Takes what comes before the separator, and the separator, off the text. Without one, takes all.
 */
static inline Str field_take(Str *text, char separator) {
    const char *end = memchr(text->ptr, separator, text->len);
    Str field = str_head(*text, end ? (size_t)(end - text->ptr) : text->len);
    *text = str_skip(*text, field.len + (end != NULL));
    return field;
}

/* The same from the other end. */
static inline Str field_take_last(Str *text, char separator) {
    size_t start = text->len;
    while (start > 0 && text->ptr[start - 1] != separator) start--;
    Str field = str_skip(*text, start);
    text->len = start - (start > 0);
    return field;
}

/* Takes a line, and returns it without its LF or CRLF. */
static inline Str field_take_line(Str *text) {
    Str line = field_take(text, '\n');
    return str_head(line, line.len - (line.len > 0 && line.ptr[line.len - 1] == '\r'));
}

/* The arguments for "%.*s", for no more of a field than is worth logging. */
enum { FIELD_MAX_SHOWN = 200 };
#define FIELD_ARG(field) STR_ARG(str_head(field, FIELD_MAX_SHOWN))

/* Reading INFO's text: fields, as in "name:value", and their parts, as in "db0:keys=1,expires=0".
 */
#pragma once

#include "base/str.h"

typedef struct {
    Str name, value;
} InfoField;

typedef struct {
    InfoField *all; /* owned; they point into the text */
    size_t count;
} InfoFields;

InfoFields info_text_parse(Str text);

/* These two give the value, or an empty one if there is no such name. */
Str info_text_find(const InfoFields *fields, const char *name);
Str info_text_find_part(Str value, const char *name);

/* Takes the next part off the front of a value. Returns false if there is none. */
bool info_text_next_part(Str *value, InfoField *part);

/* Takes decimal numbers, and as 1 and 0, the words that tell whether something works. */
MUST_USE bool info_text_read_number(Str value, double *number);

/* Integers to and from decimal text. */
#pragma once

#include "base/str.h"

enum { NUMBER_MAX_LEN = 20 }; /* of any 64-bit integer, sign included */

/* Accepts only the text that number_format gives: no space, plus sign, leading zero or "-0". */
MUST_USE bool number_parse(Str text, int64_t *value);

/* Write at most NUMBER_MAX_LEN bytes and no terminator, and return how many. */
size_t number_format(char *out, int64_t value);
size_t number_format_unsigned(char *out, uint64_t value);

static inline Str number_text(char room[NUMBER_MAX_LEN], int64_t value) {
    return (Str){room, number_format(room, value)};
}

/* It lasts to the end of the enclosing block. */
#define NUMBER_TEXT(value) number_text((char[NUMBER_MAX_LEN]){0}, value)

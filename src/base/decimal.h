/* Long doubles to and from decimal text, digit for digit as Redis's float counters have them. */
#pragma once

#include "base/str.h"

/* More than the longest text that is parsed or written. */
enum { DECIMAL_BUFFER_SIZE = 5 * KIB };

/* Accepts what strtold does, infinities included, but not leading space, NaN, or a number that
 * overflows or underflows to zero. */
MUST_USE bool decimal_parse(Str text, long double *value);

/* Writes a finite value with no exponent, rounded to 17 places, less trailing zeros and the sign of
 * a zero. The result lies in `buffer`. */
Str decimal_format(char buffer[DECIMAL_BUFFER_SIZE], long double value);

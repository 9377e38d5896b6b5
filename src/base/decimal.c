/* Long doubles to and from decimal text. The C library defines the answers, but reaches them with
 * multi-precision arithmetic. Where long double is the x87's, with its 64-bit mantissa, everyday
 * numbers get the same answers from 128-bit integers. */
#include "base/decimal.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"

typedef unsigned __int128 Wide;

enum { IS_X87 = LDBL_MANT_DIG == 64, PLACES = 17, MAX_PLAIN_DIGITS = 18 };
#define TEN_TO_THE_PLACES UINT64_C(100000000000000000)

/* Digits taken off the front of a text. They stand for value / scale when they follow a point. */
typedef struct {
    uint64_t value, scale;
} Digits;

static Digits take_digits(Str *text) {
    Digits digits = {0, 1};
    size_t len = 0;
    for (; len < MIN(text->len, MAX_PLAIN_DIGITS); len++) {
        unsigned digit = (unsigned char)text->ptr[len] - (unsigned)'0';
        if (digit > 9) break;
        digits = (Digits){digits.value * 10 + digit, digits.scale * 10};
    }
    *text = str_skip(*text, len);
    return digits;
}

static bool take_char(Str *text, char wanted) {
    bool found = text->len > 0 && text->ptr[0] == wanted;
    *text = str_skip(*text, found);
    return found;
}

/* Each way ends in one operation on exact operands, so the result is rounded once. */
static long double join_parts(uint64_t whole, Digits fraction) {
    if (whole < 2) return (long double)(whole * fraction.scale + fraction.value) / fraction.scale;

    /* The whole part pushes the fraction's last bit below the one that decides the rounding, so
     * that bit can stand for all that the division leaves over. */
    Wide shifted = (Wide)fraction.value << 64;
    uint64_t bits = (uint64_t)(shifted / fraction.scale);
    bits |= (Wide)bits * fraction.scale != shifted;
    return (long double)whole + (long double)bits * 0x1p-64L;
}

/* Handles only [-]digits[.digits], with neither part too long. */
static bool parse_plain(Str text, long double *value) {
    bool negative = take_char(&text, '-');
    Digits whole = take_digits(&text);
    Digits fraction = take_char(&text, '.') ? take_digits(&text) : (Digits){0, 1};
    if (whole.scale == 1 || text.len > 0) return false;
    long double magnitude = join_parts(whole.value, fraction);
    *value = negative ? -magnitude : magnitude;
    return true;
}

static bool parse_any(Str text, long double *value) {
    char copy[DECIMAL_BUFFER_SIZE];
    if (text.len == 0 || text.len >= sizeof copy || isspace((unsigned char)*text.ptr)) return false;
    memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';

    char *end;
    errno = 0;
    *value = strtold(copy, &end);
    bool lost = errno == ERANGE && (isinf(*value) || *value == 0);
    return end == copy + text.len && !lost && !isnan(*value);
}

bool decimal_parse(Str text, long double *value) {
    return (IS_X87 && parse_plain(text, value)) || parse_any(text, value);
}

/* Writes what "%.17Lf" would, for a magnitude below 2^63. */
static size_t print_plain(char *out, long double value) {
    enum { SIGN = 0x8000, EXPONENT_OF_UNIT_MANTISSA = 16383 + 63 };
    struct __attribute__((packed)) {
        uint64_t mantissa;
        uint16_t exponent;
    } parts;
    memcpy(&parts, &value, MIN(sizeof parts, sizeof value));

    /* The magnitude is mantissa / 2^shift. Past a shift of 127 it rounds to zero all the same. */
    int shift = MIN(EXPONENT_OF_UNIT_MANTISSA - (parts.exponent & ~SIGN), 127);
    Wide one = (Wide)1 << shift;
    uint64_t whole = (uint64_t)((Wide)parts.mantissa >> shift);
    Wide scaled = (parts.mantissa & (one - 1)) * TEN_TO_THE_PLACES;
    uint64_t places = (uint64_t)(scaled >> shift);
    places += (scaled & (one - 1)) + (places & 1) > one / 2; /* a tie goes to the even digit */

    char *at = out;
    if (parts.exponent & SIGN) *at++ = '-';
    at += number_format_unsigned(at, whole + places / TEN_TO_THE_PLACES);
    /* A leading 1 keeps the zeros after the point, and the point then takes its place. */
    number_format_unsigned(at, TEN_TO_THE_PLACES + places % TEN_TO_THE_PLACES);
    *at = '.';
    return (size_t)(at - out) + 1 + PLACES;
}

Str decimal_format(char buffer[DECIMAL_BUFFER_SIZE], long double value) {
    ASSERT(isfinite(value));
    size_t len = IS_X87 && fabsl(value) < 0x1p63L
                     ? print_plain(buffer, value)
                     : (size_t)snprintf(buffer, DECIMAL_BUFFER_SIZE, "%.*Lf", PLACES, value);
    while (buffer[len - 1] == '0') len--;
    if (buffer[len - 1] == '.') len--;
    Str text = {buffer, len};
    return str_skip(text, str_equal(text, STR("-0")));
}

/* Reading doubles. Plain decimals of up to 19 digits, which nearly all scores are, are converted
 * exactly in integers. The rest go to strtod. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/double.h"
#include "base/mem.h"

enum { PLAIN_MAX_DIGITS = 19 };

/* The correctly rounded quotient of two numbers that are not zero. */
static double divide(uint64_t dividend, uint64_t divisor) {
    int shift = 63 + __builtin_clzl(dividend) - __builtin_clzl(divisor);
    unsigned __int128 scaled = (unsigned __int128)dividend << shift;
    uint64_t quotient = (uint64_t)(scaled / divisor);
    /* It has ten bits to spare, so the last can stand for the remainder, and break a false tie. */
    quotient |= (unsigned __int128)quotient * divisor != scaled;
    uint64_t scale_bits = (uint64_t)(1023 - shift) << 52;
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    return (double)quotient * scale;
}

ALWAYS_INLINE bool parse_plain(Str text, double *value) {
    bool negative = text.len > 0 && text.ptr[0] == '-';
    text = str_skip(text, negative || (text.len > 0 && text.ptr[0] == '+'));
    uint64_t digits = 0, divisor = 1;
    size_t i = 0;
    for (unsigned digit; i < text.len && (digit = text.ptr[i] - (unsigned)'0') <= 9; i++)
        digits = digits * 10 + digit;
    if (i == 0 || i > PLAIN_MAX_DIGITS) {
        *value = negative ? -INFINITY : INFINITY;
        return str_equal(text, STR("inf"));
    }
    if (i < text.len && (text.ptr[i] != '.' || text.len > PLAIN_MAX_DIGITS + 1)) return false;
    for (i++; i < text.len; i++, divisor *= 10) {
        unsigned digit = text.ptr[i] - (unsigned)'0';
        if (digit > 9) return false;
        digits = digits * 10 + digit;
    }
    double magnitude = divisor > 1 && digits > 0 ? divide(digits, divisor) : (double)digits;
    *value = negative ? -magnitude : magnitude;
    return true;
}

static NOINLINE bool parse_any(Str text, bool strict, double *value) {
    char local[64], *end;
    char *copy = text.len < sizeof local ? local : mem_alloc(text.len + 1);
    str_copy(copy, text);
    copy[text.len] = '\0';
    errno = 0;
    *value = strtod(copy, &end);
    bool valid = *end == '\0' && !isnan(*value);
    if (strict && valid) {
        bool is_lost = errno == ERANGE && (isinf(*value) || *value == 0);
        valid = text.len > 0 && end == copy + text.len && !isspace((uint8_t)*copy) && !is_lost;
    }
    if (copy != local) mem_free(copy);
    return valid;
}

bool double_parse(Str text, double *value) {
    return parse_plain(text, value) || parse_any(text, true, value);
}

bool double_parse_loosely(Str text, double *value) {
    return parse_plain(text, value) || parse_any(text, false, value);
}

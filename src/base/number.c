/* Integers to and from decimal text. */
#include "base/number.h"

bool number_parse(Str text, int64_t *value) {
    bool negative = text.len > 0 && text.ptr[0] == '-';
    Str digits = str_skip(text, negative);
    /* Nineteen digits cannot overflow the unsigned sum. */
    if (digits.len == 0 || digits.len > 19 || (digits.ptr[0] == '0' && text.len > 1)) return false;
    uint64_t magnitude = 0;
    for (size_t i = 0; i < digits.len; i++) {
        unsigned digit = (unsigned char)digits.ptr[i] - (unsigned)'0';
        if (digit > 9) return false;
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

size_t number_format_unsigned(char *out, uint64_t value) {
    size_t len = 1;
    for (uint64_t bound = 10; len < NUMBER_MAX_LEN && value >= bound; bound *= 10) len++;
    char *at = out + len;
    for (; value >= 100; value /= 100) {
        unsigned pair = value % 100;
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    at[-1] = (char)('0' + value % 10);
    if (value >= 10) at[-2] = (char)('0' + value / 10);
    return len;
}

size_t number_format(char *out, int64_t value) {
    if (value >= 0) return number_format_unsigned(out, (uint64_t)value);
    *out = '-';
    return 1 + number_format_unsigned(out + 1, -(uint64_t)value);
}

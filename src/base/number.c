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

enum { EIGHT_DIGITS = 100000000 };

/* Splits the halves of a word into quarters and then bytes, dividing all of them at once. */
static uint64_t eight_digits(uint64_t value) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first digit is the low byte");
    uint64_t halves = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = halves * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t quarters = hundreds | (halves - hundreds * 100) << 16;
    uint64_t tens = quarters * 103 >> 10 & 0x000f000f000f000f;
    return tens | (quarters - tens * 10) << 8 | 0x3030303030303030;
}

static size_t put_eight_digits(char *out, uint64_t value) {
    uint64_t digits = eight_digits(value);
    memcpy(out, &digits, sizeof digits);
    return sizeof digits;
}

static size_t put_few_digits(char *out, uint32_t value) {
    if (value < 1000) {
        size_t len = 1U + (value >= 10) + (value >= 100);
        out[len - 1] = (char)('0' + value % 10);
        if (value >= 10) out[len - 2] = (char)('0' + value / 10 % 10);
        if (value >= 100) out[0] = (char)('0' + value / 100);
        return len;
    }
    uint64_t digits = eight_digits(value);
    size_t zeros =
        (size_t)(value < 10000) + (value < 100000) + (value < 1000000) + (value < 10000000);
    uint32_t head = (uint32_t)(digits >> 8 * zeros), tail = (uint32_t)(digits >> 32);
    memcpy(out, &head, sizeof head);
    memcpy(out + sizeof tail - zeros, &tail, sizeof tail);
    return sizeof digits - zeros;
}

size_t number_format_unsigned(char *out, uint64_t value) {
    if (value < EIGHT_DIGITS) return put_few_digits(out, (uint32_t)value);
    uint64_t upper = value / EIGHT_DIGITS;
    size_t len =
        put_few_digits(out, (uint32_t)(upper < EIGHT_DIGITS ? upper : upper / EIGHT_DIGITS));
    if (upper >= EIGHT_DIGITS) len += put_eight_digits(out + len, upper % EIGHT_DIGITS);
    return len + put_eight_digits(out + len, value % EIGHT_DIGITS);
}

size_t number_format(char *out, int64_t value) {
    if (value >= 0) return number_format_unsigned(out, (uint64_t)value);
    *out = '-';
    return 1 + number_format_unsigned(out + 1, -(uint64_t)value);
}

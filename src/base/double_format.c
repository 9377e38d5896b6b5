/* Writing doubles. Whole numbers are written as such. The digits of any other come from Grisu2
 * (Loitsch, "Printing floating-point numbers quickly and accurately with integers", 2010). That now
 * and then gives a digit more than is needed, but it is what Redis gives, and clients compare text.
 */
#include <math.h>
#include <stdlib.h>

#include "base/double.h"
#include "base/number.h"

enum { FIRST_POWER = -348, POWER_STEP = 8, MIN_SCALED_EXPONENT = -60 };

/* The leading 64 bits, rounded, of 10^-348, 10^-340, ... 10^340. */
static const uint64_t powers_of_ten[] = {
    0xfa8fd5a0081c0288, 0xbaaee17fa23ebf76, 0x8b16fb203055ac76, 0xcf42894a5dce35ea,
    0x9a6bb0aa55653b2d, 0xe61acf033d1a45df, 0xab70fe17c79ac6ca, 0xff77b1fcbebcdc4f,
    0xbe5691ef416bd60c, 0x8dd01fad907ffc3c, 0xd3515c2831559a83, 0x9d71ac8fada6c9b5,
    0xea9c227723ee8bcb, 0xaecc49914078536d, 0x823c12795db6ce57, 0xc21094364dfb5637,
    0x9096ea6f3848984f, 0xd77485cb25823ac7, 0xa086cfcd97bf97f4, 0xef340a98172aace5,
    0xb23867fb2a35b28e, 0x84c8d4dfd2c63f3b, 0xc5dd44271ad3cdba, 0x936b9fcebb25c996,
    0xdbac6c247d62a584, 0xa3ab66580d5fdaf6, 0xf3e2f893dec3f126, 0xb5b5ada8aaff80b8,
    0x87625f056c7c4a8b, 0xc9bcff6034c13053, 0x964e858c91ba2655, 0xdff9772470297ebd,
    0xa6dfbd9fb8e5b88f, 0xf8a95fcf88747d94, 0xb94470938fa89bcf, 0x8a08f0f8bf0f156b,
    0xcdb02555653131b6, 0x993fe2c6d07b7fac, 0xe45c10c42a2b3b06, 0xaa242499697392d3,
    0xfd87b5f28300ca0e, 0xbce5086492111aeb, 0x8cbccc096f5088cc, 0xd1b71758e219652c,
    0x9c40000000000000, 0xe8d4a51000000000, 0xad78ebc5ac620000, 0x813f3978f8940984,
    0xc097ce7bc90715b3, 0x8f7e32ce7bea5c70, 0xd5d238a4abe98068, 0x9f4f2726179a2245,
    0xed63a231d4c4fb27, 0xb0de65388cc8ada8, 0x83c7088e1aab65db, 0xc45d1df942711d9a,
    0x924d692ca61be758, 0xda01ee641a708dea, 0xa26da3999aef774a, 0xf209787bb47d6b85,
    0xb454e4a179dd1877, 0x865b86925b9bc5c2, 0xc83553c5c8965d3d, 0x952ab45cfa97a0b3,
    0xde469fbd99a05fe3, 0xa59bc234db398c25, 0xf6c69a72a3989f5c, 0xb7dcbf5354e9bece,
    0x88fcf317f22241e2, 0xcc20ce9bd35c78a5, 0x98165af37b2153df, 0xe2a0b5dc971f303a,
    0xa8d9d1535ce3b396, 0xfb9b7cd9a4a7443c, 0xbb764c4ca7a44410, 0x8bab8eefb6409c1a,
    0xd01fef10a657842c, 0x9b10a4e5e9913129, 0xe7109bfba19c0c9d, 0xac2820d9623bf429,
    0x80444b5e7aa7cf85, 0xbf21e44003acdd2d, 0x8e679c2f5e44ff8f, 0xd433179d9c8cb841,
    0x9e19db92b4e31ba9, 0xeb96bf6ebadf77d9, 0xaf87023b9bf0ee6b,
};

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

/* A double and the range of numbers that round to it, times 10^power, in fixed point. */
typedef struct {
    uint64_t low, value, high;
    int fraction_bits, power;
} Scaled;

static uint64_t multiply_rounding(uint64_t a, uint64_t b) {
    return (uint64_t)(((unsigned __int128)a * b + (1UL << 63)) >> 64);
}

/* floor(log2(10^power)) */
static int log2_of_power(int power) { return power * 1741647 >> 19; }

static Scaled scale(double positive) {
    const uint64_t hidden_bit = 1UL << 52;
    uint64_t bits = load_u64(&positive), significand = bits % hidden_bit;
    int biased = (int)(bits / hidden_bit);
    if (biased) significand |= hidden_bit;
    int shift = __builtin_clzl(significand), exponent = MAX(biased, 1) - 1075 - shift;
    uint64_t value = significand << shift, gap_above = 1UL << (shift - 1);
    uint64_t gap_below = significand == hidden_bit ? gap_above / 2 : gap_above;

    /* The first power that leaves four bits or more before the point. The guess is never late. */
    int index = (((MIN_SCALED_EXPONENT - exponent) * 1233 >> 12) - FIRST_POWER) / POWER_STEP;
    int power = FIRST_POWER + index * POWER_STEP;
    for (; exponent + log2_of_power(power) + 1 < MIN_SCALED_EXPONENT; power += POWER_STEP) index++;
    uint64_t factor = powers_of_ten[index];
    return (Scaled){.low = multiply_rounding(value - gap_below, factor) + 1,
                    .value = multiply_rounding(value, factor),
                    .high = multiply_rounding(value + gap_above, factor) - 1,
                    .fraction_bits = -(exponent + log2_of_power(power) + 1),
                    .power = power};
}

/* Cuts the top of the range to the fewest digits that stay in it, and then steps the last of them
 * down towards the value. Distances are measured down from the top. */
static Decimal shortest_in(Scaled range) {
    uint64_t unit = 1UL << range.fraction_bits, cut = range.high & (unit - 1);
    uint64_t width = range.high - range.low, to_value = range.high - range.value;
    Decimal decimal = {range.high >> range.fraction_bits, -range.power};
    while (decimal.digits >= 10 && cut + decimal.digits % 10 * unit <= width) {
        cut += decimal.digits % 10 * unit;
        unit *= 10;
        decimal = (Decimal){decimal.digits / 10, decimal.exponent + 1};
    }
    /* Past the point, Redis's digits must be inside the range, and not at its very end. */
    for (bool is_inside = cut <= width; !is_inside; is_inside = cut < width) {
        width *= 10;
        to_value *= 10;
        cut *= 10;
        decimal =
            (Decimal){decimal.digits * 10 + (cut >> range.fraction_bits), decimal.exponent - 1};
        cut &= unit - 1;
    }
    for (; cut < to_value && width - cut >= unit && to_value - cut > unit / 2; cut += unit)
        decimal.digits--;
    return decimal;
}

/* The eight digits of a number below 10^8, the first in the lowest byte. Each round halves every
 * group of digits at once. */
static uint64_t spread_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are stored as words");

ALWAYS_INLINE char *put_group(char *at, uint64_t number, bool padded) {
    uint64_t digits = spread_digits(number);
    unsigned zeros = padded ? 0 : (unsigned)__builtin_ctzl(digits | 1UL << 56) / 8;
    digits = (digits | 0x3030303030303030) >> 8 * zeros;
    memcpy(at, &digits, sizeof digits);
    return at + 8 - zeros;
}

/* Faster than number_format, since it is free to write up to seven bytes too many. */
ALWAYS_INLINE char *put_whole(char *at, uint64_t number) {
    const uint64_t group = 100000000;
    if (number < group) return put_group(at, number, false);
    uint64_t upper = number / group;
    if (upper >= group) at = put_group(at, upper / group, false);
    return put_group(put_group(at, upper % group, upper >= group), number % group, true);
}

/* Puts `count` zeros at `at`, in the text that ends at `end`, and returns its new end. */
static char *insert_zeros(char *at, char *end, int count) {
    memmove(at + count, at, (size_t)(end - at));
    memset(at, '0', (size_t)count);
    return end + count;
}

/* The choice between plain and scientific notation is Redis's. */
static char *put_decimal(char *at, Decimal decimal) {
    char *end = put_whole(at, decimal.digits);
    if (decimal.exponent >= 0 && decimal.exponent < 8)
        return insert_zeros(end, end, decimal.exponent);
    int magnitude = (int)(end - at) + decimal.exponent - 1;
    bool is_plain = decimal.exponent < 0 && (decimal.exponent > -7 || abs(magnitude) < 4);
    if (is_plain && magnitude < 0) end = insert_zeros(at, end, -magnitude);
    char *point = at + 1 + (is_plain ? MAX(magnitude, 0) : 0);
    if (point < end) {
        end = insert_zeros(point, end, 1);
        *point = '.';
    }
    if (is_plain) return end;
    *end++ = 'e';
    *end++ = magnitude < 0 ? '-' : '+';
    return end + number_format(end, abs(magnitude));
}

/* For the likes of 19.99: a number below 10^9 that is well within half a step of one with at most
 * six places. No other of 15 digits is as near, so Grisu2 would find that one too, more slowly.
 * Returns NULL for any other. */
static char *put_short(char *at, double magnitude) {
    enum { PLACES = 6, MILLION = 1000000 };
    if (!(magnitude >= 0x1p-20 && magnitude < 1e9)) return NULL;
    uint64_t bits = load_u64(&magnitude),
             millionths = (uint64_t)(int64_t)(magnitude * MILLION + 0.5);
    /* In millionths of a step. */
    __int128 error = (__int128)(bits % (1UL << 52) | 1UL << 52) * MILLION -
                     ((__int128)millionths << (1075 - (bits >> 52)));
    if (error < -MILLION * 49 / 100 || error > MILLION * 49 / 100) return NULL;
    at = put_whole(at, millionths / MILLION);
    uint64_t places = spread_digits(millionths % MILLION) >> 8 * (8 - PLACES);
    uint64_t text = (places | 0x303030303030) << 8 | '.';
    memcpy(at, &text, sizeof text);
    return at + 1 + 8 - __builtin_clzl(places) / 8;
}

static NOINLINE char *put_any(char *at, double magnitude) {
    char *end = put_short(at, magnitude);
    if (end) return end;
    if (isfinite(magnitude)) return put_decimal(at, shortest_in(scale(magnitude)));
    str_copy(at, isnan(magnitude) ? STR("nan") : STR("inf"));
    return at + 3;
}

size_t double_format(char *out, double value) {
    *out = '-';
    char *at = out + (signbit(value) && !isnan(value));
    double magnitude = fabs(value);
    bool is_whole = magnitude <= 0x1p62 && (double)(int64_t)magnitude == magnitude;
    at = is_whole ? put_whole(at, (uint64_t)(int64_t)magnitude) : put_any(at, magnitude);
    return (size_t)(at - out);
}

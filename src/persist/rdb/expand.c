/* LZF is a series of pieces, each of which begins with a byte of 3 and 5 bits:
 *
 *   0     count-1        bytes             as they are
 *   len-2 high           low               a repeat of what lies 256 * high + low + 1 bytes back
 *   7     high           len-9  low        a longer one
 *
 * Most pieces are a few bytes long. liblzf moves exactly those, which on text is four times as
 * slow as moving whole words and letting the next piece overwrite the excess. */
#include "persist/rdb/expand.h"

enum { LITERALS_MAX = 32, LONG_REPEAT = 7, WORD = 16 };
_Static_assert(LITERALS_MAX <= (int)EXPAND_SLACK && WORD <= (int)EXPAND_SLACK, "moves stay within");

/* A repeat may overlap its source. A move that is wider than the distance gets only so many bytes
 * right, but the text then repeats at twice the distance too. */
ALWAYS_INLINE void repeat(char *to, size_t distance, size_t len) {
    const char *from = to - distance, *end = to + len;
    if (distance < WORD / 2 && len <= WORD / 2) /* a wide load would wait for the latest stores */
        while (to < end) *to++ = *from++;
    for (; to - from < WORD && to < end; to += to - from) memmove(to, from, WORD);
    for (; to < end; to += WORD, from += WORD) memcpy(to, from, WORD);
}

bool expand_lzf(Str packed, char *text, size_t len) {
    const uint8_t *at = (const uint8_t *)packed.ptr, *end = at + packed.len;
    size_t done = 0;
    while (at < end) {
        size_t first = *at++, left = (size_t)(end - at), count;
        if (first < LITERALS_MAX) {
            count = first + 1;
            if (UNLIKELY(count > len - done || count > left)) return false;
            if (LIKELY(left >= LITERALS_MAX)) memcpy(text + done, at, LITERALS_MAX);
            else memcpy(text + done, at, count);
            at += count;
        } else {
            count = first >> 5;
            if (UNLIKELY(left < 1U + (count == LONG_REPEAT))) return false;
            if (count == LONG_REPEAT) count += *at++;
            count += 2;
            size_t distance = ((first & 0x1f) << 8 | *at++) + 1;
            if (UNLIKELY(count > len - done || distance > done)) return false;
            repeat(text + done, distance, count);
        }
        done += count;
    }
    return done == len;
}

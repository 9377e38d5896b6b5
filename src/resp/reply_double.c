/* Doubles in replies. They are formatted where they will be sent from. */
#include "resp/reply_double.h"

#include "base/double.h"

enum { LONGEST_HEADER = sizeof "$99\r\n" - 1, ROOM = LONGEST_HEADER + DOUBLE_MAX_LEN + 2 };

static char *end_line(char *at) { return (char *)memcpy(at, (char[]){'\r', '\n'}, 2) + 2; }

void reply_bulk_double(Reply *reply, double value) {
    if (UNLIKELY(reply->capture)) {
        char digits[DOUBLE_MAX_LEN];
        Str text = {digits, double_format(digits, value)};
        reply_capture(reply, (Captured){CAPTURED_BULK, .text = text});
        return;
    }
    char *at = output_reserve(&reply->output, ROOM);
    /* The length comes first, so guess its number of digits. That is right for whole numbers. */
    bool guess_long = value >= 1e9 || value <= -1e8;
    char *text = at + LONGEST_HEADER - !guess_long;
    unsigned len = (unsigned)double_format(text, value);
    if (guess_long != (len >= 10)) memmove(guess_long ? text - 1 : text + 1, text, len);
    *at++ = '$';
    if (len >= 10) *at++ = (char)('0' + len / 10);
    *at++ = (char)('0' + len % 10);
    reply->output.at = end_line(end_line(at) + len);
}

void reply_double(Reply *reply, double value) {
    if (!reply->resp3) {
        reply_bulk_double(reply, value);
    } else if (UNLIKELY(reply->capture)) {
        reply_capture(reply, (Captured){CAPTURED_DOUBLE, .real = value});
    } else {
        char *at = output_reserve(&reply->output, ROOM);
        *at++ = ',';
        reply->output.at = end_line(at + double_format(at, value));
    }
}

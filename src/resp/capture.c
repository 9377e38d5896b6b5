/* Writing captured replies. */
#include "resp/capture.h"

#include "base/double.h"

bool capture_append(Capture *capture, const Capture *more) {
    if (!capture_has_room(capture, more->values.len)) return false;
    buf_append(&capture->values, buf_str(&more->values));
    return true;
}

size_t capture_skip(Str *values, size_t count) {
    while (count > 0 && values->len > 0) count += captured_parts(capture_take(values)) - 1;
    return count;
}

double captured_real(Captured value) {
    double real = 0;
    if (value.type == CAPTURED_DOUBLE) return value.real;
    return double_parse_loosely(value.text, &real) ? real : 0;
}

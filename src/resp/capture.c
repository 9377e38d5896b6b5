/* Writing captured replies. */
#include "resp/capture.h"

#include "base/double.h"

static bool has_room(const Capture *capture, size_t bytes) {
    return capture->values.len + bytes <= capture->max_bytes;
}

bool capture_add(Capture *capture, Captured value) {
    Buf *values = &capture->values;
    size_t bytes = CAPTURED_HEAD_BYTES + value.text.len;
    if (UNLIKELY(!has_room(capture, bytes))) return false;
    char *at = LIKELY(values->capacity - values->len >= bytes) ? values->ptr + values->len
                                                               : buf_reserve(values, bytes);
    if (captured_has_text(value.type)) value.count = value.text.len;
    capture_put_head(at, value);
    str_copy(at + CAPTURED_HEAD_BYTES, value.text);
    values->len += bytes;
    return true;
}

bool capture_append(Capture *capture, const Capture *more) {
    if (!has_room(capture, more->values.len)) return false;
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

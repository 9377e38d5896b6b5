/* The reply writer. */
#include "resp/reply.h"

#include "base/stats.h"
#include "resp/encode.h"
#include "resp/error_stats.h"
#include "resp/reply_double.h"

enum { SHORT_BULK_MAX = OUTPUT_RESERVE_MAX - ENCODE_BULK_EXTRA };

static uint64_t error_count;

ALWAYS_INLINE void capture(Reply *reply, Captured value) {
    if (!capture_add(reply->capture, value)) reply->output.broken = true;
}

NOINLINE void reply_capture(Reply *reply, Captured value) { capture(reply, value); }

static NOINLINE void capture_number(Reply *reply, CapturedType type, int64_t number) {
    capture(reply, (Captured){type, .integer = number});
}

static NOINLINE void capture_text(Reply *reply, CapturedType type, Str text) {
    capture(reply, (Captured){type, .text = text});
}

/* A capturing reply's output never has room, so the test for room, which a writer makes anyway,
 * is the only one on its usual path. */
ALWAYS_INLINE bool is_captured(const Reply *reply, size_t size) {
    return UNLIKELY(!output_has_room(&reply->output, size)) && reply->capture;
}

ALWAYS_INLINE void write_literal(Reply *reply, Str text) {
    memcpy(output_reserve(&reply->output, text.len), text.ptr, text.len);
    reply->output.at += text.len;
}

/* Writes `prefix`, `body` and a line end. */
static void write_line(Reply *reply, Str prefix, Str body) {
    output_write(&reply->output, prefix);
    output_write(&reply->output, body);
    write_literal(reply, STR("\r\n"));
}

static void put_number(Reply *reply, CapturedType type, char prefix, int64_t number) {
    if (is_captured(reply, ENCODE_HEADER_MAX)) capture_number(reply, type, number);
    else output_write_header(&reply->output, prefix, number);
}

static bool is_line_break(char byte) { return byte == '\r' || byte == '\n'; }

/* Returns the text with spaces for its line breaks, using `copy` if it has any. */
static Str on_one_line(Str text, Buf *copy) {
    for (size_t i = 0; i < text.len; i++) {
        if (LIKELY(!is_line_break(text.ptr[i]))) continue;
        if (!copy->ptr) buf_append(copy, text);
        copy->ptr[i] = ' ';
    }
    return copy->ptr ? buf_str(copy) : text;
}

static void put_line(Reply *reply, CapturedType type, Str prefix, Str text) {
    Buf copy = {0};
    text = on_one_line(text, &copy);
    if (reply->capture) capture_text(reply, type, text);
    else if (prefix.len == 0) reply_bulk(reply, text);
    else write_line(reply, prefix, text);
    if (copy.ptr) buf_free(&copy);
}

void reply_ok(Reply *reply) {
    Str line = STR("+OK\r\n");
    if (is_captured(reply, line.len)) capture_text(reply, CAPTURED_STATUS, STR("OK"));
    else write_literal(reply, line);
}

void reply_status(Reply *reply, const char *text) {
    put_line(reply, CAPTURED_STATUS, STR("+"), str_from(text));
}

void reply_integer(Reply *reply, int64_t value) { put_number(reply, CAPTURED_INTEGER, ':', value); }

static NOINLINE void put_long_bulk(Reply *reply, Str value) {
    if (reply->capture) capture_text(reply, CAPTURED_BULK, value);
    else output_write_bulk(&reply->output, value);
}

void reply_bulk(Reply *reply, Str value) {
    if (value.len > SHORT_BULK_MAX || is_captured(reply, ENCODE_BULK_EXTRA + value.len)) {
        put_long_bulk(reply, value);
        return;
    }
    char *at = output_reserve(&reply->output, ENCODE_BULK_EXTRA + value.len);
    reply->output.at = encode_bulk(at, value);
}

void reply_bulk_text(Reply *reply, const char *text) { reply_bulk(reply, str_from(text)); }

void reply_bulk_integer(Reply *reply, int64_t value) {
    char digits[NUMBER_MAX_LEN];
    reply_bulk(reply, (Str){digits, number_format(digits, value)});
}

ALWAYS_INLINE void put_null(Reply *reply, Str in_resp2) {
    bool is_array = in_resp2.ptr[0] == '*';
    if (is_captured(reply, in_resp2.len)) capture_number(reply, CAPTURED_NULL, is_array);
    else if (reply->resp3) write_literal(reply, STR("_\r\n"));
    else write_literal(reply, in_resp2);
}

void reply_null(Reply *reply) { put_null(reply, STR("$-1\r\n")); }

void reply_null_array(Reply *reply) { put_null(reply, STR("*-1\r\n")); }

void reply_boolean(Reply *reply, bool value) {
    if (!reply->resp3) reply_integer(reply, value);
    else if (reply->capture) capture_number(reply, CAPTURED_BOOLEAN, value);
    else write_literal(reply, value ? STR("#t\r\n") : STR("#f\r\n"));
}

void reply_big_number(Reply *reply, Str digits) {
    if (reply->resp3) put_line(reply, CAPTURED_BIG_NUMBER, STR("("), digits);
    else put_line(reply, CAPTURED_BULK, STR(""), digits);
}

void reply_double_text(Reply *reply, Str number) {
    if (reply->resp3) put_line(reply, CAPTURED_DECIMAL, STR(","), number);
    else reply_bulk(reply, number);
}

void reply_verbatim_as(Reply *reply, const char *format, Str text) {
    if (!reply->resp3) {
        reply_bulk(reply, text);
        return;
    }
    Buf head = {0};
    buf_printf(&head, "%-3.3s:", format);
    if (reply->capture) {
        buf_append(&head, text);
        capture_text(reply, CAPTURED_VERBATIM, buf_str(&head));
    } else {
        output_write_header(&reply->output, '=', (int64_t)(head.len + text.len));
        write_line(reply, buf_str(&head), text);
    }
    buf_free(&head);
}

void reply_verbatim(Reply *reply, Str text) { reply_verbatim_as(reply, "txt", text); }

void reply_array(Reply *reply, size_t count) {
    put_number(reply, CAPTURED_ARRAY, '*', (int64_t)count);
}

void reply_set(Reply *reply, size_t count) {
    if (reply->resp3) put_number(reply, CAPTURED_SET, '~', (int64_t)count);
    else reply_array(reply, count);
}

void reply_map(Reply *reply, size_t pairs) {
    if (reply->resp3) put_number(reply, CAPTURED_MAP, '%', (int64_t)pairs);
    else reply_array(reply, 2 * pairs);
}

void reply_push(Reply *reply, size_t count) {
    put_number(reply, CAPTURED_ARRAY, reply->resp3 ? '>' : '*', (int64_t)count);
}

void reply_attribute(Reply *reply, size_t pairs) {
    put_number(reply, CAPTURED_ATTRIBUTE, '|', (int64_t)pairs);
}

void reply_error_again(Reply *reply, Str text) { put_line(reply, CAPTURED_ERROR, STR("-"), text); }

static void count_error(Str text) {
    error_stats_count(text);
    error_count++;
}

void reply_error_text(Reply *reply, Str text) {
    reply_error_again(reply, text);
    if (!reply->uncounted) {
        count_error(text);
        return;
    }
    buf_append(reply->uncounted, (Str){(char *)&text.len, sizeof text.len});
    buf_append(reply->uncounted, text);
}

void reply_count_errors(const Buf *uncounted) {
    for (Str rest = buf_str(uncounted); rest.len > 0;) {
        Str text = {rest.ptr + sizeof text.len, load_u64(rest.ptr)};
        count_error(text);
        rest = str_skip(rest, sizeof text.len + text.len);
    }
}

void reply_error(Reply *reply, const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    reply_error_text(reply, buf_str(&text));
    buf_free(&text);
}

static void put_captured(Reply *reply, Captured value) {
    enum { FORMAT_LEN = sizeof "txt:" - 1 };
    switch (value.type) {
    case CAPTURED_BULK: reply_bulk(reply, value.text); break;
    case CAPTURED_STATUS: put_line(reply, CAPTURED_STATUS, STR("+"), value.text); break;
    case CAPTURED_ERROR: reply_error_again(reply, value.text); break;
    case CAPTURED_VERBATIM:
        reply_verbatim_as(reply, value.text.ptr, str_skip(value.text, FORMAT_LEN));
        break;
    case CAPTURED_BIG_NUMBER: reply_big_number(reply, value.text); break;
    case CAPTURED_DECIMAL: reply_double_text(reply, value.text); break;
    case CAPTURED_NULL: (value.integer ? reply_null_array : reply_null)(reply); break;
    case CAPTURED_INTEGER: reply_integer(reply, value.integer); break;
    case CAPTURED_BOOLEAN: reply_boolean(reply, value.integer); break;
    case CAPTURED_DOUBLE: reply_double(reply, value.real); break;
    case CAPTURED_ARRAY: reply_array(reply, value.count); break;
    case CAPTURED_SET: reply_set(reply, value.count); break;
    case CAPTURED_MAP: reply_map(reply, value.count); break;
    case CAPTURED_ATTRIBUTE: reply_attribute(reply, value.count); break;
    }
}

void reply_captured(Reply *reply, Str values) {
    while (values.len > 0 && !reply->output.broken) put_captured(reply, capture_take(&values));
}

void reply_splice(Reply *reply, Reply *from) {
    if (!reply->capture) {
        output_splice(&reply->output, &from->output);
        return;
    }
    if (from->output.broken || !capture_append(reply->capture, from->capture))
        reply->output.broken = true;
    from->capture->values.len = 0;
}

uint64_t reply_error_count(void) { return error_count; }

void reply_register_stats(void) {
    static const Stat rows[] = {{"Stats", "total_error_replies", .counter = &error_count}};
    stats_register(rows, COUNT_OF(rows));
    error_stats_register();
}

/* The reply writer. */
#include "resp/reply.h"

#include "base/buf.h"
#include "base/stats.h"
#include "resp/encode.h"

enum { SHORT_BULK_MAX = OUTPUT_RESERVE_MAX - ENCODE_BULK_EXTRA };

static uint64_t error_count;

static void write_header(Reply *reply, char type, int64_t number) {
    reply->output.at =
        encode_header(output_reserve(&reply->output, ENCODE_HEADER_MAX), type, number);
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

void reply_ok(Reply *reply) { write_literal(reply, STR("+OK\r\n")); }

void reply_status(Reply *reply, const char *text) { write_line(reply, STR("+"), str_from(text)); }

void reply_integer(Reply *reply, int64_t value) { write_header(reply, ':', value); }

static NOINLINE void write_long_bulk(Reply *reply, Str value) {
    write_header(reply, '$', (int64_t)value.len);
    write_line(reply, STR(""), value);
}

void reply_bulk(Reply *reply, Str value) {
    if (value.len > SHORT_BULK_MAX) {
        write_long_bulk(reply, value);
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

void reply_null(Reply *reply) {
    if (reply->resp3) write_literal(reply, STR("_\r\n"));
    else write_literal(reply, STR("$-1\r\n"));
}

void reply_null_array(Reply *reply) {
    if (reply->resp3) reply_null(reply);
    else write_literal(reply, STR("*-1\r\n"));
}

void reply_push(Reply *reply, size_t count) {
    write_header(reply, reply->resp3 ? '>' : '*', (int64_t)count);
}

void reply_double_text(Reply *reply, Str number) {
    if (reply->resp3) write_line(reply, STR(","), number);
    else reply_bulk(reply, number);
}

void reply_verbatim(Reply *reply, Str text) {
    Str format = reply->resp3 ? STR("txt:") : STR("");
    write_header(reply, reply->resp3 ? '=' : '$', (int64_t)(format.len + text.len));
    write_line(reply, format, text);
}

void reply_array(Reply *reply, size_t count) { write_header(reply, '*', (int64_t)count); }

void reply_set(Reply *reply, size_t count) {
    write_header(reply, reply->resp3 ? '~' : '*', (int64_t)count);
}

void reply_map(Reply *reply, size_t pairs) {
    if (reply->resp3) write_header(reply, '%', (int64_t)pairs);
    else reply_array(reply, 2 * pairs);
}

void reply_error(Reply *reply, const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '\r' || text.ptr[i] == '\n') text.ptr[i] = ' ';
    write_line(reply, STR("-"), buf_str(&text));
    buf_free(&text);
    error_count++;
}

uint64_t reply_error_count(void) { return error_count; }

void reply_register_stats(void) {
    static const Stat rows[] = {{"Stats", "total_error_replies", .counter = &error_count}};
    stats_register(rows, COUNT_OF(rows));
}

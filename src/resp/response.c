/* A reply is read twice: once as it arrives, to find its end, and once to lay out its values. */
#include "resp/response.h"

#include "base/number.h"

enum { ATTRIBUTES = '|', BULK_ERROR = '!', FORMAT_PREFIX_LEN = 4, KEPT_BYTES = 16 * KIB };

/* These may quote arguments whole, as MONITOR does, so their lines are as long as any string. */
static bool is_text(char type) { return type == RESPONSE_STATUS || type == RESPONSE_ERROR; }

static ResponseResult read_line(Str *input, Str *line) {
    size_t most = is_text(input->ptr[0]) ? SIZE_MAX : RESPONSE_MAX_LINE;
    const char *end = memchr(input->ptr, '\n', MIN(input->len, most));
    if (!end) return input->len < most ? RESPONSE_INCOMPLETE : RESPONSE_MALFORMED;
    size_t len = (size_t)(end - input->ptr);
    if (len < 2 || end[-1] != '\r') return RESPONSE_MALFORMED;
    *line = str_head(*input, len - 1);
    *input = str_skip(*input, len + 1);
    return RESPONSE_READY;
}

static ResponseResult read_bulk(Str *input, size_t len, Response *value) {
    if (input->len < len + 2) return RESPONSE_INCOMPLETE;
    if (memcmp(input->ptr + len, "\r\n", 2) != 0) return RESPONSE_MALFORMED;
    value->text = str_head(*input, len);
    *input = str_skip(*input, len + 2);
    if ((int)value->type == BULK_ERROR) value->type = RESPONSE_ERROR;
    if (value->type != RESPONSE_VERBATIM) return RESPONSE_READY;
    if (len < FORMAT_PREFIX_LEN) return RESPONSE_MALFORMED;
    value->text = str_skip(value->text, FORMAT_PREFIX_LEN);
    return RESPONSE_READY;
}

static ResponseResult verdict(bool is_sound) {
    return is_sound ? RESPONSE_READY : RESPONSE_MALFORMED;
}

/* For the types whose line gives a length or a count. */
static ResponseResult read_sized(Str *input, Response *value) {
    int type = (int)value->type;
    int64_t size;
    if (!number_parse(value->text, &size)) return RESPONSE_MALFORMED;
    value->text.len = 0;
    if (size < 0) {
        value->type = RESPONSE_NULL;
        return verdict(size == -1 && (type == RESPONSE_BULK || type == RESPONSE_ARRAY));
    }
    if (type == RESPONSE_BULK || type == RESPONSE_VERBATIM || type == BULK_ERROR)
        return read_bulk(input, (size_t)size, value);
    value->count = (size_t)size * (type == RESPONSE_MAP || type == ATTRIBUTES ? 2 : 1);
    return verdict(size <= UINT32_MAX);
}

/* Reads a value, or the head of an aggregate. */
static ResponseResult read_value(Str *input, Response *value) {
    Str line;
    ResponseResult result = input->len > 0 ? read_line(input, &line) : RESPONSE_INCOMPLETE;
    if (result != RESPONSE_READY) return result;
    *value = (Response){.type = (ResponseType)line.ptr[0], .text = str_skip(line, 1)};
    switch (line.ptr[0]) {
    case RESPONSE_STATUS:
    case RESPONSE_ERROR:
    case RESPONSE_DOUBLE:
    case RESPONSE_BIG_NUMBER: return RESPONSE_READY;
    case RESPONSE_NULL: return verdict(value->text.len == 0);
    case RESPONSE_INTEGER: return verdict(number_parse(value->text, &value->integer));
    case RESPONSE_BOOLEAN:
        value->integer = str_equal(value->text, STR("t"));
        return verdict(value->integer || str_equal(value->text, STR("f")));
    case RESPONSE_BULK:
    case RESPONSE_VERBATIM:
    case BULK_ERROR:
    case RESPONSE_ARRAY:
    case RESPONSE_SET:
    case RESPONSE_MAP:
    case RESPONSE_PUSH:
    case ATTRIBUTES: return read_sized(input, value);
    default: return RESPONSE_MALFORMED;
    }
}

/* Searches only what is new, lest a line that comes in pieces take quadratic time. */
static COLD bool long_line_goes_on(ResponseParser *parser, Str input) {
    Str fresh = str_skip(input, MIN(parser->searched_bytes, input.len));
    bool goes_on = !memchr(fresh.ptr, '\n', fresh.len);
    parser->searched_bytes = goes_on ? input.len : 0;
    return goes_on;
}

/* Attributes come before a value, and do not count as one. */
static ResponseResult find_end(ResponseParser *parser, Str input) {
    if (UNLIKELY(parser->searched_bytes) && long_line_goes_on(parser, input))
        return RESPONSE_INCOMPLETE;
    if (parser->checked_bytes == 0) parser->values_owed = 1;
    while (parser->values_owed > 0) {
        Str rest = str_skip(input, parser->checked_bytes);
        Response value;
        ResponseResult result = read_value(&rest, &value);
        if (result != RESPONSE_READY) {
            bool is_long_line = rest.len > RESPONSE_MAX_LINE && is_text(rest.ptr[0]);
            if (result == RESPONSE_INCOMPLETE && is_long_line) parser->searched_bytes = input.len;
            return result;
        }
        parser->checked_bytes = input.len - rest.len;
        parser->values_owed += value.count - ((int)value.type != ATTRIBUTES);
        if (parser->values_owed > INT64_MAX) return RESPONSE_MALFORMED;
    }
    return RESPONSE_READY;
}

/* Appends a value and all inside it. Fails if they are nested too deeply. */
// NOLINTNEXTLINE(misc-no-recursion): RESPONSE_MAX_DEPTH bounds it
static bool lay_out(Buf *values, Str *input, int depth) {
    size_t start = values->len;
    Response value;
    do {
        if (depth > RESPONSE_MAX_DEPTH || read_value(input, &value) != RESPONSE_READY) return false;
        values->len = start;
        buf_reserve(values, sizeof value);
        values->len += sizeof value;
        for (size_t i = 0; i < value.count; i++)
            if (!lay_out(values, input, depth + 1)) return false;
    } while ((int)value.type == ATTRIBUTES);
    value.span = (values->len - start) / sizeof value;
    memcpy(values->ptr + start, &value, sizeof value);
    return true;
}

ResponseResult response_parse(ResponseParser *parser, Str *input, const Response **response) {
    if (parser->values.capacity > KEPT_BYTES) buf_free(&parser->values);
    ResponseResult result = find_end(parser, *input);
    if (result == RESPONSE_INCOMPLETE) return result;
    parser->checked_bytes = parser->values.len = 0;
    if (result == RESPONSE_MALFORMED || !lay_out(&parser->values, input, 0))
        return RESPONSE_MALFORMED;
    *response = (const Response *)parser->values.ptr;
    return RESPONSE_READY;
}

static COLD ResponseResult parse_notice(ResponseParser *parser, Str *input,
                                        const Response **notice) {
    const Response *whole;
    ResponseResult result = response_parse(parser, input, &whole);
    if (result == RESPONSE_READY && (whole->type == RESPONSE_ERROR || whole->type == RESPONSE_PUSH))
        *notice = whole;
    return result;
}

FLATTEN ResponseResult response_skim(ResponseParser *parser, Str *input, const Response **notice) {
    *notice = NULL;
    int type = input->len > 0 ? input->ptr[0] : 0;
    if (type == RESPONSE_ERROR || type == BULK_ERROR || type == RESPONSE_PUSH || type == ATTRIBUTES)
        return parse_notice(parser, input, notice);
    ResponseResult result = find_end(parser, *input);
    if (result == RESPONSE_READY) *input = str_skip(*input, parser->checked_bytes);
    if (result != RESPONSE_INCOMPLETE) parser->checked_bytes = 0;
    return result;
}

void response_parser_free(ResponseParser *parser) { buf_free(&parser->values); }

const Response *response_item(const Response *aggregate, size_t index) {
    if (index >= aggregate->count) return NULL;
    const Response *item = aggregate + 1;
    while (index-- > 0) item = response_next(item);
    return item;
}

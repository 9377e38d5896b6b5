/* Scripts depend on these formats, so they keep redis-cli's oddities, such as JSON's `error:"..."`
 * and the empty line after a raw error. Each value is visited once, and written straight to the
 * end of the output. */
#include "tools/cli/format.h"

#include "base/number.h"
#include "base/words.h"

static bool is_aggregate(const Response *value) {
    return value->type == RESPONSE_ARRAY || value->type == RESPONSE_SET ||
           value->type == RESPONSE_MAP || value->type == RESPONSE_PUSH;
}

/* Whether item `index` is a value that follows its key. */
static bool is_map_value(const Response *aggregate, size_t index) {
    return aggregate->type == RESPONSE_MAP && index % 2;
}

static void put(Buf *out, const char *text) { buf_append(out, str_from(text)); }

static void put_spaces(Buf *out, size_t count) {
    if (count == 0) return;
    memset(buf_reserve(out, count), ' ', count);
    out->len += count;
}

/* ---- Harmless text ---- */

/* The length of the UTF-8 sequence at the front, or 0 if it is malformed or a C1 control. */
static size_t wide_character_len(Str text) {
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)text.ptr[0];
    size_t len = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || len > text.len) return 0;
    uint32_t code = lead & (0x7f >> len);
    for (size_t i = 1; i < len; i++) {
        if ((text.ptr[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text.ptr[i] & 0x3f);
    }
    return code >= least[len] && code <= 0x10ffff ? len : 0;
}

/* A carriage return on its own would let a line overwrite itself. */
static size_t harmless_len(Str text) {
    char byte = text.ptr[0];
    if ((byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t') return 1;
    return str_equal(str_head(text, 2), STR("\r\n")) ? 2 : wide_character_len(text);
}

void format_harmless(Buf *out, Str text) {
    while (text.len > 0) {
        size_t len = harmless_len(text);
        if (len > 0) buf_append(out, str_head(text, len));
        else buf_printf(out, "\\x%02x", (uint8_t)text.ptr[0]);
        text = str_skip(text, MAX(len, 1));
    }
}

// NOLINTBEGIN(misc-no-recursion): RESPONSE_MAX_DEPTH bounds it

/* ---- For a terminal ---- */

static bool takes_several_lines(const Response *value) {
    while (value->count > 0) {
        bool is_map = value->type == RESPONSE_MAP;
        if (value->count > 1U + is_map) return true;
        value = response_item(value, is_map);
    }
    return false;
}

static const char *terminal_label(const Response *value) {
    switch (value->type) {
    case RESPONSE_ERROR: return "(error) ";
    case RESPONSE_INTEGER: return "(integer) ";
    case RESPONSE_DOUBLE: return "(double) ";
    case RESPONSE_BIG_NUMBER: return "(big number) ";
    case RESPONSE_NULL: return "(nil)";
    case RESPONSE_BOOLEAN: return value->integer ? "(true)" : "(false)";
    case RESPONSE_ARRAY: return "(empty array)";
    case RESPONSE_SET: return "(empty set)";
    case RESPONSE_MAP: return "(empty hash)";
    case RESPONSE_PUSH: return "(empty push)";
    default: return "";
    }
}

static void write_numbered(Buf *out, const Response *aggregate, size_t indent);

/* Its first line goes on from where the output is, and its last is not ended. */
static void write_terminal(Buf *out, const Response *value, size_t indent) {
    if (value->count > 0) {
        write_numbered(out, value, indent);
    } else if (value->type == RESPONSE_BULK) {
        words_quote_always(out, value->text);
    } else {
        put(out, terminal_label(value));
        if (value->type != RESPONSE_BOOLEAN) format_harmless(out, value->text);
    }
}

static void begin_line(Buf *out, size_t indent) {
    buf_append_char(out, '\n');
    put_spaces(out, indent);
}

static void write_numbered(Buf *out, const Response *aggregate, size_t indent) {
    bool is_map = aggregate->type == RESPONSE_MAP;
    const char *mark = is_map ? "# " : aggregate->type == RESPONSE_SET ? "~ " : ") ";
    char digits[NUMBER_MAX_LEN];
    size_t width = number_format_unsigned(digits, aggregate->count >> is_map);
    size_t inner_indent = indent + width + strlen(mark);

    const Response *item = aggregate + 1;
    for (size_t i = 0; i < aggregate->count; i++, item = response_next(item)) {
        if (is_map_value(aggregate, i)) {
            put(out, " => ");
            if (takes_several_lines(item)) begin_line(out, inner_indent);
        } else {
            if (i > 0) begin_line(out, indent);
            Str number = {digits, number_format_unsigned(digits, (i >> is_map) + 1)};
            put_spaces(out, width - number.len);
            buf_append(out, number);
            put(out, mark);
        }
        write_terminal(out, item, inner_indent);
    }
}

/* ---- Raw ---- */

static void write_raw(Buf *out, const Response *value, const char *delimiter) {
    if (value->type == RESPONSE_BOOLEAN) put(out, terminal_label(value));
    else buf_append(out, value->text);
    if (value->type == RESPONSE_ERROR) buf_append_char(out, '\n');

    const Response *item = value + 1;
    for (size_t i = 0; i < value->count; i++, item = response_next(item)) {
        if (i > 0) put(out, is_map_value(value, i) ? " " : delimiter);
        write_raw(out, item, delimiter);
    }
}

/* ---- CSV and JSON ---- */

static bool is_string(const Response *value) {
    return value->type == RESPONSE_BULK || value->type == RESPONSE_STATUS ||
           value->type == RESPONSE_VERBATIM || value->type == RESPONSE_ERROR;
}

/* A null, a boolean or a number. */
static void write_literal(Buf *out, const Response *value, const char *null) {
    if (value->type == RESPONSE_NULL) put(out, null);
    else if (value->type == RESPONSE_BOOLEAN) put(out, value->integer ? "true" : "false");
    else format_harmless(out, value->text);
}

/* All nesting is flattened. */
static void write_csv(Buf *out, const Response *value) {
    if (value->type == RESPONSE_ERROR) put(out, "ERROR,");
    if (is_string(value)) words_quote_always(out, value->text);
    else write_literal(out, value, "NULL");

    const Response *item = value + 1;
    for (size_t i = 0; i < value->count; i++, item = response_next(item)) {
        if (i > 0) buf_append_char(out, ',');
        write_csv(out, item);
    }
}

static void write_json_string(Buf *out, Str text) {
    static const char escaped[] = "\"\\\n\r\t\b\f", letters[] = "\"\\nrtbf";
    buf_append_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.ptr[i];
        const char *special = memchr(escaped, byte, sizeof escaped - 1);
        if (special) buf_append(out, (Str){(char[]){'\\', letters[special - escaped]}, 2});
        else if ((uint8_t)byte < ' ') buf_printf(out, "\\u%04x", byte);
        else buf_append_char(out, byte);
    }
    buf_append_char(out, '"');
}

/* A JSON string of what the terminal format has between its quotes, and so all ASCII. */
static void write_quoted_json_string(Buf *out, Str text) {
    Buf quoted = {0};
    words_quote_always(&quoted, text);
    write_json_string(out, (Str){quoted.ptr + 1, quoted.len - 2});
    buf_free(&quoted);
}

static void write_json(Buf *out, const Response *value, Format format) {
    if (value->type == RESPONSE_ERROR) put(out, "error:");
    if (!is_aggregate(value)) {
        if (!is_string(value)) write_literal(out, value, "null");
        else if (format == FORMAT_JSON) write_json_string(out, value->text);
        else write_quoted_json_string(out, value->text);
        return;
    }
    bool is_map = value->type == RESPONSE_MAP;
    buf_append_char(out, is_map ? '{' : '[');
    const Response *item = value + 1;
    for (size_t i = 0; i < value->count; i++, item = response_next(item)) {
        if (i > 0) buf_append_char(out, is_map_value(value, i) ? ':' : ',');
        bool needs_quotes = is_map && !is_map_value(value, i) && !is_string(item);
        if (needs_quotes) buf_append_char(out, '"');
        write_json(out, item, format);
        if (needs_quotes) buf_append_char(out, '"');
    }
    buf_append_char(out, is_map ? '}' : ']');
}
// NOLINTEND(misc-no-recursion)

/* ---- Whole replies ---- */

/* Client tracking's push has a line of its own. Returns false for any other reply. */
static bool write_invalidation(Buf *out, const Response *push) {
    if (push->type != RESPONSE_PUSH || push->count != 2 || !str_is(push[1].text, "invalidate"))
        return false;
    const Response *keys = response_item(push, 1), *key = keys + 1;
    if (keys->type != RESPONSE_ARRAY) return false;
    put(out, "-> invalidate: ");
    for (size_t i = 0; i < keys->count; i++, key = response_next(key)) {
        put(out, i > 0 ? ", '" : "'");
        format_harmless(out, key->text);
        put(out, "'");
    }
    return true;
}

void format_reply(Buf *out, const Response *reply, const Style *style) {
    switch (style->format) {
    case FORMAT_TERMINAL:
        if (!write_invalidation(out, reply)) write_terminal(out, reply, 0);
        break;
    case FORMAT_RAW: write_raw(out, reply, style->item_delimiter); break;
    case FORMAT_CSV: write_csv(out, reply); break;
    case FORMAT_JSON:
    case FORMAT_QUOTED_JSON: write_json(out, reply, style->format); break;
    }
    put(out, style->format == FORMAT_RAW ? style->reply_delimiter : "\n");
}

void format_page(Buf *out, const Response *reply, const Style *style) {
    if (!is_string(reply) || reply->type == RESPONSE_STATUS) {
        format_reply(out, reply, style);
        return;
    }
    if (style->format == FORMAT_TERMINAL) format_harmless(out, reply->text);
    else buf_append(out, reply->text);
    if (reply->type == RESPONSE_ERROR) buf_append_char(out, '\n');
}

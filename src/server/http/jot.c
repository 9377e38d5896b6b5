/* Writing JSON, all of it printable ASCII. */
#include "server/http/jot.h"

#include <math.h>

#include "base/double.h"

static void begin_value(Buf *out, const char *name) {
    if (out->len > 0 && !strchr("{[", out->ptr[out->len - 1])) buf_append_char(out, ',');
    if (name) buf_printf(out, "\"%s\":", name);
}

void jot_open(Buf *out, const char *name, char bracket) {
    begin_value(out, name);
    buf_append_char(out, bracket);
}

void jot_close(Buf *out, char bracket) { buf_append_char(out, bracket); }

void jot_null(Buf *out, const char *name) {
    begin_value(out, name);
    buf_append(out, STR("null"));
}

void jot_number(Buf *out, const char *name, double value) {
    if (!isfinite(value)) {
        jot_null(out, name);
        return;
    }
    char text[DOUBLE_MAX_LEN];
    begin_value(out, name);
    buf_append(out, (Str){text, double_format(text, value)});
}

void jot_bytes(Buf *out, const char *name, Str bytes) {
    static const char hex[] = "0123456789abcdef";
    begin_value(out, name);
    buf_append_char(out, '"');
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t byte = (uint8_t)bytes.ptr[i];
        char escape[] = {'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<';
        buf_append(out, is_plain ? (Str){&bytes.ptr[i], 1} : (Str){escape, sizeof escape});
    }
    buf_append_char(out, '"');
}

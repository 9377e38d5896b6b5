/* Writing Prometheus's text format, version 0.0.4. */
#include "server/http/exposition.h"

#include "base/double.h"

void exposition_clear_labels(Exposition *exposition) { exposition->labels.len = 0; }

void exposition_begin(Exposition *exposition, const MetricFamily *family) {
    exposition->pending = exposition->family = family;
    exposition_clear_labels(exposition);
}

/* One byte that is not UTF-8 would spoil the whole scrape, and so would two values that came out
 * alike. So whatever is not printable ASCII is written as in a URL, and so is the percent sign. */
void exposition_label(Exposition *exposition, const char *name, Str value) {
    Buf *labels = &exposition->labels;
    buf_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    for (size_t i = 0; i < value.len; i++) {
        uint8_t byte = (uint8_t)value.ptr[i];
        if (byte == '"' || byte == '\\') buf_append_char(labels, '\\');
        if (byte < ' ' || byte > '~' || byte == '%') buf_printf(labels, "%%%02X", byte);
        else buf_append_char(labels, (char)byte);
    }
    buf_append_char(labels, '"');
}

void exposition_part(Exposition *exposition, const char *suffix, const char *label, Str bound,
                     double value) {
    const MetricFamily *family = exposition->family;
    Buf *out = exposition->out, *labels = &exposition->labels;
    if (exposition->pending)
        buf_printf(out, "# HELP redis_%s %s\n# TYPE redis_%s %s\n", family->name, family->help,
                   family->name, family->type);
    exposition->pending = NULL;
    size_t shared_len = labels->len;
    if (label) exposition_label(exposition, label, bound);
    char number[DOUBLE_MAX_LEN];
    buf_printf(out, "redis_%s%s%s%.*s%s %.*s\n", family->name, suffix, labels->len ? "{" : "",
               STR_ARG(buf_str(labels)), labels->len ? "}" : "", (int)double_format(number, value),
               number);
    labels->len = shared_len;
}

void exposition_sample(Exposition *exposition, double value) {
    exposition_part(exposition, "", NULL, STR(""), value);
}

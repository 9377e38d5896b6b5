/* Parsing a command line by its rows, and laying the rows out as help. */
#include "tools/flags.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/double.h"
#include "base/version.h"
#include "tools/tool.h"

enum { HELP_INDENT = 28, HELP_COLUMNS = 100 };

typedef struct {
    Flag flag;
    const char *heading;
} Row;

static const Row *rows_of(const Flags *flags) { return (const Row *)flags->rows.ptr; }
static size_t row_count(const Flags *flags) { return flags->rows.len / sizeof(Row); }

void flags_add(Flags *flags, const char *heading, const Flag *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        buf_append(&flags->rows, (Str){(const char *)&(Row){rows[i], heading}, sizeof(Row)});
}

void flags_free(Flags *flags) { buf_free(&flags->rows); }

/* Takes the next of some words that have spaces between them. It is empty after the last. */
static Str next_word(const char **words) {
    *words += strspn(*words, " ");
    Str word = {*words, strcspn(*words, " ")};
    *words += word.len;
    return word;
}

static const Flag *find(const Flags *flags, Str name) {
    for (size_t i = 0; i < row_count(flags); i++) {
        const Flag *flag = &rows_of(flags)[i].flag;
        for (const char *names = flag->names; *names;)
            if (str_equal(next_word(&names), name)) return flag;
    }
    return NULL;
}

/* ---- Help */

/* Leaves out the names that an earlier row has taken. Returns false if that is all of them. */
static bool write_names(const Flags *flags, const Flag *flag, Buf *out) {
    size_t start = out->len;
    for (const char *names = flag->names; *names;) {
        Str name = next_word(&names);
        if (find(flags, name) == flag)
            buf_printf(out, "%s%.*s", out->len > start ? ", " : "  ", STR_ARG(name));
    }
    if (out->len > start && flag->argument) buf_printf(out, " %s", flag->argument);
    return out->len > start;
}

static void write_wrapped(Buf *out, size_t column, const char *text) {
    bool needs_line = column + 2 > HELP_INDENT;
    for (Str word; (word = next_word(&text)).len > 0; needs_line = false) {
        if (needs_line || column + 1 + word.len > HELP_COLUMNS) {
            buf_append_char(out, '\n');
            column = 0;
        }
        int gap = column < HELP_INDENT ? HELP_INDENT - (int)column : 1;
        buf_printf(out, "%*s%.*s", gap, "", STR_ARG(word));
        column += (size_t)gap + word.len;
    }
    buf_append_char(out, '\n');
}

void flags_write_help(const Flags *flags, Buf *out) {
    if (flags->usage) buf_append(out, str_from(flags->usage));
    const char *heading = NULL;
    for (size_t i = 0; i < row_count(flags); i++) {
        const Row *row = &rows_of(flags)[i];
        if (!row->flag.help) continue;
        if (row->heading && row->heading != heading) buf_printf(out, "\n%s:\n", row->heading);
        heading = row->heading;
        size_t start = out->len;
        if (write_names(flags, &row->flag, out))
            write_wrapped(out, out->len - start, row->flag.help);
    }
    if (flags->epilogue) buf_printf(out, "\n%s", flags->epilogue);
}

static FlagsResult print_help(const Flags *flags) {
    Buf help = {0};
    flags_write_help(flags, &help);
    fputs(buf_cstr(&help), stdout);
    buf_free(&help);
    return FLAGS_ANSWERED;
}

/* ---- Parsing */

static bool refuse_number(const Flag *flag, const char *kind, const char *text, Buf *error) {
    buf_printf(error, "'%s' is not a %s from %" PRId64, text, kind, flag->min);
    if (flag->max) buf_printf(error, " to %" PRId64, flag->max);
    else buf_append(error, STR(" up"));
    return false;
}

static bool store_integer(const Flag *flag, const char *text, Buf *error) {
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < flag->min || (flag->max && value > flag->max))
        return refuse_number(flag, "whole number", text, error);
    *flag->integer = value;
    return true;
}

static bool store_real(const Flag *flag, const char *text, Buf *error) {
    double value;
    if (!double_parse(str_from(text), &value) || !isfinite(value) || value < (double)flag->min ||
        (flag->max && value > (double)flag->max))
        return refuse_number(flag, "number", text, error);
    *flag->real = value;
    return true;
}

static bool store(const Flag *flag, const char *argument, Buf *error) {
    if (argument && flag->integer && !store_integer(flag, argument, error)) return false;
    if (argument && flag->real && !store_real(flag, argument, error)) return false;
    if (flag->text) *flag->text = argument;
    if (flag->on) *flag->on = true;
    if (flag->off) *flag->off = false;
    if (flag->choice) *flag->choice = flag->constant;
    return !flag->take || flag->take(argument, flag->context, error);
}

static const char *take_word(CommandLine *line) {
    line->count--;
    return *line->items++;
}

static bool obey(const Flag *flag, Str name, const char *argument) {
    if (!flag->argument != !argument)
        return tool_complain("%.*s takes %s", STR_ARG(name),
                             argument ? "no argument" : flag->argument);
    Buf error = {0};
    bool ok =
        store(flag, argument, &error) || tool_complain("%.*s: %s", STR_ARG(name), buf_cstr(&error));
    buf_free(&error);
    return ok;
}

static FlagsResult answer_or_refuse(const Flags *flags, Str name) {
    if (str_equal(name, STR("--help"))) return print_help(flags);
    if (str_equal(name, STR("--version")) || str_equal(name, STR("-v"))) {
        /* Scripts take the second word for the version of Redis. */
        printf("shrike-%s %s (shrike %s)\n", strrchr(tool_name(), ' ') + 1, REDIS_VERSION,
               SHRIKE_VERSION);
        return FLAGS_ANSWERED;
    }
    /* The rest of "-asecret" is not for a log. */
    const Flag *prefix = find(flags, str_head(name, 2));
    if (prefix && prefix->argument)
        tool_complain("%.2s takes %s after a space. See --help", name.ptr, prefix->argument);
    else tool_complain("there is no flag %.*s. See --help", STR_ARG(name));
    return FLAGS_REFUSED;
}

FlagsResult flags_parse(const Flags *flags, CommandLine *line) {
    while (line->count > 0 && line->items[0][0] == '-' && line->items[0][1]) {
        const char *word = take_word(line);
        if (strcmp(word, "--") == 0) break;
        if (strcmp(word, "-h") == 0 && line->count == 0) return print_help(flags);
        const char *equals = word[1] == '-' ? strchr(word, '=') : NULL;
        Str name = {word, equals ? (size_t)(equals - word) : strlen(word)};
        const Flag *flag = find(flags, name);
        if (!flag) return answer_or_refuse(flags, name);
        const char *argument = equals ? equals + 1 : NULL;
        if (flag->argument && !argument && line->count > 0) argument = take_word(line);
        if (!obey(flag, name, argument)) return FLAGS_REFUSED;
    }
    return FLAGS_READ;
}

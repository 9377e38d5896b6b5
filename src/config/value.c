/* A setting's value to and from text. */
#include "config/value.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/words.h"
#include "config/grammar.h"

bool value_refuse(Buf *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(error, format, arguments);
    va_end(arguments);
    return false;
}

/* Takes the digits off the front of `text`. Fails if there are none, or too many. */
static bool take_digits(Str *text, int base, int64_t *value) {
    size_t len = 0;
    for (*value = 0; len < text->len && text->ptr[len] >= '0' && text->ptr[len] < '0' + base; len++)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, text->ptr[len] - '0', value))
            return false;
    *text = str_skip(*text, len);
    return len > 0;
}

/* The bytes in a unit, or 0 if it is none. */
static int64_t unit_bytes(Str name) {
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"b", 1},    {"k", 1000},       {"kb", KIB}, {"m", 1000000},
                 {"mb", MIB}, {"g", 1000000000}, {"gb", GIB}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_is(name, units[i].name)) return units[i].bytes;
    return 0;
}

bool config_parse_bytes(Str text, int64_t *bytes) {
    int64_t whole;
    int64_t numerator = 0;
    int64_t denominator = 1;
    if (!take_digits(&text, 10, &whole)) return false;
    if (text.len > 0 && text.ptr[0] == '.') {
        text = str_skip(text, 1);
        size_t before = text.len;
        /* Nine places times the largest unit cannot overflow. */
        if (!take_digits(&text, 10, &numerator) || before - text.len > 9) return false;
        for (size_t i = text.len; i < before; i++) denominator *= 10;
    }
    int64_t unit = text.len > 0 ? unit_bytes(words_skip_space(text)) : 1;
    /* Bytes have no fractions, and whoever wrote 100.000 meant something else. */
    if (unit == 0 || (unit == 1 && denominator > 1)) return false;
    if (__builtin_mul_overflow(whole, unit, &whole) ||
        __builtin_add_overflow(whole, numerator * unit / denominator, &whole))
        return false;
    *bytes = whole;
    return true;
}

static bool parse_bool(const Setting *row, Str text, Buf *error) {
    bool yes = str_is(text, "yes");
    if (!yes && !str_is(text, "no")) return value_refuse(error, "argument must be 'yes' or 'no'");
    *(bool *)row->value = yes;
    return true;
}

static bool parse_number(const Setting *row, Str text, Buf *error) {
    int64_t number;
    if (row->type == SETTING_OCTAL) {
        if (!take_digits(&text, 8, &number) || text.len > 0)
            return value_refuse(error, "argument couldn't be parsed as an octal number");
    } else if (row->type == SETTING_INTEGER) {
        if (!number_parse(text, &number))
            return value_refuse(error, "argument couldn't be parsed into an integer");
    } else if (!config_parse_bytes(text, &number) &&
               (row->min >= 0 || !number_parse(text, &number))) {
        return value_refuse(error, "argument must be a memory value");
    }
    if (number < row->min || number > row->max)
        return value_refuse(error,
                            row->type == SETTING_OCTAL
                                ? "argument must be between %" PRIo64 " and %" PRIo64 " inclusive"
                                : "argument must be between %" PRId64 " and %" PRId64 " inclusive",
                            row->min, row->max);
    *(int64_t *)row->value = number;
    return true;
}

void value_list_choices(const Setting *row, Buf *out) {
    for (size_t i = 0; row->choices[i]; i++)
        buf_printf(out, "%s%s", i ? ", " : "", row->choices[i]);
}

static bool parse_choice(const Setting *row, Str text, int *index, Buf *error) {
    for (int i = 0; row->choices[i]; i++) {
        if (!str_is(text, row->choices[i])) continue;
        *index = i;
        return true;
    }
    buf_append(error, STR("argument(s) must be one of the following: "));
    value_list_choices(row, error);
    return false;
}

static bool check_string(const Setting *row, const Str *words, size_t count, Buf *error) {
    int index;
    if (row->choices && count == 0) return parse_choice(row, STR(""), &index, error);
    for (size_t i = 0; i < count; i++) {
        if (row->choices && !parse_choice(row, words[i], &index, error)) return false;
        /* A path would be cut short there. A password may hold anything, as may a module's. */
        if (!(row->flags & SETTING_SECRET) && !row->owner &&
            memchr(words[i].ptr, '\0', words[i].len))
            return value_refuse(error, "argument can't contain a NUL byte");
    }
    return !row->parse || row->parse(words, count, error);
}

static bool parse_string(const Setting *row, const Str *words, size_t count, bool extend,
                         Buf *error) {
    if (!check_string(row, words, count, error)) return false;
    Buf *value = row->value;
    if (!extend || count == 0) value->len = 0;
    for (size_t i = 0; i < count; i++) {
        if (value->len > 0) buf_append_char(value, ' ');
        if (row->flags & SETTING_WORDS) words_quote(value, words[i]);
        else buf_append(value, words[i]);
    }
    buf_cstr(value);
    return true;
}

/* Gives `joined` the words, with each "100" and "mb" as one. */
static void join_units(const Str *words, size_t count, Line *joined) {
    size_t room = 1;
    for (size_t i = 0; i < count; i++) room += words[i].len;
    buf_reserve(&joined->bytes, room); /* so that they never move */

    for (size_t i = 0; i < count; i++) {
        size_t start = joined->bytes.len;
        buf_append(&joined->bytes, words[i]);
        if (i + 1 < count && unit_bytes(words[i + 1])) {
            buf_append(&joined->bytes, words[i + 1]);
            if (config_parse_bytes(str_skip(buf_str(&joined->bytes), start), &(int64_t){0})) i++;
            else joined->bytes.len -= words[i + 1].len;
        }
        grammar_add_word(joined, str_skip(buf_str(&joined->bytes), start));
    }
}

static bool parse_typed(const Setting *row, const Str *words, size_t count, bool extend,
                        Buf *error) {
    if (count != 1 && !(row->flags & SETTING_WORDS))
        return value_refuse(error, "wrong number of arguments");
    switch (row->type) {
    case SETTING_BOOL: return parse_bool(row, words[0], error);
    case SETTING_ENUM: return parse_choice(row, words[0], row->value, error);
    case SETTING_STRING: return parse_string(row, words, count, extend, error);
    case SETTING_CUSTOM: return row->parse(words, count, error);
    default: return parse_number(row, words[0], error);
    }
}

static bool parse_words(const Setting *row, const Str *words, size_t count, bool extend,
                        Buf *error) {
    Line line = {0}, joined = {0};
    bool ok = true;
    if (count == 1 && (row->flags & SETTING_WORDS)) {
        ok = grammar_split_value(&line, words[0]) || value_refuse(error, "unbalanced quotes");
        count = line.count;
        if (count > 0) words = line.words;
    }
    if (row->type == SETTING_BYTES || row->type == SETTING_CUSTOM) {
        join_units(words, count, &joined);
        count = joined.count;
        if (count > 0) words = joined.words;
    }
    ok = ok && parse_typed(row, words, count, extend, error) &&
         (!row->owner || row->owner->store(row, error));
    grammar_free_line(&joined);
    grammar_free_line(&line);
    return ok;
}

bool value_parse(const Setting *row, Str text, Buf *error) {
    return parse_words(row, &text, 1, false, error);
}

bool value_parse_directive(const Setting *row, const Str *words, size_t count, bool is_repeat,
                           Buf *error) {
    return parse_words(row, words, count, is_repeat && (row->flags & SETTING_CUMULATIVE), error);
}

Str value_format(const Setting *row, Buf *out) {
    out->len = 0;
    if (row->owner) row->owner->fetch(row);
    switch (row->type) {
    case SETTING_BOOL: buf_append(out, *(bool *)row->value ? STR("yes") : STR("no")); break;
    case SETTING_INTEGER:
    case SETTING_BYTES: buf_printf(out, "%" PRId64, *(int64_t *)row->value); break;
    case SETTING_OCTAL: buf_printf(out, "%" PRIo64, *(uint64_t *)row->value); break;
    case SETTING_ENUM: buf_append(out, str_from(row->choices[*(int *)row->value])); break;
    case SETTING_STRING: buf_append(out, buf_str(row->value)); break;
    case SETTING_CUSTOM: row->format(out); break;
    }
    return buf_str(out);
}

bool value_check_no_path(Str name, const char *setting, const char *kind, Buf *error) {
    if (name.len == 0) return value_refuse(error, "%s can't be empty", setting);
    if (!memchr(name.ptr, '/', name.len) && !memchr(name.ptr, '\\', name.len)) return true;
    return value_refuse(error, "%s can't be a path, just a %s", setting, kind);
}

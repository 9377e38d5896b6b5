/* Reading INFO's text. */
#include "server/http/info_text.h"

#include "base/double.h"
#include "base/fields.h"
#include "base/mem.h"
#include "base/number.h"

InfoFields info_text_parse(Str text) {
    InfoFields fields = {0};
    for (size_t room = 0; text.len > 0;) {
        Str line = field_take_line(&text);
        if (line.len == 0 || line.ptr[0] == '#') continue;
        if (fields.count == room)
            fields.all = mem_resize_array(fields.all, room = 2 * room + 256, sizeof *fields.all);
        Str name = field_take(&line, ':');
        fields.all[fields.count++] = (InfoField){name, line};
    }
    return fields;
}

Str info_text_find(const InfoFields *fields, const char *name) {
    for (size_t i = 0; i < fields->count; i++)
        if (str_equal(fields->all[i].name, str_from(name))) return fields->all[i].value;
    return STR("");
}

bool info_text_next_part(Str *value, InfoField *part) {
    if (value->len == 0) return false;
    part->value = field_take(value, ',');
    part->name = field_take(&part->value, '=');
    return true;
}

Str info_text_find_part(Str value, const char *name) {
    for (InfoField part; info_text_next_part(&value, &part);)
        if (str_is(part.name, name)) return part.value;
    return STR("");
}

/* An id of hexadecimal digits must not pass for a number, though it may have no letter but "e". */
bool info_text_read_number(Str value, double *number) {
    static const char *const states[] = {"ok", "up", "err", "down", "fail", "sdown", "odown"};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        *number = i < 2;
        if (str_is(value, states[i])) return true;
    }
    return (number_parse(value, &(int64_t){0}) || memchr(value.ptr, '.', value.len)) &&
           double_parse(value, number);
}

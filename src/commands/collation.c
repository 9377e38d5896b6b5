/* The `locale-collate` setting, and the order that it gives. */
#include "commands/collation.h"

#include <locale.h>

#include "base/mem.h"
#include "config/config.h"

static struct {
    Buf name;
    bool is_loaded;
    bool is_bytewise;
} collation;

/* The empty name stands for the environment's locale, and for C's if that is not installed. */
static bool check_name(const Str *words, UNUSED size_t count, Buf *error) {
    if (words[0].len == 0) return true;
    char *name = mem_strdup(words[0]);
    locale_t locale = newlocale(LC_COLLATE_MASK, name, (locale_t)0);
    mem_free(name);
    if (locale) freelocale(locale);
    else buf_append(error, STR("Invalid locale name"));
    return locale != (locale_t)0;
}

static bool load(UNUSED Buf *error) {
    const char *name = setlocale(LC_COLLATE, buf_cstr(&collation.name));
    if (!name) name = setlocale(LC_COLLATE, "C");
    collation.is_bytewise = name[0] == 'C' && (name[1] == '\0' || name[1] == '.');
    return collation.is_loaded = true;
}

static void append_transformed(Buf *out, const char *text) {
    size_t room = 4 * strlen(text) + 1, len;
    while ((len = strxfrm(buf_reserve(out, room), text, room)) >= room) room = len + 1;
    out->len += len;
}

void collation_transform(Str *texts, size_t count, Buf *storage) {
    if (!collation.is_loaded) load(NULL);
    for (Str *text = texts; text < texts + count; text++)
        if (text->ptr) text->len = strnlen(text->ptr, text->len);
    if (collation.is_bytewise) return;

    for (Str *text = texts; text < texts + count; text++) {
        if (!text->ptr) continue;
        char *terminated = mem_strdup(*text);
        size_t start = storage->len;
        append_transformed(storage, terminated);
        text->len = storage->len - start;
        mem_free(terminated);
    }
    const char *at = storage->ptr;
    for (Str *text = texts; text < texts + count; text++) {
        if (!text->ptr) continue;
        text->ptr = at;
        at += text->len;
    }
}

void collation_register(void) {
    static const Setting rows[] = {
        {"locale-collate", .type = SETTING_STRING, .value = &collation.name, .initial = "",
         .parse = check_name, .apply = load,
         .summary = "The locale by which SORT orders text. Empty means the environment's."},
    };
    config_register(rows, COUNT_OF(rows));
}

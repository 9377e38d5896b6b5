/* What to tell someone whose directive does not exist. */
#include "config/unknown.h"

#include <ctype.h>

#include "base/words.h"
#include "config/directive.h"
#include "config/grammar.h"
#include "config/registry.h"

enum { MAX_NAME_LEN = 64 };

typedef struct {
    Str typed;
    const char *nearest;
    size_t distance;
} Search;

/* Levenshtein's distance, whatever the case of `typed`. */
static size_t edit_distance(Str typed, const char *name) {
    size_t row[MAX_NAME_LEN + 1];
    for (size_t i = 0; i <= typed.len; i++) row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= typed.len; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed.ptr[i - 1]) != *name);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[typed.len];
}

static void consider(Search *search, const char *name) {
    size_t distance = name ? edit_distance(search->typed, name) : SIZE_MAX;
    if (distance >= search->distance) return;
    search->nearest = name;
    search->distance = distance;
}

/* NULL if even the nearest has little in common with it. */
static const char *nearest_name(Str typed) {
    Search search = {.typed = typed, .distance = typed.len / 2 + 1};
    for (size_t i = 0; i < registry_count(); i++) {
        consider(&search, registry_at(i)->row->name);
        consider(&search, registry_at(i)->row->alias);
    }
    for (size_t i = 0; directive_at(i); i++) consider(&search, directive_at(i)->name);
    consider(&search, "include");
    return search.nearest;
}

void unknown_explain(Str word, Buf *error) {
    size_t len = grammar_name_in(word).len;
    Str name = str_head(word, MIN(len, MAX_NAME_LEN));

    if (len < word.len) {
        buf_append(error, STR("unexpected "));
        words_quote(error, (Str){word.ptr + len, 1});
        if (len == 0) buf_append(error, STR(": a line begins with a directive, or with #"));
        else buf_printf(error, " after '%.*s': a space goes before the value", STR_ARG(name));
        return;
    }
    buf_printf(error, "unknown directive '%.*s'", STR_ARG(name));
    const char *nearest = nearest_name(name);
    if (nearest) buf_printf(error, "; did you mean '%s'?", nearest);
}

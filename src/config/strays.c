/* The lines that wait for modules, and the names that modules have left behind. */
#include "config/strays.h"

#include "base/chain.h"
#include "base/mem.h"
#include "config/unknown.h"
#include "config/value.h"

enum { MAX_STRAYS = 1000 };

typedef struct {
    Buf name, value, place;
    DirectiveOrigin origin;
    Link link;
} Stray;

static Chain waiting, retired;
static size_t waiting_count;

static Stray *add(Chain *chain, Str name) {
    Stray *stray = mem_zalloc(sizeof *stray);
    buf_append(&stray->name, name);
    chain_append(chain, &stray->link);
    return stray;
}

bool strays_add(const Str *words, size_t count, DirectiveOrigin origin, Buf *error) {
    if (waiting_count == MAX_STRAYS)
        return value_refuse(error, "more than %d directives are unknown", MAX_STRAYS);
    waiting_count++;
    Stray *stray = add(&waiting, words[0]);
    stray->origin = origin;
    buf_append(&stray->place, buf_str(error));
    for (size_t i = 1; i < count; i++) {
        if (i > 1) buf_append_char(&stray->value, ' ');
        buf_append(&stray->value, words[i]);
    }
    return true;
}

static void drop(Stray *stray) {
    chain_remove(&waiting, &stray->link);
    waiting_count--;
    buf_free(&stray->name);
    buf_free(&stray->value);
    buf_free(&stray->place);
    mem_free(stray);
}

bool strays_claim(SettingEntry *entry, Buf *value, Buf *place) {
    bool is_found = false;
    CHAIN_EACH (Stray, stray, &waiting, link) {
        if (registry_find(buf_str(&stray->name)) != entry) continue;
        is_found = true;
        value->len = place->len = 0;
        buf_append(place, buf_str(&stray->place));
        buf_append(value, buf_str(&stray->value));
        entry->is_given = stray->origin != ORIGIN_COMMAND_LINE;
        entry->included |= stray->origin == ORIGIN_INCLUDE;
        drop(stray);
    }
    return is_found;
}

bool strays_check(Buf *error) {
    const Stray *first = CHAIN_ITEM(waiting.first, Stray, link);
    if (!first) return true;
    error->len = 0;
    buf_append(error, buf_str(&first->place));
    unknown_explain(buf_str(&first->name), error);
    CHAIN_EACH (Stray, stray, &waiting, link) drop(stray);
    return false;
}

bool strays_was_retired(Str name) {
    CHAIN_EACH (Stray, stray, &retired, link)
        if (str_is(name, buf_cstr(&stray->name))) return true;
    return false;
}

static void retire_name(const char *name) {
    if (name && !strays_was_retired(str_from(name))) add(&retired, str_from(name));
}

void strays_retire(const Setting *row) {
    retire_name(row->name);
    retire_name(row->alias);
    config_unregister(row);
}

/* The list of registered settings. It is short and seldom read, so a search is linear. */
#include "config/registry.h"

#include "base/mem.h"
#include "config/value.h"

static SettingEntry *entries;
static size_t entry_count;

size_t registry_count(void) { return entry_count; }

SettingEntry *registry_at(size_t index) { return &entries[index]; }

SettingEntry *registry_find(Str name) {
    for (size_t i = 0; i < entry_count; i++) {
        const Setting *row = entries[i].row;
        if (str_is(name, row->name) || (row->alias && str_is(name, row->alias))) return &entries[i];
    }
    return NULL;
}

static void add(const Setting *rows, size_t count, const InertGroup *inert) {
    entries = mem_resize_array(entries, entry_count + count, sizeof(SettingEntry));
    for (const Setting *row = rows; row < rows + count; row++) {
        if (registry_find(str_from(row->name)) ||
            (row->alias && registry_find(str_from(row->alias))))
            panic("the setting %s is declared twice", row->name);
        Buf error = {0};
        if (row->initial && !value_parse(row, str_from(row->initial), &error))
            panic("the default of %s is wrong: %s", row->name, buf_cstr(&error));

        SettingEntry *entry = &entries[entry_count++];
        *entry = (SettingEntry){.row = row, .inert = inert};
        buf_append(&entry->filed, value_format(row, &entry->initial));
    }
}

void config_register(const Setting *rows, size_t count) { add(rows, count, NULL); }

void config_unregister(const Setting *row) {
    SettingEntry *entry = registry_find(str_from(row->name));
    buf_free(&entry->initial);
    buf_free(&entry->filed);
    memmove(entry, entry + 1, (size_t)(entries + --entry_count - entry) * sizeof *entry);
}

void registry_add_inert(const InertGroup *group) { add(group->rows, group->count, group); }

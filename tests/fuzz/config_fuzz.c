/* The input is a config file, then a NUL, then lines that each give a setting's name, a space and a
 * value as CONFIG SET takes it. A rewrite of the file must load to the values that are then in
 * force. Values are only parsed, and never applied. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"
#include "config/access.h"
#include "config/directive.h"
#include "config/grammar.h"
#include "config/load.h"
#include "config/registry.h"
#include "config/value.h"
#include "fuzz.h"

static int file;
static char path[32];
static Buf value, error, *wanted;

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    /* To parse these is to use the file system. */
    config_unregister(registry_find(STR("dir"))->row);
    config_unregister(registry_find(STR("locale-collate"))->row);
    /* Its default follows `save` until it is first set, which no reset could bring back. */
    ASSERT(value_parse(registry_find(STR("appendonly"))->row, STR("yes"), &error));
    wanted = mem_zalloc(registry_count() * sizeof *wanted);
    file = memfd_create("config", MFD_CLOEXEC);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return 0;
}

/* Leaves out directives, which read other files or do what the next input could not take back. */
static void write_file(Str text) {
    Line line = {0};
    Buf kept = {0};
    for (Str one, ending; grammar_next_line(&text, &one, &ending);)
        if (!grammar_split_line(&line, one) || line.count == 0 ||
            !(str_is(line.words[0], "include") || directive_find(line.words[0])))
            buf_append(&kept, (Str){one.ptr, one.len + ending.len});
    ASSERT(ftruncate(file, 0) == 0 && pwrite(file, kept.ptr, kept.len, 0) == (ssize_t)kept.len);
    grammar_free_line(&line);
    buf_free(&kept);
}

static bool has_value(const Setting *row, const Buf *expected) {
    return str_equal(value_format(row, &value), buf_str(expected));
}

static bool load_afresh(Str text) {
    for (size_t i = 0; i < registry_count(); i++) {
        SettingEntry *entry = registry_at(i);
        entry->is_given = false;
        if (!has_value(entry->row, &entry->initial))
            ASSERT(value_parse(entry->row, buf_str(&entry->initial), &error));
    }
    write_file(text);
    error.len = 0;
    bool ok = config_load(1, (char *[]){path}, &error);
    ASSERT(ok == (error.len == 0));
    return ok;
}

/* A refusal changes nothing, and what CONFIG GET shows is taken back as it is. */
static void set(Str line) {
    Str name = grammar_name_in(line);
    const SettingEntry *entry = registry_find(name);
    if (!entry || name.len == line.len) return;
    Buf shown = {0};
    value_format(entry->row, &shown);
    error.len = 0;
    if (value_parse(entry->row, str_skip(line, name.len + 1), &error))
        ASSERT(value_parse(entry->row, value_format(entry->row, &shown), &error));
    else ASSERT(error.len > 0);
    ASSERT(has_value(entry->row, &shown));
    buf_free(&shown);
}

static void check_rewrite(void) {
    for (size_t i = 0; i < registry_count(); i++) value_format(registry_at(i)->row, &wanted[i]);
    Buf text = {0};
    ASSERT(config_compose_rewrite(&text));
    if (!load_afresh(buf_str(&text))) panic("the rewrite is refused: %s", buf_cstr(&error));
    for (size_t i = 0; i < registry_count(); i++)
        if (!has_value(registry_at(i)->row, &wanted[i]))
            panic("the rewrite changes %s", registry_at(i)->row->name);
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    Str text = str_head(input, strnlen(input.ptr, size));
    if (!load_afresh(text)) return 0;
    Str changes = str_skip(input, MIN(text.len + 1, size));
    for (Str line, ending; grammar_next_line(&changes, &line, &ending);) set(line);
    check_rewrite();
    return 0;
}

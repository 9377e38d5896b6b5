/* Finding the keys among a request's arguments. */
#include "base/mem.h"
#include "base/number.h"
#include "exec/command.h"

static KeyRange counted_range(const KeySpec *spec, const Str *argv, size_t argc) {
    size_t first = (size_t)spec->first + 1, step = (size_t)spec->step;
    int64_t count;
    if (!number_parse(argv[spec->first], &count) || count < 1 || (size_t)count > argc ||
        first + ((size_t)count - 1) * step >= argc)
        return (KeyRange){.step = 1};
    return (KeyRange){first, first + ((size_t)count - 1) * step + 1, step};
}

static KeyRange keyword_range(const KeySpec *spec, const Str *argv, size_t argc) {
    size_t first = (size_t)spec->first + 1;
    while (first < argc && !str_is(argv[first - 1], spec->keyword)) first++;
    if (first >= argc) return (KeyRange){.step = 1};
    return (KeyRange){first, first + (spec->kind == SPEC_HALF ? (argc - first) / 2 : 1), 1};
}

/* Where MIGRATE's list of keys begins, or 0. A password may well be the word KEYS. */
static size_t list_start(const Str *argv, size_t argc) {
    enum { FIRST_OPTION = 6 };
    for (size_t i = FIRST_OPTION; i < argc; i++) {
        if (str_is(argv[i], "keys")) return i + 1;
        i += str_is(argv[i], "auth") ? 1 : str_is(argv[i], "auth2") ? 2 : 0;
    }
    return 0;
}

static KeyRange sought_range(const KeySpec *spec, const Str *argv, size_t argc) {
    size_t first = spec->kind == SPEC_LIST ? list_start(argv, argc) : (size_t)spec->first;
    if (first == 0 || first >= argc) return (KeyRange){.step = 1};
    if (spec->kind == SPEC_LIST) return (KeyRange){first, argc, 1};
    if (spec->kind == SPEC_OR_LIST)
        return (KeyRange){first, first + (argv[first].len > 0 || !list_start(argv, argc)), 1};
    return spec->keyword ? keyword_range(spec, argv, argc) : counted_range(spec, argv, argc);
}

KeyRange command_key_range(const KeySpec *spec, const Str *argv, size_t argc) {
    if (spec->kind != SPEC_RANGE)
        return spec->kind ? sought_range(spec, argv, argc) : (KeyRange){.step = 1};
    if ((size_t)spec->first >= argc) return (KeyRange){.step = 1};
    size_t end = spec->last < 0 ? argc + 1 - (size_t)-spec->last : (size_t)spec->last + 1;
    return (KeyRange){(size_t)spec->first, MIN(end, argc), (size_t)spec->step};
}

bool command_find_keys(const Command *command, const Str *argv, size_t argc,
                       KeyRange ranges[COMMAND_MAX_KEY_SPECS]) {
    const KeySpec *specs = command->row.keys;
    for (size_t i = 0; i < COMMAND_MAX_KEY_SPECS && specs[i].kind; i++) {
        ranges[i] = command_key_range(&specs[i], argv, argc);
        bool is_last = i + 1 == COMMAND_MAX_KEY_SPECS || !specs[i + 1].kind;
        size_t found = is_last && command->row.find_key ? command->row.find_key(argv, argc) : 0;
        if (found) ranges[i] = (KeyRange){found, found + 1, 1};
        bool needs_keys = (specs[i].kind == SPEC_COUNTED || specs[i].kind == SPEC_HALF) &&
                          !(command->row.flags & CMD_NO_MANDATORY_KEYS);
        if (ranges[i].first >= ranges[i].end && needs_keys) return false;
    }
    return true;
}

void command_add_place(Places *places, size_t index, unsigned flags) {
    size_t count = places->count++;
    if ((count & (count - 1)) == 0)
        places->all = mem_resize_array(places->all, MAX(2 * count, 1), sizeof *places->all);
    places->all[count] = (struct Place){index, flags};
}

bool command_list_keys(const Command *command, const Str *argv, size_t argc, Places *keys) {
    if (command->find_keys) return command->find_keys(command, argv, argc, keys);
    KeyRange ranges[COMMAND_MAX_KEY_SPECS] = {0};
    if (!command_find_keys(command, argv, argc, ranges)) return false;
    for (size_t i = 0; i < COMMAND_MAX_KEY_SPECS; i++) {
        unsigned flags = command->row.keys[i].flags & ~(unsigned)KEY_INCOMPLETE;
        if (flags & KEY_NOT_KEY) continue;
        if (flags & KEY_VARIABLE) flags = command->row.key_flags(argv, argc);
        for (size_t at = ranges[i].first; at < ranges[i].end; at += ranges[i].step)
            command_add_place(keys, at, flags);
    }
    return true;
}

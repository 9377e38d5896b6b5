/* The names of scripts' flags, and the shebang. */
#include "script/flags.h"

#include "base/mem.h"
#include "base/words.h"

static const char *const names[] = {"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                    "allow-cross-slot-keys"};

ScriptFlag flags_find(Str name) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_equal(name, str_from(names[i]))) return 1U << i;
    return 0;
}

const char *flags_name(ScriptFlag flag) { return names[__builtin_ctz(flag)]; }

static bool fail(Buf *error, const char *cause, Str culprit) {
    buf_printf(error, "%s%.*s", cause, STR_ARG(culprit));
    return false;
}

static bool starts_with(Str text, Str prefix) {
    return str_equal(str_head(text, prefix.len), prefix);
}

static bool parse_option(Str option, unsigned *flags, Buf *error) {
    Str prefix = STR("flags=");
    if (!starts_with(option, prefix)) return fail(error, "Unknown lua shebang option: ", option);
    Str list = str_skip(option, prefix.len);
    for (bool has_more = list.len > 0; has_more;) {
        const char *comma = memchr(list.ptr, ',', list.len);
        Str name = comma ? str_head(list, (size_t)(comma - list.ptr)) : list;
        if (!flags_find(name)) return fail(error, "Unexpected flag in script shebang: ", name);
        *flags |= flags_find(name);
        has_more = comma != NULL;
        list = str_skip(list, name.len + has_more);
    }
    return true;
}

bool flags_line_is_balanced(Str line, char *room) {
    Str word;
    WordsResult result;
    do result = words_next(&line, room, &word);
    while (result == WORDS_FOUND);
    return result == WORDS_END;
}

static bool parse_line(Str line, char *room, unsigned *flags, Buf *error) {
    Str word;
    if (!flags_line_is_balanced(line, room))
        return fail(error, "Invalid engine in script shebang", STR(""));
    words_next(&line, room, &word);
    if (!str_equal(word, STR("#!lua")))
        return fail(error, "Unexpected engine in script shebang: ", word);
    while (words_next(&line, room, &word) == WORDS_FOUND)
        if (!parse_option(word, flags, error)) return false;
    return true;
}

bool flags_take_shebang(Str *source, unsigned *flags, Buf *error) {
    *flags = starts_with(*source, STR("#!")) ? 0 : SCRIPT_UNDECLARED;
    if (*flags) return true;
    const char *end = memchr(source->ptr, '\n', source->len);
    if (!end) return fail(error, "Invalid script shebang", STR(""));
    Str line = str_head(*source, (size_t)(end - source->ptr));
    *source = str_skip(*source, line.len);
    char *room = mem_alloc(line.len);
    bool parsed = parse_line(line, room, flags, error);
    mem_free(room);
    return parsed;
}

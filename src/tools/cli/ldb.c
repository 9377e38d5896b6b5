/* Each of the debugger's lines begins with a tag or a line number, which gives it its colour. */
#include "tools/cli/ldb.h"

#include <stdio.h>
#include <unistd.h>

#include "base/words.h"
#include "tools/cli/print.h"

DebugMode ldb_mode_named(Str name) {
    if (str_is(name, "no")) return DEBUG_OFF;
    return str_is(name, "sync") ? DEBUG_IN_SYNC : DEBUG_FORKED;
}

void ldb_print_greeting(void) {
    puts("Lua debugging session started, please use:\n"
         "quit    -- End the session.\n"
         "restart -- Restart the script in debug mode again.\n"
         "help    -- Show Lua script debugging commands.\n");
}

void ldb_print_farewell(DebugMode mode) {
    printf("\n(Lua debugging session ended%s)\n\n",
           mode == DEBUG_FORKED ? " -- dataset changes rolled back" : "");
}

Phrase ldb_split(Str text) {
    text = words_skip_space(text);
    const char *space = memchr(text.ptr, ' ', text.len);
    Str name = str_head(text, space ? (size_t)(space - text.ptr) : 0);
    if (!str_is(name, "eval") && !str_is(name, "e")) return phrase_split(text);
    Phrase line = {0};
    phrase_add(&line, name);
    phrase_add(&line, str_skip(text, name.len + 1));
    return line;
}

/* The argument of the terminal's "select graphic rendition". */
static const char *colour_of(Str line) {
    static const struct {
        const char *opening, *colour;
    } colours[] = {
        {"->", "33"},      {"  #", "1"},       {"<debug>", "1"},
        {"<hint>", "1"},   {"<error>", "31"},  {"<redis>", "32"},
        {"<value>", "35"}, {"<retval>", "35"}, {"<reply>", "36"},
    };
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (str_is(str_head(line, strlen(colours[i].opening)), colours[i].opening))
            return colours[i].colour;
    return "0";
}

bool ldb_print_lines(const Response *lines) {
    bool has_colours = isatty(STDOUT_FILENO), goes_on = true;
    Buf text = {0};
    const Response *line = lines + 1;
    for (size_t i = 0; i < lines->count; i++, line = response_next(line)) {
        if (has_colours) buf_printf(&text, "\033[%sm", colour_of(line->text));
        if (str_is(line->text, "<endsession>")) goes_on = false;
        else format_harmless(&text, line->text);
        buf_append(&text, has_colours ? STR("\033[0m\n") : STR("\n"));
    }
    print_text(&text);
    return goes_on;
}

/* The layout is redis-cli's. */
#include "tools/cli/help.h"

#include <stdio.h>
#include <unistd.h>

#include "exec/command_walk.h"
#include "exec/syntax.h"
#include "sentinel/commands.h"
#include "server/server.h"
#include "tools/cli/print.h"

static const char introduction[] =
    "help COMMAND       Describes a command. Tab lists them\n"
    "help @GROUP        Describes a group of commands, such as @hash\n"
    "COUNT COMMAND      Repeats a command\n"
    "connect HOST PORT  Goes to another server\n"
    ":set hints         Shows the arguments that may come next. :set nohints does not\n"
    "clear              Clears the screen\n"
    "quit               Leaves, as do exit and Ctrl-D\n";

void help_load_table(void) {
    if (command_first()) return;
    server_register();
    sentinel_commands_declare();
}

/* `colour` is the argument of the terminal's "select graphic rendition". */
static void paint(Buf *out, const char *colour) {
    if (isatty(STDOUT_FILENO)) buf_printf(out, "\033[%sm", colour);
}

static void write_field(Buf *out, const char *name, const char *value) {
    paint(out, "33");
    buf_printf(out, "  %s:", name);
    paint(out, "0");
    buf_printf(out, " %s\n", value);
}

static void write_command(Buf *out, const Command *command, bool names_group) {
    paint(out, "1");
    buf_append(out, STR("\n  "));
    syntax_write_name(out, str_from(command->row.name));
    paint(out, "0;90");
    syntax_write_arguments(out, command->row.syntax);
    buf_append_char(out, '\n');
    write_field(out, "summary", command->row.summary);
    write_field(out, "since", command->row.since);
    if (names_group) write_field(out, "group", command->group);
}

bool help_print(const Str *topic, size_t count) {
    if (count == 0) return fputs(introduction, stdout) != EOF;
    help_load_table();
    bool is_group = topic[0].len > 0 && topic[0].ptr[0] == '@';
    const Command *named = command_resolve(topic, count);
    if (!named) named = command_find(topic[0]);

    Buf text = {0};
    for (const Command *each = command_first(); each; each = command_following(each)) {
        bool is_wanted = is_group ? str_is(str_skip(topic[0], 1), each->group)
                                  : named && (each == named || each->parent == named);
        if (is_wanted && each->row.handler) write_command(&text, each, !is_group);
    }
    if (text.len == 0) return tool_complain("there is no help on '%.*s'", STR_ARG(topic[0]));
    buf_append_char(&text, '\n');
    print_text(&text);
    return true;
}

/* The manual's page on commands, written from the command table. */
#include "server/manual.h"

#include <ctype.h>

#include "exec/command_walk.h"
#include "exec/syntax.h"

static const char introduction[] =
    "# Commands\n"
    "\n"
    "<!-- Written by `make docs` from the command table. Edit the rows, not this page. -->\n"
    "\n"
    "Each command behaves as in Redis, but for what [compatibility.md](compatibility.md) lists.\n"
    "Upper-case words are keywords, `[a]` is optional, `<a | b>` is a choice, and `...` repeats\n"
    "the item before it. \"Since\" is the version of Redis that introduced the command.\n";

/* A bare bar would end the table's cell. */
static void write_cell(Buf *out, Str text) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '|') buf_append_char(out, '\\');
        buf_append_char(out, text.ptr[i]);
    }
}

static void write_row(Buf *out, const CommandRow *row) {
    Buf usage = {0};
    syntax_write_name(&usage, str_from(row->name));
    syntax_write_arguments(&usage, row->syntax);
    buf_append(out, STR("| `"));
    write_cell(out, buf_str(&usage));
    buf_append(out, STR("` | "));
    write_cell(out, str_from(row->summary));
    buf_printf(out, " | %s |\n", row->since);
    buf_free(&usage);
}

static void write_group(Buf *out, const char *group) {
    buf_printf(out, "\n## %c%s\n\n", toupper(group[0]), group + 1);
    buf_append(out, STR("| Command | What it does | Since |\n|---|---|---|\n"));
    for (const Command *each = command_first(); each; each = command_following(each))
        if (each->row.handler && strcmp(each->group, group) == 0) write_row(out, &each->row);
}

static bool opens_its_group(const Command *command) {
    const Command *first = command_first();
    while (strcmp(first->group, command->group) != 0) first = first->next;
    return first == command;
}

void manual_write_commands(Buf *out) {
    buf_append(out, str_from(introduction));
    for (const Command *each = command_first(); each; each = each->next)
        if (opens_its_group(each)) write_group(out, each->group);
}

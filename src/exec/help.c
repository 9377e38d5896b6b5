/* The HELP subcommand, written from the rows of its siblings. */
#include "exec/help.h"

#include "exec/command_walk.h"
#include "exec/syntax.h"

static void reply_line(Reply *reply, Buf *line) {
    reply_status(reply, buf_cstr(line));
    line->len = 0;
}

void help_command(Call *call) {
    const Command *container = call->command->parent;
    reply_array(call->reply, 1 + 2 * command_count(container->subcommands));

    Buf line = {0};
    syntax_write_name(&line, str_from(container->row.name));
    buf_append(&line, STR(" <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"));
    reply_line(call->reply, &line);

    size_t prefix_len = strlen(container->row.name) + strlen("|");
    for (const Command *sub = container->subcommands; sub; sub = sub->next) {
        syntax_write_name(&line, str_from(sub->row.name + prefix_len));
        syntax_write_arguments(&line, sub->row.syntax);
        reply_line(call->reply, &line);
        buf_printf(&line, "    %s", sub->row.summary);
        reply_line(call->reply, &line);
    }
    buf_free(&line);
}

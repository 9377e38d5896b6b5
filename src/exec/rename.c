/* rename-command changes only the name that clients and scripts must send. Rules, statistics,
 * errors and the log keep to a command's own. A new name is a kind of password, so no error shows
 * it. */
#include "exec/rename.h"

#include "config/directive.h"
#include "config/value.h"
#include "exec/acl/absent.h"
#include "exec/command.h"

static bool accept_line(const Str *words, UNUSED size_t count, UNUSED DirectiveOrigin origin,
                        Buf *error) {
    Command *command = command_find(words[0]);
    Str name = words[1];
    if (!command)
        return acl_is_absent_command(words[0]) ||
               value_refuse(error, "No such command in rename-command");
    if (memchr(name.ptr, '\0', name.len))
        return value_refuse(error, "argument can't contain a NUL byte");
    if (command_find(name) && command_find(name) != command)
        return value_refuse(error, "Target command name already exists");
    command_rename(command, name);
    return true;
}

void rename_register(void) {
    static const Directive directive = {
        "rename-command", 2, 2,
        "Gives a command [another name](security.md#renaming-commands), or with `\"\"`, none.",
        .accept = accept_line};
    directive_register(&directive);
}

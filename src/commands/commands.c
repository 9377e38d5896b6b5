/* Registers the families of data commands, in the order in which the manual lists them. */
#include "commands/commands.h"

#include "commands/families.h"

void commands_register(void) {
    string_commands_register();
    scan_commands_register();
    database_commands_register();
}

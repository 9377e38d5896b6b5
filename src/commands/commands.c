/* Registers the data commands. */
#include "commands/commands.h"

#include "commands/families.h"

#define AS_CALL(file) file##_commands_register();

void commands_register(void) { COMMAND_FILES(AS_CALL) }

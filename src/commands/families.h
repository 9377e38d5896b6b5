/* The families of data commands, for commands.c alone to call. */
#pragma once

void string_commands_register(void);
void database_commands_register(void);
void scan_commands_register(void);

/* The subcommands of MEMORY that concern the whole server. */
#pragma once

void memory_command_register(void);

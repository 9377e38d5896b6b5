/* The HELP subcommand that every container has. */
#pragma once

#include "exec/call.h"

/* Lists the syntax and summary of each of its sibling subcommands. */
void help_command(Call *call);

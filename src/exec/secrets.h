/* Which arguments of a request must never be shown again: not in SLOWLOG, MONITOR, the server's log
 * or an error. */
#pragma once

#include "exec/command.h"

#define SECRET_MASK "(redacted)"

/* Argument `index` of a request, or SECRET_MASK in its place. `command` is NULL for an unknown one.
 * It takes constant time, and the request need not be valid. */
Str secrets_screen(const Command *command, const Str *argv, size_t argc, size_t index);

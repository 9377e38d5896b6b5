/* A command that a script calls: the checks on it, and running it. Nothing here touches Lua, so no
 * error of Lua's can unwind through a command. */
#pragma once

#include "script/run.h"

/* Replies, to `reply`, with the result or with a refusal. `hashes` are zeros. */
void invoke_command(Run *run, const Str *argv, size_t argc, const uint64_t *hashes, Reply *reply);

/* Whether the script's user may run the command, whose arity is right. */
bool invoke_is_permitted(const Run *run, Command *command, const Str *argv, size_t argc);

/* Walking the command table, for the code that describes it. */
#pragma once

#include "exec/command.h"

/* Counts `first` and the siblings after it. */
static inline size_t command_count(const Command *first) {
    size_t count = 0;
    for (; first; first = first->next) count++;
    return count;
}

/* From command_first on, visits every command, and each container's subcommands after it. */
static inline Command *command_following(const Command *command) {
    if (command->subcommands) return command->subcommands;
    return command->next || !command->parent ? command->next : command->parent->next;
}

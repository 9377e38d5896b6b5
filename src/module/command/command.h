/* A module's command: a row of the command table, and what the row has no place for. */
#pragma once

#include "exec/extension.h"
#include "module/context.h"

struct RedisModuleCommand {
    Extension extension; /* by which the row leads here */
    Command *command;
    Module *module;
    RedisModuleCmdFunc function; /* NULL in a container */
    bool finds_own_keys, finds_own_channels;
    RedisModuleCommandKeySpec *specs;
    size_t spec_count;
    RedisModuleCommandInfo info; /* a deep copy, less the arity and the key specs */
    Buf hidden;                  /* a byte for each argument of its latest call that is redacted */
    Chain copies;                /* the memory of all that it has copied from the module */
    Link link;
};

static inline RedisModuleCommand *module_command_of(const Command *command) {
    return CONTAINER_OF(command->extension, RedisModuleCommand, extension);
}

/* Zeroed memory, and a copy of a text or of NULL, which last as long as the command. */
void *module_command_alloc(RedisModuleCommand *command, size_t size);
const char *module_command_copy_text(RedisModuleCommand *command, const char *text);

/* Calls its function with a context that has been initialised. */
void module_command_invoke(RedisModuleCtx *ctx, RedisModuleCmdFunc function, const Str *argv,
                           size_t argc);

/* Makes the row find keys as the specs and `finds_own_keys` say. In keys.c. */
void module_command_install_keys(RedisModuleCommand *command);

/* For the extension. In info.c. */
void module_command_describe_specs(Reply *reply, const Command *command);
size_t module_command_describe_docs(Reply *reply, const Command *command);

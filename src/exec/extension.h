/* What a module's command has beside its row. src/module fills it in, and owns it. */
#pragma once

#include "exec/command.h"
#include "resp/reply.h"

/* A command's keys as one range, for clients that are older than key specs. */
typedef struct {
    int64_t first, last, step;
    bool are_movable; /* the range does not hold them all */
} KeyPositions;

typedef struct Extension {
    const char *module; /* its name */
    bool is_internal;   /* to a client, there is no such command */
    KeyPositions positions;
    /* For CHANNELS_ASKED: adds the channels for which a user needs the right. */
    void (*find_channels)(const Command *command, const Str *argv, size_t argc, Places *channels);
    /* Whether its latest call has asked that the argument be kept secret. */
    bool (*hides)(const Command *command, size_t index);
    /* Writes COMMAND INFO's set of key specs. */
    void (*describe_specs)(Reply *reply, const Command *command);
    /* Writes the fields of COMMAND DOCS, unless `reply` is NULL, and returns how many there are. */
    size_t (*describe_docs)(Reply *reply, const Command *command);
} Extension;

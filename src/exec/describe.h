/* One command's row, in the forms in which COMMAND gives it to clients. */
#pragma once

#include "exec/command.h"
#include "resp/reply.h"

/* An element of COMMAND INFO's array. */
void describe_info(Reply *reply, const Command *command);

/* A name and its value in COMMAND DOCS's map. */
void describe_docs(Reply *reply, const Command *command);

/* A set of the names of KEY_ flags. */
void describe_key_flags(Reply *reply, unsigned flags);

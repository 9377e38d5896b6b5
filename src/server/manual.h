/* The manual's page on commands, written from the command table. */
#pragma once

#include "base/buf.h"

/* Writes the whole of docs/commands.md. */
void manual_write_commands(Buf *out);

/* The CLIENT command: naming, listing and closing connections. */
#pragma once

#include "exec/call.h"

void client_command_register(void);

/* Has replied with an error when it returns false. */
MUST_USE bool client_command_check_name(Call *call, Str name);

/* Appends the client's line of CLIENT LIST. */
void client_command_describe(Buf *out, const Client *client);

/* An empty name removes the old one. */
void client_command_set_name(Client *client, Str name);

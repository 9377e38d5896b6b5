/* The CLIENT command: what its subcommands share, and those that label a connection or set its
 * modes. */
#pragma once

#include "exec/call.h"

/* The flags of a subcommand that anyone may use, and of one that is for operators. */
enum { CLIENT_OWN = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE, CLIENT_ADMIN = CLIENT_OWN | CMD_ADMIN };

/* Call before any subcommand is registered. */
void client_command_register(void);

/* Reads the ON or OFF after the subcommand. Has replied with an error when it returns false. */
MUST_USE bool client_command_parse_switch(Call *call, bool *on);

bool client_command_is_label(Str text);
/* Has replied with an error when it returns false. */
MUST_USE bool client_command_check_name(Call *call, Str name);

/* An empty name removes the old one. */
void client_command_set_name(Client *client, Str name);

/* CLIENT INFO, LIST and KILL. */
#pragma once

#include "exec/client.h"

void client_list_register(void);

/* Appends a line of CLIENT LIST. */
void client_describe(Buf *out, const Client *client);

/* The kind of server that this is, as HELLO and INFO tell it. */
#pragma once

#include "resp/reply.h"

/* "standalone", unless it has been set at start. The text is not copied. */
const char *identity_mode(void);
void identity_set_mode(const char *mode);

/* Writes the array of loaded modules, with the function that was set at start. */
void identity_reply_modules(Reply *reply);
void identity_set_module_lister(void (*list)(Reply *reply));

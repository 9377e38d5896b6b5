/* Keeps the server's mode for the layers below those that decide it. */
#include "exec/identity.h"

static const char *own_mode = "standalone";
static void (*list_modules)(Reply *reply);

const char *identity_mode(void) { return own_mode; }
void identity_set_mode(const char *mode) { own_mode = mode; }

void identity_reply_modules(Reply *reply) { list_modules(reply); }
void identity_set_module_lister(void (*list)(Reply *reply)) { list_modules = list; }

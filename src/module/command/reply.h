/* A module's replies. They go to its context's Reply, and need no lock if that needs none. */
#pragma once

#include "module/context.h"

/* Where the context's next reply goes, or NULL. */
Reply *module_reply_target(RedisModuleCtx *ctx);

/* Call when the context ends. It mends a reply that the module has left unfinished. */
void module_reply_finish(RedisModuleCtx *ctx);
/* Adds nulls to a captured reply until it is one whole value, as its readers trust it to be. */
void module_reply_pad(Reply *reply);

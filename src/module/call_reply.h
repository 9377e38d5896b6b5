/* RedisModuleCallReply: what a command has answered a module. Safe from any thread. */
#pragma once

#include "module/context.h"

/* Copies the reply's capture, and takes over its uncounted errors, which count only if the module
 * passes the reply on. It belongs to the automatic memory of `ctx`. */
RedisModuleCallReply *call_reply_create(RedisModuleCtx *ctx, const Reply *reply);

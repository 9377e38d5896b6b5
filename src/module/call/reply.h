/* RedisModuleCallReply: what a command has answered a module. Safe from any thread, but for a
 * promise. */
#pragma once

#include "module/call/promise.h"

/* Copies the reply's capture, and takes over its uncounted errors, which count only if the module
 * passes the reply on. It belongs to the automatic memory of `ctx`. */
RedisModuleCallReply *call_reply_create(RedisModuleCtx *ctx, const Reply *reply);

/* A reply that stands for a promise (module/call/promise.h), and takes over a reference to it. */
RedisModuleCallReply *call_reply_create_promise(RedisModuleCtx *ctx, Promise *promise);
/* NULL for any other reply. */
Promise *call_reply_promise(const RedisModuleCallReply *reply);

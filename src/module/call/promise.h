/* Commands that a module calls with the flag K, and that may therefore wait. */
#pragma once

#include "exec/client.h"
#include "module/context.h"

typedef struct Promise Promise;

/* Gives the call a client that can wait, like its present one. Call it once it has been checked. */
Promise *promise_begin(Call *call, Module *module, Readers withheld);

/* Once the command has run: the promise, if it waits, and otherwise its reply. */
RedisModuleCallReply *promise_conclude(Promise *promise, RedisModuleCtx *ctx);

/* For the reply that stands for it. Safe from any thread. */
void promise_release(Promise *promise);

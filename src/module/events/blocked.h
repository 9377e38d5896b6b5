/* RedisModuleBlockedClient: the handle on a client that waits for a module's answer. */
#pragma once

#include "exec/blocking.h"
#include "exec/client.h"
#include "module/call/proxy.h"
#include "module/events/agenda.h"

typedef void BlockedDataFree(RedisModuleCtx *ctx, void *data);

struct RedisModuleBlockedClient {
    /* These do not change, and any thread may read them. */
    Module *module;
    Db *db;
    uint64_t client_id;
    bool is_on_keys;

    RedisModuleCmdFunc on_reply, on_timeout;
    RedisModuleDisconnectFunc on_disconnect;
    BlockedDataFree *free_data;
    void *data, *outcome; /* the latter is what it is unblocked with, and becomes the former */

    /* For a client that is logging in. `resume` is given its request anew once the module has
     * unblocked it, and the client is then no longer waiting. */
    void (*resume)(RedisModuleBlockedClient *blocked, Call *call);
    RedisModuleAuthCallback on_auth;
    uint64_t authenticator;
    Buf request;

    /* What the module's threads have replied, which is theirs until they unblock it. */
    Reply reply;
    Capture capture; /* for a client that is a promise's */
    Buf errors;
    _Atomic uint64_t work_began; /* in ticks, or 0 */

    Client *client; /* NULL once it waits no more */
    Proxy *proxy;   /* which is that client, if the command is being replayed */
    Delegate delegate;
    Chore unblocking, disconnecting;
    uint64_t effects_offset; /* when it began to wait */
    struct Loans *loans;
    Link debt;
    bool is_finished;
    atomic_bool is_unblocked;
    atomic_uint references;
    Link link;
};

/* A handle that has no client yet. It lasts until the module has unblocked it, and has freed the
 * contexts that it has made from it. */
RedisModuleBlockedClient *blocked_create(RedisModuleCtx *ctx, BlockedDataFree *free_data);
/* Has the call's client wait for it, or answers why that cannot be. */
void blocked_begin(RedisModuleBlockedClient *blocked, Call *call, Wait wait);

/* From any thread. */
RedisModuleBlockedClient *blocked_retain(RedisModuleBlockedClient *blocked);
void blocked_release(RedisModuleBlockedClient *blocked);

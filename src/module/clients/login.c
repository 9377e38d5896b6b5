/* Modules that log clients in: by a command of their own, or by judging AUTH and HELLO.
 *
 * Authenticators are asked from the newest to the oldest, and then the server's own passwords. One
 * that blocks the client gives a callback for its verdict. When it unblocks, the request is run
 * anew, and goes on from that callback. */
#include "base/mem.h"
#include "event/news.h"
#include "exec/dispatch.h"
#include "module/clients/users.h"
#include "module/events/blocked.h"
#include "module/parts.h"
#include "module/string.h"

/* A module's wish to hear when a client stops being the user that it has made it. */
typedef struct {
    IndexNode by_client; /* whose hash is the client's id */
    Link link;
    Module *module;
    RedisModuleUserChangedFunc callback;
    void *data;
} Session;

typedef struct {
    Link link;
    uint64_t rank; /* a newer one's is greater */
    Module *module;
    RedisModuleAuthCallback callback;
} Authenticator;

typedef struct {
    Call *call;
    uint64_t rank; /* of the authenticator that is being asked */
    bool is_admitted, is_blocked;
} Attempt;

static Chain sessions, authenticators;
static Index session_index;
static Attempt *attempt;
static RedisModuleBlockedClient *resumed;

/* ---- Admitting and dismissing ---- */

static void on_left_user(const News *news) {
    const Client *client = news->subject;
    if (client->mode & MODE_MODULE) return; /* whose id of 0 is also an HTTP viewer's */
    IndexNode *node = index_first(&session_index, client->id);
    while (node && node->hash != client->id) node = node->next;
    if (!node) return;
    Session *session = CONTAINER_OF(node, Session, by_client);
    index_remove(&session_index, node);
    chain_remove(&sessions, &session->link);
    if (session->callback) session->callback(client->id, session->data);
    mem_free(session);
}

static int admit(RedisModuleCtx *ctx, User *user, RedisModuleUserChangedFunc callback, void *data,
                 uint64_t *client_id) {
    Client *client = ctx->client;
    if (!user || !user->rules.is_on || !client || client->mode & (MODE_MODULE | MODE_REPLAY))
        return REDISMODULE_ERR;
    acl_users_assign(client, user);
    client->authenticated = true;
    if (attempt && attempt->call->client == client) attempt->is_admitted = true;
    if (client_id) *client_id = client->id;
    if (!callback) return REDISMODULE_OK;

    Session *session = mem_alloc(sizeof *session);
    *session = (Session){.module = ctx->module, callback, data};
    index_add(&session_index, &session->by_client, client->id);
    chain_append(&sessions, &session->link);
    news_listen(NEWS_CLIENT_LEFT_USER, on_left_user);
    return REDISMODULE_OK;
}

static int admit_as_module_user(RedisModuleCtx *ctx, RedisModuleUser *user,
                                RedisModuleUserChangedFunc callback, void *data,
                                uint64_t *client_id) {
    return admit(ctx, module_user(user), callback, data, client_id);
}

static int admit_by_name(RedisModuleCtx *ctx, const char *name, size_t len,
                         RedisModuleUserChangedFunc callback, void *data, uint64_t *client_id) {
    return admit(ctx, acl_find_user((Str){name, len}), callback, data, client_id);
}

static int dismiss(UNUSED RedisModuleCtx *ctx, uint64_t client_id) {
    Client *client = client_find(client_id);
    if (client) acl_users_dismiss(client);
    return api_status(client != NULL);
}

/* ---- Authenticators ---- */

/* It is for the module to write to ACL LOG. */
static void refuse(Call *call, const RedisModuleString *error) {
    if (!error) reply_error(call->reply, ACL_PASSWORD_ERROR);
    else if (error->ptr[0] == '-') reply_error(call->reply, "%s", error->ptr + 1);
    else reply_error(call->reply, "ERR %s", error->ptr);
}

static LoginVerdict ask(const Authenticator *authenticator, RedisModuleBlockedClient *blocked,
                        Call *call, Str name, Str password) {
    Attempt current = {call, authenticator->rank, false, false}, *outer = attempt;
    RedisModuleString *user = module_string_lend(name), *secret = module_string_lend(password);
    RedisModuleString *error = NULL;
    RedisModuleCtx ctx;
    callback_enter(&ctx, authenticator->module, NULL);
    ctx.flags |= CONTEXT_LOGGING_IN | (blocked ? CONTEXT_UNBLOCKED : 0);
    ctx.client = call->client;
    ctx.db = call->db;
    ctx.reply = call->reply;
    ctx.blocked = blocked;
    attempt = &current;
    int result = authenticator->callback(&ctx, user, secret, &error);
    attempt = outer;

    LoginVerdict verdict = LOGIN_ANSWERED;
    if (!current.is_blocked && result != REDISMODULE_AUTH_HANDLED) verdict = LOGIN_PASSED_ON;
    else if (!current.is_blocked && current.is_admitted) verdict = LOGIN_ADMITTED;
    else if (!current.is_blocked) refuse(call, error);
    context_disown(&ctx, error);
    module_string_release(error);
    callback_leave(&ctx);
    module_string_take_back(secret);
    module_string_take_back(user);
    return verdict;
}

static LoginVerdict judge(Call *call, Str name, Str password) {
    RedisModuleBlockedClient *blocked = resumed;
    resumed = NULL;
    uint64_t below = blocked ? blocked->authenticator : UINT64_MAX;
    LoginVerdict verdict = LOGIN_PASSED_ON;
    if (blocked && blocked->on_auth)
        verdict = ask(&(Authenticator){.rank = below, blocked->module, blocked->on_auth}, blocked,
                      call, name, password);
    CHAIN_EACH (Authenticator, each, &authenticators, link)
        if (verdict == LOGIN_PASSED_ON && each->rank < below)
            verdict = ask(each, NULL, call, name, password);
    return verdict;
}

static void register_authenticator(RedisModuleCtx *ctx, RedisModuleAuthCallback callback) {
    static uint64_t last_rank;
    Authenticator *authenticator = mem_alloc(sizeof *authenticator);
    *authenticator = (Authenticator){.rank = ++last_rank, ctx->module, callback};
    chain_prepend(&authenticators, &authenticator->link);
    acl_set_judge(judge);
}

static void resume(RedisModuleBlockedClient *blocked, Call *call) {
    uint64_t errors = reply_error_count();
    resumed = blocked;
    dispatch_again(call);
    resumed = NULL;
    if (reply_error_count() > errors) call->command->stats.failed++;
}

static RedisModuleBlockedClient *block(RedisModuleCtx *ctx, RedisModuleAuthCallback callback,
                                       BlockedDataFree *free_data) {
    if (!(ctx->flags & CONTEXT_LOGGING_IN)) {
        if (ctx->reply)
            reply_error(ctx->reply, "ERR Module blocking client on auth when not currently "
                                    "undergoing module authentication");
        return NULL;
    }
    RedisModuleBlockedClient *blocked = blocked_create(ctx, free_data);
    blocked->resume = resume;
    blocked->on_auth = callback;
    blocked->authenticator = attempt->rank;
    attempt->is_blocked = true;
    blocked_begin(blocked, attempt->call, (Wait){0});
    return blocked;
}

/* ---- Wiring ---- */

static const char *refuse_unload(UNUSED const Module *module) {
    return attempt ? "modules are judging a login" : NULL;
}

static void forget(Module *module) {
    CHAIN_EACH (Session, session, &sessions, link)
        if (session->module == module) session->callback = NULL;
    CHAIN_EACH (Authenticator, authenticator, &authenticators, link) {
        if (authenticator->module != module) continue;
        chain_remove(&authenticators, &authenticator->link);
        mem_free(authenticator);
    }
}

void module_register_login(void) {
    static const ApiRow rows[] = {
        API(AuthenticateClientWithUser, admit_as_module_user),
        API(AuthenticateClientWithACLUser, admit_by_name),
        API(DeauthenticateAndCloseClient, dismiss),
        API(RegisterAuthCallback, register_authenticator),
        API(BlockClientOnAuth, block),
    };
    static const ModuleHooks hooks = {.refuse_unload = refuse_unload, .forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}

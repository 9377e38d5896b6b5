/* RedisModule_Call. The command runs as a script's does, atomically and into a capture, but for a
 * stand-in. So it has no user unless the module asks for one, and nothing that it does to its
 * connection outlasts it.
 *
 * A module is trusted, and is refused only what its flags ask to have refused. */
#include <errno.h>

#include "base/mem.h"
#include "exec/acl/users.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/filter.h"
#include "exec/routing.h"
#include "module/call/format.h"
#include "module/call/promise.h"
#include "module/call/reply.h"
#include "module/call/stand_in.h"
#include "module/clients/users.h"
#include "module/events/lock.h"
#include "module/key/key.h"
#include "module/modules.h"
#include "module/parts.h"
#include "script/run.h"
#include "store/durable.h"
#include "store/evict.h"
#include "store/store.h"

enum { FEW_HASHES = 64 };

typedef struct {
    RedisModuleCtx *ctx;
    StandIn *stand_in;
    unsigned flags;
    User *user; /* with FORMAT_AS_USER */
    Call call;
} Invocation;

/* ---- Checks. Each returns 0, or an errno once it has replied with the refusal. ---- */

static COLD PRINTF_LIKE(3) int refuse(Call *call, int error, const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    reply_error_text(call->reply, buf_str(&text));
    buf_free(&text);
    return error;
}

/* A node takes no orders until it has its data, and has joined the bus. */
static bool is_early_order(const Command *command) {
    return (command->row.flags & (CMD_ADMIN | CMD_LOADING)) == CMD_ADMIN &&
           strcmp(command->group, "cluster") == 0 &&
           (modules_are_awaited() || checks_conditions() & CONDITION_LOADING);
}

static int check_request(Invocation *invocation) {
    Call *call = &invocation->call;
    if (invocation->flags & FORMAT_AS_USER && !invocation->user)
        return refuse(call, ENOTSUP,
                      "ERR cannot run as user, no user directly attached to context or context's "
                      "client");
    if (!call->command) return call_unknown_error(call), ENOENT;
    if (!command_accepts(call->command, call->argc)) return call_arity_error(call), EINVAL;
    const CommandRow *row = &call->command->row;
    if (invocation->flags & FORMAT_AS_SCRIPT && row->flags & CMD_NOSCRIPT)
        return refuse(call, ESPIPE, "ERR command '%s' is not allowed on script mode", row->name);
    /* The first kind answers later, and the second has one engine. */
    if (UNLIKELY(row->flags & CMD_NO_MULTI || (row->flags & CMD_RUNS_SCRIPT && run_current()) ||
                 is_early_order(call->command)))
        return refuse(call, ESPIPE, "ERR command '%s' cannot be called from here", row->name);
    return 0;
}

static int check_as_script(Call *call) {
    if (call->client->mode & MODE_REPLAY) return 0;
    unsigned flags = call->command->row.flags, conditions = checks_conditions();
    const char *refusal = flags & CMD_WRITE ? durable_refusal() : NULL;
    if (!refusal && flags & CMD_WRITE && conditions & CONDITION_READ_ONLY)
        refusal = CHECKS_READ_ONLY_ERROR;
    if (!refusal && conditions & CONDITION_STALE && !(flags & CMD_STALE))
        refusal = CHECKS_STALE_ERROR;
    return refusal ? refuse(call, ESPIPE, "%s", refusal) : 0;
}

static int check_flags(Invocation *invocation) {
    Call *call = &invocation->call;
    const CommandRow *row = &call->command->row;
    unsigned flags = invocation->flags;
    if (flags & FORMAT_MINDS_MEMORY && row->flags & CMD_DENYOOM && evict_lacks_room())
        return refuse(call, ENOSPC, CHECKS_OOM_ERROR);
    if (flags & FORMAT_NO_WRITES && row->flags & CMD_WRITE)
        return refuse(call, ENOSPC, "ERR Write command '%s' was called while write is not allowed.",
                      row->name);
    int error = flags & FORMAT_AS_SCRIPT ? check_as_script(call) : 0;
    if (error || !(flags & FORMAT_AS_USER)) return error;
    acl_users_assign(call->client, invocation->user);
    return acl_check(call, ROUTE_DIRECT) ? 0 : EACCES;
}

static int check_slot(Call *call) {
    Buf ruling = {0};
    if (!(checks_conditions() & CONDITION_CLUSTER) || routing_admits(call, &ruling)) return 0;
    const char *name = call->command->row.name;
    bool is_down = strstr(buf_cstr(&ruling), "cluster is down");
    bool takes_reads = strstr(buf_cstr(&ruling), "accepts read");
    buf_free(&ruling);
    if (takes_reads)
        return refuse(call, EROFS,
                      "ERR Can not execute a write command '%s' while the cluster is down and "
                      "readonly",
                      name);
    if (is_down)
        return refuse(call, ENETDOWN,
                      "ERR Can not execute a command '%s' while the cluster is down", name);
    return refuse(call, EPERM, "ERR Attempted to access a non local key in a cluster node");
}

static int check(Invocation *invocation) {
    int error = check_request(invocation);
    if (!error) error = check_flags(invocation);
    return error ? error : check_slot(&invocation->call);
}

/* ---- Running ---- */

/* A write must find what has expired gone, and not only hidden, even during a pause. */
static void run_in_store(Call *call, Readers withheld) {
    bool thaws =
        UNLIKELY(store_is_frozen()) && call->command->row.flags & (CMD_WRITE | CMD_RUNS_SCRIPT);
    if (thaws) store_freeze(false);
    Readers former = effects_withhold_also(withheld);
    module_lock_dispatch(call);
    effects_withhold(former);
    if (thaws) store_freeze(true);
}

/* What it reads is tracked for the client whose command is running. */
static void run_tracked(Call *call, Readers withheld) {
    enum { TRACKING_MODES = MODE_TRACKING | MODE_CACHING };
    const Client *reader = dispatch_current_client();
    if (UNLIKELY(reader && reader->mode & MODE_TRACKING)) {
        call->client->mode |= reader->mode & TRACKING_MODES;
        call->client->tracker = reader->tracker;
    }
    run_in_store(call, withheld);
    call->client->mode &= ~(unsigned)TRACKING_MODES;
    call->client->tracker = NULL;
}

static bool may_change_connection(const CommandRow *row) {
    return !(row->flags & CMD_RUNS_SCRIPT) &&
           (row->flags & CMD_NOSCRIPT || row->categories & ACL_CONNECTION);
}

static COLD void replace_unfinished(Reply *reply) {
    reply->output.broken = false;
    reply->capture->values.len = 0;
    reply_error(reply, "OOM the command has run, but memory has no room for its reply");
}

static RedisModuleCallReply *perform(Invocation *invocation) {
    RedisModuleCtx *ctx = invocation->ctx;
    Call *call = &invocation->call;
    const CommandRow *row = &call->command->row;
    unsigned flags = invocation->flags;
    Readers withheld = flags & FORMAT_REPLICATE ? format_withheld(flags) : READERS_ALL;
    bool may_wait = flags & FORMAT_MAY_BLOCK && row->flags & (CMD_BLOCKING | CMD_MODULE);
    Promise *promise = may_wait ? promise_begin(call, ctx->module, withheld) : NULL;
    Reply *reply = call->reply;
    uint64_t errors = reply_error_count();
    if (UNLIKELY(row->flags & CMD_RUNS_SCRIPT))
        checks_set_script_lacks_room(flags & FORMAT_MINDS_MEMORY && evict_lacks_room());
    if (UNLIKELY(may_change_connection(row))) {
        run_in_store(call, withheld);
        stand_in_reset(invocation->stand_in);
    } else {
        run_tracked(call, withheld);
    }
    if (UNLIKELY(reply->output.broken) && !promise) replace_unfinished(reply);
    if (UNLIKELY(reply->uncounted->len > 0)) call->command->stats.failed++;
    if (ctx->call) ctx->call->inner_errors += (unsigned)(reply_error_count() - errors);
    key_resume_all();
    return promise ? promise_conclude(promise, ctx) : call_reply_create(ctx, reply);
}

static bool speaks_resp3(const RedisModuleCtx *ctx, unsigned flags) {
    return flags & FORMAT_RESP3 || (flags & FORMAT_CALLERS_RESP && ctx->reply && ctx->reply->resp3);
}

static User *user_of(const RedisModuleCtx *ctx) {
    if (ctx->user) return module_user(ctx->user);
    const Client *client = ctx->client;
    return client && !(client->mode & MODE_REPLAY) ? client->user : NULL;
}

static RedisModuleCallReply *invoke(RedisModuleCtx *ctx, const Formatted *request,
                                    const uint64_t *hashes, int *error) {
    unsigned flags = request->flags;
    StandIn *stand_in = stand_in_take(ctx, speaks_resp3(ctx, flags));
    Client *client = &stand_in->client;
    Command *command = command_resolve(request->argv, request->argc);
    Invocation invocation = {ctx, stand_in, flags, flags & FORMAT_AS_USER ? user_of(ctx) : NULL,
                             client_call(client, command, request->argv, request->argc, hashes)};
    invocation.call.atomic = true;
    Buf room = {0};
    bool is_changed = filter_apply(&invocation.call, &room);
    client->last_command = invocation.call.command;

    *error = check(&invocation);
    RedisModuleCallReply *answer = NULL;
    if (!*error && !(flags & FORMAT_DRY_RUN)) answer = perform(&invocation);
    else if (*error && flags & (FORMAT_REFUSAL_AS_REPLY | FORMAT_DRY_RUN))
        answer = call_reply_create(ctx, &client->reply);
    if (UNLIKELY(is_changed)) buf_free(&room);
    stand_in_put_back(stand_in);
    return answer;
}

static RedisModuleCallReply *call_command(RedisModuleCtx *ctx, const char *name, const char *format,
                                          ...) {
    static const uint64_t unknown_hashes[FEW_HASHES];
    Formatted request;
    va_list arguments;
    va_start(arguments, format);
    bool is_valid = format_parse(&request, name, format, arguments);
    va_end(arguments);
    if (!is_valid) return errno = EBADF, NULL;
    uint64_t *many = request.argc > FEW_HASHES ? mem_zalloc(request.argc * sizeof *many) : NULL;
    int error;
    RedisModuleCallReply *reply = invoke(ctx, &request, many ? many : unknown_hashes, &error);
    if (many) mem_free(many);
    format_free(&request);
    errno = error;
    return reply;
}

void module_register_calls(void) {
    static const ApiRow rows[] = {API(Call, call_command)};
    api_register(rows, COUNT_OF(rows));
}

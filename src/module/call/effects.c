/* What a module sends out: effects for the log and the replicas, and published messages. Its
 * context has opened the unit that the effects join. */
#include "base/log.h"
#include "cluster/bus.h"
#include "exec/pubsub/pubsub.h"
#include "exec/replay.h"
#include "module/call/debts.h"
#include "module/call/format.h"
#include "module/parts.h"
#include "module/type/lending.h"
#include "replication/apply.h"

/* It counts as a change even if nobody reads the stream, since the save rules have no other way to
 * know of a change to a module's value. */
static int add_effect(RedisModuleCtx *ctx, const Str *argv, size_t argc, unsigned flags) {
    Readers former = effects_withhold_also(format_withheld(flags));
    effects_add(ctx->db, argv, argc);
    effects_withhold(former);
    gate_count_keyless_change();
    ctx->flags |= CONTEXT_REPLICATED;
    if (ctx->debt) debts_add(ctx->debt);
    return REDISMODULE_OK;
}

/* A command that a replay refuses would make the log unfit to load. One that selects or begins a
 * transaction would mislead it about the effects that follow. */
static bool can_be_replayed(const RedisModuleCtx *ctx, const Formatted *request) {
    if (!command_find(request->argv[0])) return false;
    const Command *command = command_resolve(request->argv, request->argc);
    Buf cause = {0};
    Str name = request->argv[0];
    if (str_is(name, "select") || str_is(name, "multi") || str_is(name, "exec"))
        buf_printf(&cause, "only the server adds %.*s to the effects", STR_ARG(name));
    else if (command && apply_is_barred(command))
        buf_printf(&cause, "a replica takes only the effects of %s", command->row.name);
    else if (replay_judge(command, request->argv, request->argc, &cause) != REPLAY_REFUSE)
        return true;
    log_warning("Refused an effect of module %s: %s", ctx->module ? ctx->module->name : "?",
                buf_cstr(&cause));
    buf_free(&cause);
    return false;
}

static int replicate(RedisModuleCtx *ctx, const char *name, const char *format, ...) {
    Formatted request;
    va_list arguments;
    va_start(arguments, format);
    bool is_valid = format_parse(&request, name, format, arguments);
    va_end(arguments);
    if (!is_valid) return REDISMODULE_ERR;
    is_valid = can_be_replayed(ctx, &request);
    if (is_valid) {
        Call effect = {.command = command_resolve(request.argv, request.argc),
                       .argv = request.argv,
                       .argc = request.argc,
                       .db = ctx->db};
        if (effect.command && command_accepts(effect.command, effect.argc))
            lending_judge_effect(&effect);
        add_effect(ctx, request.argv, request.argc, request.flags);
    }
    format_free(&request);
    return api_status(is_valid);
}

static int replicate_verbatim(RedisModuleCtx *ctx) {
    return ctx->call ? add_effect(ctx, ctx->call->argv, ctx->call->argc, 0) : REDISMODULE_OK;
}

/* As in Redis, it reaches a cluster's other nodes, but no replica otherwise. */
static int publish(RedisModuleString *channel, RedisModuleString *message, bool is_sharded) {
    Str argv[] = {STR(""), module_string_str(channel), module_string_str(message)};
    bus_publish(&(Call){.argv = argv, .argc = COUNT_OF(argv)}, is_sharded);
    return (int)(is_sharded ? pubsub_publish_shard : pubsub_publish)(argv[1], argv[2]);
}

static int publish_message(UNUSED RedisModuleCtx *ctx, RedisModuleString *channel,
                           RedisModuleString *message) {
    return publish(channel, message, false);
}

static int publish_to_shard(UNUSED RedisModuleCtx *ctx, RedisModuleString *channel,
                            RedisModuleString *message) {
    return publish(channel, message, true);
}

void module_register_effects(void) {
    static const ApiRow rows[] = {
        API(Replicate, replicate),
        API(ReplicateVerbatim, replicate_verbatim),
        API(PublishMessage, publish_message),
        API(PublishMessageShard, publish_to_shard),
    };
    api_register(rows, COUNT_OF(rows));
    debts_register();
}

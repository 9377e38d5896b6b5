/* Modules' users, and the questions that modules put to access control. */
#include "module/clients/users.h"

#include <errno.h>

#include "base/mem.h"
#include "base/words.h"
#include "config/grammar.h"
#include "config/value.h"
#include "exec/acl/check.h"
#include "exec/acl/log.h"
#include "module/parts.h"
#include "module/string.h"

struct RedisModuleUser {
    User *own;               /* which is in no table, or NULL */
    RedisModuleString *name; /* looked up at each use, since ACL DELUSER may come between */
    Module *maker;
    Link link;
};

static Chain made;

User *module_user(const RedisModuleUser *user) {
    User *found = user->own ? user->own : acl_find_user(module_string_str(user->name));
    return found ? found : acl_nobody();
}

/* ---- Users ---- */

static RedisModuleUser *create_handle(Str name, User *own) {
    RedisModuleUser *user = mem_alloc(sizeof *user);
    *user = (RedisModuleUser){own, module_string_create(NULL, name),
                              .maker = context_current() ? context_current()->module : NULL};
    chain_append(&made, &user->link);
    return user;
}

static RedisModuleUser *create_user(const char *name) {
    return create_handle(str_from(name), acl_user_create(str_from(name), acl_rules_closed()));
}

static RedisModuleUser *get_user_by_name(RedisModuleString *name) {
    Str text = module_string_str(name);
    return acl_find_user(text) ? create_handle(text, NULL) : NULL;
}

static int free_user(RedisModuleUser *user) {
    if (user->own) acl_user_destroy(user->own);
    chain_remove(&made, &user->link);
    module_string_release(user->name);
    mem_free(user);
    return REDISMODULE_OK;
}

/* A failure changes nothing, and writes its cause. */
static bool apply_rules(RedisModuleUser *handle, const Str *words, size_t count, Buf *cause) {
    User *user = module_user(handle);
    if (user == acl_nobody()) return value_refuse(cause, "The user has been deleted");
    Rules rules = acl_rules_copy(&user->rules);
    RuleError error;
    bool ok = acl_rules_apply(&rules, words, count, &error);
    if (ok) {
        acl_user_change(user, rules);
    } else {
        acl_rules_explain(&error, cause);
        acl_rules_free(&rules);
    }
    return ok;
}

static int set_rule(RedisModuleUser *user, const char *rule) {
    Buf cause = {0};
    bool ok = apply_rules(user, (Str[]){str_from(rule)}, 1, &cause);
    buf_free(&cause);
    return api_status(ok);
}

static int set_rules(RedisModuleCtx *ctx, RedisModuleUser *user, const char *rules,
                     RedisModuleString **error) {
    Line line = {0};
    Buf cause = {0};
    bool ok = grammar_split_value(&line, str_from(rules))
                  ? apply_rules(user, line.words, line.count, &cause)
                  : value_refuse(&cause, "Unbalanced quotes in the rules");
    if (!ok && error) *error = module_string_create(ctx, buf_str(&cause));
    grammar_free_line(&line);
    buf_free(&cause);
    return api_status(ok);
}

static RedisModuleString *get_rules(RedisModuleUser *user) {
    Buf text = {0};
    acl_rules_describe(&module_user(user)->rules, false, &text);
    RedisModuleString *rules = module_string_create(NULL, words_skip_space(buf_str(&text)));
    buf_free(&text);
    return rules;
}

static RedisModuleString *get_name(RedisModuleCtx *ctx, const RedisModuleUser *user) {
    return user ? module_string_create(ctx, module_string_str(user->name)) : NULL;
}

static RedisModuleString *get_current_name(RedisModuleCtx *ctx) {
    if (!ctx->client || !ctx->client->user) return NULL;
    return module_string_create(ctx, acl_user_name(ctx->client->user));
}

static void set_context_user(RedisModuleCtx *ctx, const RedisModuleUser *user) { ctx->user = user; }

static const RedisModuleUser *get_context_user(RedisModuleCtx *ctx) { return ctx->user; }

/* ---- Checks ---- */

static int verdict(bool is_allowed) { return is_allowed ? REDISMODULE_OK : api_fail(EACCES); }

static int check_command(RedisModuleUser *user, RedisModuleString **argv, int argc) {
    size_t count = (size_t)MAX(argc, 0);
    Str *words = module_string_views(argv, count);
    const Command *command = count ? command_resolve(words, count) : NULL;
    int error = !command                                                            ? ENOENT
                : !command_accepts(command, count)                                  ? EINVAL
                : acl_check_dry_run(module_user(user), command, words, count, NULL) ? 0
                                                                                    : EACCES;
    mem_free(words);
    return error ? api_fail(error) : REDISMODULE_OK;
}

static int check_keys(const RedisModuleUser *user, const RedisModuleString *name, int flags,
                      bool (*test)(const PatternSet *keys, Str name, unsigned access)) {
    const uint64_t writes =
        REDISMODULE_CMD_KEY_UPDATE | REDISMODULE_CMD_KEY_INSERT | REDISMODULE_CMD_KEY_DELETE;
    uint64_t uses = (unsigned)flags;
    if (uses & ~(writes | REDISMODULE_CMD_KEY_ACCESS)) return api_fail(EINVAL);
    unsigned access =
        (uses & REDISMODULE_CMD_KEY_ACCESS ? ACCESS_READ : 0) | (uses & writes ? ACCESS_WRITE : 0);
    const Rules *rules = &module_user(user)->rules;
    for (size_t i = 0; i < rules->selector_count; i++)
        if (test(&rules->selectors[i].keys, module_string_str(name), access)) return REDISMODULE_OK;
    return verdict(false);
}

static int check_key(RedisModuleUser *user, RedisModuleString *key, int flags) {
    return check_keys(user, key, flags, acl_patterns_match);
}

static int check_prefix(RedisModuleUser *user, RedisModuleString *prefix, int flags) {
    return check_keys(user, prefix, flags, acl_patterns_cover);
}

static int check_channel(RedisModuleUser *user, RedisModuleString *channel, int flags) {
    uint64_t uses = (unsigned)flags;
    if (uses & ~(REDISMODULE_CMD_CHANNEL_PATTERN | REDISMODULE_CMD_CHANNEL_PUBLISH |
                 REDISMODULE_CMD_CHANNEL_SUBSCRIBE | REDISMODULE_CMD_CHANNEL_UNSUBSCRIBE))
        return api_fail(EINVAL);
    return verdict(uses & REDISMODULE_CMD_CHANNEL_UNSUBSCRIBE ||
                   acl_rules_allow_channel(&module_user(user)->rules, module_string_str(channel),
                                           uses & REDISMODULE_CMD_CHANNEL_PATTERN));
}

/* ---- ACL LOG ---- */

static int log_by_name(RedisModuleCtx *ctx, RedisModuleString *user, RedisModuleString *object,
                       RedisModuleACLLogEntryReason reason) {
    static const DenialKind kinds[] = {
        [REDISMODULE_ACL_LOG_AUTH] = DENIED_PASSWORD,
        [REDISMODULE_ACL_LOG_CMD] = DENIED_COMMAND,
        [REDISMODULE_ACL_LOG_KEY] = DENIED_KEY,
        [REDISMODULE_ACL_LOG_CHANNEL] = DENIED_CHANNEL,
    };
    if ((size_t)reason >= COUNT_OF(kinds)) return REDISMODULE_ERR;
    acl_log_add_in("module", ctx->client, kinds[reason], module_string_str(user),
                   module_string_str(object));
    return REDISMODULE_OK;
}

static int log_by_user(RedisModuleCtx *ctx, RedisModuleUser *user, RedisModuleString *object,
                       RedisModuleACLLogEntryReason reason) {
    return log_by_name(ctx, user->name, object, reason);
}

/* ---- Wiring ---- */

static void forget(Module *module) {
    CHAIN_EACH (RedisModuleUser, user, &made, link)
        if (user->maker == module) free_user(user);
}

void module_register_users(void) {
    static const ApiRow rows[] = {
        API(CreateModuleUser, create_user),
        API(GetModuleUserFromUserName, get_user_by_name),
        API(FreeModuleUser, free_user),
        API(SetModuleUserACL, set_rule),
        API(SetModuleUserACLString, set_rules),
        API(GetModuleUserACLString, get_rules),
        API(GetUserUsername, get_name),
        API(GetCurrentUserName, get_current_name),
        API(SetContextUser, set_context_user),
        API(GetContextUser, get_context_user),
        API(ACLCheckCommandPermissions, check_command),
        API(ACLCheckKeyPermissions, check_key),
        API(ACLCheckKeyPrefixPermissions, check_prefix),
        API(ACLCheckChannelPermissions, check_channel),
        API(ACLAddLogEntry, log_by_user),
        API(ACLAddLogEntryByUserName, log_by_name),
    };
    static const ModuleHooks hooks = {.forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}

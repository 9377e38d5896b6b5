/* Users, access control, logging in, and what can be learnt of clients. */
#include <errno.h>

#include "journal.h"

static RedisModuleUser *own;

static int reply_status(RedisModuleCtx *ctx, int status) {
    const char *cause = errno == EACCES   ? "EACCES"
                        : errno == ENOENT ? "ENOENT"
                        : errno == EINVAL ? "EINVAL"
                                          : "ERR";
    return RedisModule_ReplyWithSimpleString(ctx, status == REDISMODULE_OK ? "OK" : cause);
}

/* Frees the string, which may be NULL. */
static int reply_string(RedisModuleCtx *ctx, RedisModuleString *string) {
    if (!string) return RedisModule_ReplyWithNull(ctx);
    RedisModule_ReplyWithString(ctx, string);
    RedisModule_FreeString(NULL, string);
    return REDISMODULE_OK;
}

/* ---- The module's own user ---- */

COMMAND(renew) {
    RedisModule_FreeModuleUser(own);
    own = RedisModule_CreateModuleUser("robot");
    return reply_ok(ctx);
}

COMMAND(rule) {
    return RedisModule_ReplyWithLongLong(ctx, RedisModule_SetModuleUserACL(own, text_of(argv[1])));
}

COMMAND(rules) {
    RedisModuleString *error = NULL;
    if (argc > 1) RedisModule_SetModuleUserACLString(ctx, own, text_of(argv[1]), &error);
    return reply_string(ctx, error ? error : RedisModule_GetModuleUserACLString(own));
}

/* users.as command [argument ...] */
COMMAND(call_as_own) {
    RedisModule_AutoMemory(ctx);
    RedisModule_SetContextUser(ctx, own);
    note("%s", text_of(RedisModule_GetUserUsername(ctx, RedisModule_GetContextUser(ctx))));
    return RedisModule_ReplyWithCallReply(
        ctx, RedisModule_Call(ctx, text_of(argv[1]), "CEv", argv + 2, (size_t)argc - 2));
}

/* users.check user <command word ... | key name flags | prefix ... | channel ...> */
COMMAND(check) {
    RedisModuleUser *user = RedisModule_GetModuleUserFromUserName(argv[1]);
    if (!user) return RedisModule_ReplyWithNull(ctx);
    int flags = argc > 4 ? (int)integer_of(argv[4]) : 0;
    reply_status(ctx, is_word(argv[2], "key")
                          ? RedisModule_ACLCheckKeyPermissions(user, argv[3], flags)
                      : is_word(argv[2], "prefix")
                          ? RedisModule_ACLCheckKeyPrefixPermissions(user, argv[3], flags)
                      : is_word(argv[2], "channel")
                          ? RedisModule_ACLCheckChannelPermissions(user, argv[3], flags)
                          : RedisModule_ACLCheckCommandPermissions(user, argv + 3, argc - 3));
    return RedisModule_FreeModuleUser(user);
}

/* users.log reason object [user] */
COMMAND(log_denial) {
    RedisModuleACLLogEntryReason reason = (RedisModuleACLLogEntryReason)integer_of(argv[1]);
    return RedisModule_ReplyWithLongLong(
        ctx, argc > 3 ? RedisModule_ACLAddLogEntryByUserName(ctx, argv[3], argv[2], reason)
                      : RedisModule_ACLAddLogEntry(ctx, own, argv[2], reason));
}

/* ---- Logging in ---- */

static void on_change(uint64_t client_id, void *data) {
    note("%s %d", (char *)data, (int)client_id);
}

/* users.enter [user]: returns the client's id. */
COMMAND(enter) {
    uint64_t id = 0;
    if (argc > 1)
        RedisModule_AuthenticateClientWithACLUser(ctx, text_of(argv[1]), strlen(text_of(argv[1])),
                                                  on_change, "left", &id);
    else RedisModule_AuthenticateClientWithUser(ctx, own, on_change, "left", &id);
    return RedisModule_ReplyWithLongLong(ctx, (long long)id);
}

static void expel_partner(UNUSED uint64_t client_id, void *partner) {
    RedisModule_DeauthenticateAndCloseClient(NULL, *(uint64_t *)partner);
}

/* users.escort id: that client is closed when this one goes. */
COMMAND(escort) {
    static uint64_t partner;
    partner = (uint64_t)integer_of(argv[1]);
    RedisModule_AuthenticateClientWithACLUser(ctx, "default", 7, expel_partner, &partner, NULL);
    return reply_ok(ctx);
}

COMMAND(expel) {
    return RedisModule_ReplyWithLongLong(
        ctx, RedisModule_DeauthenticateAndCloseClient(ctx, (uint64_t)integer_of(argv[1])));
}

static void free_guest(UNUSED uint64_t client_id, void *user) {
    RedisModule_FreeModuleUser(user);
    note("guest freed");
}

/* As a user of its own, which lasts for as long as the client is that user. */
static void admit_guest(RedisModuleCtx *ctx) {
    RedisModuleUser *user = RedisModule_CreateModuleUser("guest");
    RedisModule_SetModuleUserACLString(ctx, user, "on +@all ~guest:*", NULL);
    RedisModule_AuthenticateClientWithUser(ctx, user, free_guest, user, NULL);
}

/* The password ends with the verdict. */
static int judge(RedisModuleCtx *ctx, RedisModuleString *user, RedisModuleString *password,
                 RedisModuleString **error) {
    const char *verdict = strrchr(text_of(password), ':');
    if (!verdict || strcmp(verdict, ":pass") == 0) return REDISMODULE_AUTH_NOT_HANDLED;
    if (strcmp(verdict, ":admit") == 0)
        RedisModule_AuthenticateClientWithACLUser(ctx, text_of(user), strlen(text_of(user)), NULL,
                                                  NULL, NULL);
    if (strcmp(verdict, ":guest") == 0) admit_guest(ctx);
    if (strcmp(verdict, ":explain") == 0) *error = RedisModule_CreateStringPrintf(ctx, "not today");
    return REDISMODULE_AUTH_HANDLED;
}

static int judge_older(RedisModuleCtx *ctx, RedisModuleString *user, RedisModuleString *password,
                       RedisModuleString **error) {
    note("older");
    return judge(ctx, user, password, error);
}

static int judge_late(RedisModuleCtx *ctx, RedisModuleString *user, RedisModuleString *password,
                      RedisModuleString **error) {
    note("late %s", (char *)RedisModule_GetBlockedClientPrivateData(ctx));
    return judge(ctx, user, password, error);
}

static void free_data(UNUSED RedisModuleCtx *ctx, UNUSED void *data) { note("freed"); }

static int judge_newer(RedisModuleCtx *ctx, UNUSED RedisModuleString *user,
                       RedisModuleString *password, UNUSED RedisModuleString **error) {
    note("newer");
    if (strncmp(text_of(password), "slow", 4) != 0) return REDISMODULE_AUTH_NOT_HANDLED;
    RedisModule_UnblockClient(RedisModule_BlockClientOnAuth(ctx, judge_late, free_data), "data");
    return REDISMODULE_AUTH_HANDLED;
}

COMMAND(judge_logins) {
    RedisModule_RegisterAuthCallback(ctx, judge_older);
    RedisModule_RegisterAuthCallback(ctx, judge_newer);
    return reply_ok(ctx);
}

/* ---- Clients ---- */

COMMAND(me) {
    RedisModule_ReplyWithArray(ctx, 2);
    RedisModule_ReplyWithLongLong(ctx, (long long)RedisModule_GetClientId(ctx));
    return reply_string(ctx, RedisModule_GetCurrentUserName(ctx));
}

/* users.about id */
COMMAND(about) {
    uint64_t id = (uint64_t)integer_of(argv[1]);
    RedisModuleClientInfo info = REDISMODULE_CLIENTINFO_INITIALIZER_V1;
    if (RedisModule_GetClientInfoById(&info, id)) return RedisModule_ReplyWithNull(ctx);
    RedisModule_ReplyWithArray(ctx, 5);
    RedisModule_ReplyWithLongLong(ctx, (long long)info.flags);
    reply_string(ctx, RedisModule_CreateStringPrintf(ctx, "%s:%d", info.addr, info.port));
    RedisModule_ReplyWithLongLong(ctx, info.db);
    reply_string(ctx, RedisModule_GetClientNameById(ctx, id));
    return reply_string(ctx, RedisModule_GetClientUserNameById(ctx, id));
}

COMMAND(name) {
    return reply_status(ctx, RedisModule_SetClientNameById((uint64_t)integer_of(argv[1]), argv[2]));
}

COMMAND(certificate) {
    return reply_string(ctx, RedisModule_GetClientCertificate(ctx, RedisModule_GetClientId(ctx)));
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"users.renew", renew, "", 0},
        {"users.rule", rule, "", 0},
        {"users.rules", rules, "", 0},
        {"users.as", call_as_own, "write", 0},
        {"users.check", check, "", 0},
        {"users.log", log_denial, "", 0},
        {"users.enter", enter, "no-auth", 0},
        {"users.expel", expel, "", 0},
        {"users.escort", escort, "", 0},
        {"users.judge_logins", judge_logins, "", 0},
        {"users.me", me, "", 0},
        {"users.about", about, "", 0},
        {"users.name", name, "", 0},
        {"users.certificate", certificate, "", 0},
        {"users.journal", take_journal, "", 0},
    };
    if (set_up(ctx, "users", commands, COUNT_OF(commands))) return REDISMODULE_ERR;
    own = RedisModule_CreateModuleUser("robot");
    return REDISMODULE_OK;
}

/* Settings of every kind, access to the server's, and INFO both ways. With the argument "forget",
 * it does not load its settings, and with "fail" its OnLoad fails once it has. With "defaults", it
 * loads those first, and then changes one. */
#include <errno.h>

#include "support.h"

static long long flag, size, count, colour, parts, fixed, hidden, guarded, late, bare, applied;
static RedisModuleString *motto, *password;
static char last_name[64];

/* ---- Settings ---- */

static long long get_number(UNUSED const char *name, void *data) { return *(long long *)data; }

static int get_int(const char *name, void *data) { return (int)get_number(name, data); }

static int set_number(const char *name, long long value, void *data, RedisModuleString **error) {
    if (value == 13) *error = RedisModule_CreateStringPrintf(NULL, "%s is superstitious", name);
    if (value == 13 || value == 14) return REDISMODULE_ERR;
    snprintf(last_name, sizeof last_name, "%s", name);
    *(long long *)data = value;
    return REDISMODULE_OK;
}

static int set_int(const char *name, int value, void *data, RedisModuleString **error) {
    return set_number(name, value, data, error);
}

static RedisModuleString *get_string(UNUSED const char *name, void *data) {
    return *(RedisModuleString **)data;
}

static int set_string(UNUSED const char *name, RedisModuleString *value, void *data,
                      UNUSED RedisModuleString **error) {
    RedisModuleString **place = data;
    if (*place) RedisModule_FreeString(NULL, *place);
    RedisModule_RetainString(NULL, value);
    *place = value;
    return REDISMODULE_OK;
}

static int apply(UNUSED RedisModuleCtx *ctx, UNUSED void *data, RedisModuleString **error) {
    applied++;
    if (flag || count != 99) return REDISMODULE_OK;
    *error = RedisModule_CreateStringPrintf(NULL, "99 needs the flag");
    return REDISMODULE_ERR;
}

static int add_number(RedisModuleCtx *ctx, const char *name, unsigned flags, long long *place) {
    return RedisModule_RegisterNumericConfig(ctx, name, 5, flags, -10, 1 << 30, get_number,
                                             set_number, apply, place);
}

static int is_refused(RedisModuleCtx *ctx, const char *name, unsigned flags, int error) {
    return add_number(ctx, name, flags, &count) == REDISMODULE_ERR && errno == error;
}

static int add_settings(RedisModuleCtx *ctx) {
    const char *colours[] = {"red", "green"},
               *part_names[] = {"none", "all", "head", "body", "tail"};
    return RedisModule_RegisterBoolConfig(ctx, "flag", 1, 0, get_int, set_int, apply, &flag) ||
           add_number(ctx, "count", 0, &count) || add_number(ctx, "twin", 0, &count) ||
           add_number(ctx, "size", REDISMODULE_CONFIG_MEMORY, &size) ||
           add_number(ctx, "fixed", REDISMODULE_CONFIG_IMMUTABLE, &fixed) ||
           add_number(ctx, "hidden", REDISMODULE_CONFIG_HIDDEN, &hidden) ||
           add_number(ctx, "guarded", REDISMODULE_CONFIG_PROTECTED, &guarded) ||
           add_number(ctx, "late", REDISMODULE_CONFIG_DENY_LOADING, &late) ||
           add_number(ctx, "knob-bare|knob.naked", REDISMODULE_CONFIG_UNPREFIXED, &bare) ||
           RedisModule_RegisterStringConfig(ctx, "motto", "be brief", 0, get_string, set_string,
                                            NULL, &motto) ||
           RedisModule_RegisterStringConfig(ctx, "password", "", REDISMODULE_CONFIG_SENSITIVE,
                                            get_string, set_string, NULL, &password) ||
           RedisModule_RegisterEnumConfig(ctx, "colour", 20, 0, colours, (int[]){10, 20}, 2,
                                          get_int, set_int, NULL, &colour) ||
           RedisModule_RegisterEnumConfig(ctx, "parts", 3, REDISMODULE_CONFIG_BITFLAGS, part_names,
                                          (int[]){0, 7, 1, 2, 4}, 5, get_int, set_int, NULL,
                                          &parts) ||
           !is_refused(ctx, "flag", 0, EALREADY) ||
           !is_refused(ctx, "port", REDISMODULE_CONFIG_UNPREFIXED, EALREADY) ||
           !is_refused(ctx, "a b", 0, EINVAL) || !is_refused(ctx, "", 0, EINVAL) ||
           !is_refused(ctx, "a|b", 0, EINVAL) ||
           !is_refused(ctx, "a", REDISMODULE_CONFIG_BITFLAGS, EINVAL) ||
           !is_refused(ctx, "a", 1 << 20, EINVAL);
}

/* KNOBS.STATE */
COMMAND(state) {
    RedisModule_AutoMemory(ctx);
    return RedisModule_ReplyWithString(
        ctx, RedisModule_CreateStringPrintf(ctx,
                                            "flag %lld count %lld size %lld colour %lld parts %lld "
                                            "bare %lld applied %lld named %s busy %d",
                                            flag, count, size, colour, parts, bare, applied,
                                            last_name, is_refused(ctx, "new", 0, EBUSY)));
}

/* ---- Any setting ---- */

/* KNOBS.TYPE name */
COMMAND(type) {
    static const char *const names[] = {"string", "enum", "numeric", "bool"};
    RedisModuleConfigType found;
    return RedisModule_ReplyWithSimpleString(
        ctx, RedisModule_ConfigGetType(text_of(argv[1]), &found) ? "none" : names[found]);
}

/* KNOBS.GET <any | enum | numeric | bool> name */
COMMAND(get) {
    RedisModule_AutoMemory(ctx);
    const char *name = text_of(argv[2]);
    RedisModuleString *text = NULL;
    long long number = 0;
    int truth = 0;
    int status = is_word(argv[1], "any")    ? RedisModule_ConfigGet(ctx, name, &text)
                 : is_word(argv[1], "enum") ? RedisModule_ConfigGetEnum(ctx, name, &text)
                 : is_word(argv[1], "bool") ? RedisModule_ConfigGetBool(ctx, name, &truth)
                                            : RedisModule_ConfigGetNumeric(ctx, name, &number);
    if (status) return RedisModule_ReplyWithSimpleString(ctx, "failed");
    return text ? RedisModule_ReplyWithString(ctx, text)
                : RedisModule_ReplyWithLongLong(ctx, number + truth);
}

/* KNOBS.SET <any | enum | numeric | bool> name value */
COMMAND(set) {
    RedisModule_AutoMemory(ctx);
    const char *name = text_of(argv[2]);
    RedisModuleString *error = NULL;
    int status = is_word(argv[1], "any")    ? RedisModule_ConfigSet(ctx, name, argv[3], &error)
                 : is_word(argv[1], "enum") ? RedisModule_ConfigSetEnum(ctx, name, argv[3], &error)
                 : is_word(argv[1], "bool")
                     ? RedisModule_ConfigSetBool(ctx, name, (int)integer_of(argv[3]), &error)
                     : RedisModule_ConfigSetNumeric(ctx, name, integer_of(argv[3]), &error);
    return RedisModule_ReplyWithCString(ctx, status == REDISMODULE_OK ? "OK"
                                             : error                  ? text_of(error)
                                                                      : "failed");
}

/* KNOBS.NAMES [pattern] */
COMMAND(list_names) {
    RedisModuleConfigIterator *iterator =
        RedisModule_ConfigIteratorCreate(ctx, argc > 1 ? text_of(argv[1]) : NULL);
    long len = 0;
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (const char *name; (name = RedisModule_ConfigIteratorNext(iterator)); len++)
        RedisModule_ReplyWithCString(ctx, name);
    RedisModule_ReplySetArrayLength(ctx, len);
    RedisModule_ConfigIteratorRelease(ctx, iterator);
    return REDISMODULE_OK;
}

/* ---- INFO ---- */

static void write_info(RedisModuleInfoCtx *info, UNUSED int for_crash_report) {
    RedisModule_InfoAddFieldLongLong(info, "homeless", 1);
    RedisModule_InfoAddSection(info, "");
    RedisModule_InfoAddFieldString(info, "motto", motto);
    RedisModule_InfoAddSection(info, "numbers");
    RedisModule_InfoAddFieldLongLong(info, "signed", -1);
    RedisModule_InfoAddFieldULongLong(info, "unsigned", ~0ULL);
    RedisModule_InfoAddFieldDouble(info, "double", 0.1);
    RedisModule_InfoAddSection(info, "dicts");
    RedisModule_InfoBeginDictField(info, "odd:name#");
    RedisModule_InfoAddFieldCString(info, "a", "x");
    RedisModule_InfoAddFieldLongLong(info, "b", 2);
    RedisModule_InfoEndDictField(info);
    RedisModule_InfoBeginDictField(info, "empty");
    RedisModule_InfoBeginDictField(info, "open");
    RedisModule_InfoAddFieldDouble(info, "c", 1.5);
}

/* KNOBS.INFO field [section] answers with the field as each type, or "-" where it is none. */
COMMAND(read_info) {
    RedisModule_AutoMemory(ctx);
    RedisModuleServerInfoData *data =
        RedisModule_GetServerInfo(ctx, argc > 2 ? text_of(argv[2]) : NULL);
    const char *name = text_of(argv[1]), *text = RedisModule_ServerInfoGetFieldC(data, name);
    RedisModuleString *string = RedisModule_ServerInfoGetField(ctx, data, name);
    int failed[3];
    RedisModuleString *numbers[] = {
        RedisModule_CreateStringPrintf(
            ctx, "%lld", RedisModule_ServerInfoGetFieldSigned(data, name, &failed[0])),
        RedisModule_CreateStringPrintf(
            ctx, "%llu", RedisModule_ServerInfoGetFieldUnsigned(data, name, &failed[1])),
        RedisModule_CreateStringPrintf(
            ctx, "%g", RedisModule_ServerInfoGetFieldDouble(data, name, &failed[2]))};
    RedisModule_ReplyWithArray(ctx, 5);
    RedisModule_ReplyWithCString(ctx, text ? text : "-");
    RedisModule_ReplyWithCString(ctx, string ? text_of(string) : "-");
    for (int i = 0; i < 3; i++)
        RedisModule_ReplyWithCString(ctx, failed[i] ? "-" : text_of(numbers[i]));
    if (argc > 2) RedisModule_FreeServerInfo(ctx, data);
    return REDISMODULE_OK;
}

/* ---- Loading ---- */

int RedisModule_OnUnload(UNUSED RedisModuleCtx *ctx) {
    if (motto) RedisModule_FreeString(NULL, motto);
    if (password) RedisModule_FreeString(NULL, password);
    motto = password = NULL;
    return REDISMODULE_OK;
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"knobs.state", state, "", 0},      {"knobs.type", type, "", 0},
        {"knobs.get", get, "", 0},          {"knobs.set", set, "allow-loading", 0},
        {"knobs.names", list_names, "", 0}, {"knobs.info", read_info, "", 0},
    };
    if (set_up(ctx, "knobs", commands, COUNT_OF(commands)) || add_settings(ctx) ||
        RedisModule_RegisterInfoFunc(ctx, write_info))
        return REDISMODULE_ERR;
    const char *manner = argc > 0 ? text_of(argv[0]) : "";
    if (strcmp(manner, "forget") == 0) return REDISMODULE_OK;
    if (strcmp(manner, "defaults") == 0) {
        if (RedisModule_LoadDefaultConfigs(ctx) || !RedisModule_LoadDefaultConfigs(ctx))
            return REDISMODULE_ERR;
        size = bare = 10 * size;
    }
    if (RedisModule_LoadConfigs(ctx) == REDISMODULE_OK && strcmp(manner, "fail") != 0)
        return strcmp(manner, "more") == 0 && add_number(ctx, "more", 0, &late);
    RedisModule_OnUnload(ctx);
    return REDISMODULE_ERR;
}

/* The table of the functions that modules ask for. */
#include "base/hash.h"
#include "module/api.h"
#include "server/server.h"
#include "unit.h"

#define AS_NAME(name, Result, parameters) "RedisModule_" #name,

/* The rest of what Valkey 9.1 resolves. */
#define VALKEY_NAMES                                                                               \
    "ValkeyModule_ACLCheckPermissions", "ValkeyModule_DefragValkeyModuleString",                   \
        "ValkeyModule_GetClusterNodeInfoForClient", "ValkeyModule_GetFunctionExecutionState",      \
        "ValkeyModule_HashHasStringRef", "ValkeyModule_HashSetStringRef",                          \
        "ValkeyModule_RegisterScriptingEngine", "ValkeyModule_RegisterUnsignedNumericConfig",      \
        "ValkeyModule_ScriptingEngineDebuggerFlushLogs",                                           \
        "ValkeyModule_ScriptingEngineDebuggerLog",                                                 \
        "ValkeyModule_ScriptingEngineDebuggerLogRespReply",                                        \
        "ValkeyModule_ScriptingEngineDebuggerLogRespReplyStr",                                     \
        "ValkeyModule_ScriptingEngineDebuggerProcessCommands",                                     \
        "ValkeyModule_UnregisterScriptingEngine"

static void each_function_is_either_built_or_lacking(UNUSED void **state) {
    static const char *const names[] = {REDISMODULE_FUNCTIONS(AS_NAME) VALKEY_FUNCTIONS(AS_NAME)
                                            VALKEY_NAMES};
    size_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ApiFunction *function;
        if (api_resolve(names[i], &function) == REDISMODULE_OK) continue;
        print_error("%s has no row\n", names[i]);
        faults++;
    }
    assert_int_equal(faults, 0);
}

int main(void) {
    hash_init();
    server_register();
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_function_is_either_built_or_lacking)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

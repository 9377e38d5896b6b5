/* The table of the functions that modules ask for. */
#include "base/hash.h"
#include "module/api.h"
#include "server/server.h"
#include "unit.h"

#define AS_NAME(name, Result, parameters) #name,

/* The rest of what Valkey 9.1 resolves. */
#define VALKEY_NAMES                                                                               \
    "ACLCheckPermissions", "DefragValkeyModuleString", "GetClusterNodeInfoForClient",              \
        "GetFunctionExecutionState", "HashHasStringRef", "HashSetStringRef",                       \
        "RegisterScriptingEngine", "RegisterUnsignedNumericConfig",                                \
        "ScriptingEngineDebuggerFlushLogs", "ScriptingEngineDebuggerLog",                          \
        "ScriptingEngineDebuggerLogRespReply", "ScriptingEngineDebuggerLogRespReplyStr",           \
        "ScriptingEngineDebuggerProcessCommands", "UnregisterScriptingEngine"

static void each_function_is_either_built_or_lacking(UNUSED void **state) {
    static const char *const names[] = {REDISMODULE_FUNCTIONS(AS_NAME) VALKEY_FUNCTIONS(AS_NAME)
                                            VALKEY_NAMES};
    size_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (api_count_rows(names[i]) == 1) continue;
        print_error("%s has %zu rows\n", names[i], api_count_rows(names[i]));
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

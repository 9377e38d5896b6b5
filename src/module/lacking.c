/* The table of the functions that Shrike lacks. */
#include "module/lacking.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/log.h"

/* X(name, result), by subject. A stand-in takes no notice of its arguments, and the caller clears
 * those away in every C ABI, so one shape serves for all. Each result is a word or nothing. */
#define FORK(X)                                                                                    \
    X(Fork, -1)                                                                                    \
    X(SendChildHeartbeat, 0)                                                                       \
    X(ExitFromChild, REDISMODULE_ERR)                                                              \
    X(KillForkChild, REDISMODULE_ERR)

#define DEFRAG(X)                                                                                  \
    X(DefragAlloc, 0)                                                                              \
    X(DefragAllocRaw, 0)                                                                           \
    X(DefragFreeRaw, 0)                                                                            \
    X(DefragRedisModuleString, 0)                                                                  \
    X(DefragValkeyModuleString, 0)                                                                 \
    X(DefragRedisModuleDict, 0)                                                                    \
    X(DefragShouldStop, true)                                                                      \
    X(DefragCursorGet, REDISMODULE_ERR)                                                            \
    X(DefragCursorSet, REDISMODULE_ERR)                                                            \
    X(GetDbIdFromDefragCtx, -1)                                                                    \
    X(GetKeyNameFromDefragCtx, 0)

#define METADATA(X)                                                                                \
    X(CreateKeyMetaClass, -1)                                                                      \
    X(ReleaseKeyMetaClass, REDISMODULE_ERR)                                                        \
    X(GetKeyMeta, REDISMODULE_ERR)                                                                 \
    X(SetKeyMeta, REDISMODULE_ERR)

#define FILES(X)                                                                                   \
    X(RdbStreamCreateFromFile, 0)                                                                  \
    X(RdbStreamFree, 0)                                                                            \
    X(RdbLoad, REDISMODULE_ERR)                                                                    \
    X(RdbSave, REDISMODULE_ERR)                                                                    \
    X(EmitAOF, 0)

#define REPLIES(X) X(ReplySetPushLength, 0)

#define BUS(X)                                                                                     \
    X(RegisterClusterMessageReceiver, 0)                                                           \
    X(SendClusterMessage, REDISMODULE_ERR)                                                         \
    X(SetClusterFlags, 0)                                                                          \
    X(GetInternalSecret, 0)                                                                        \
    X(ClusterDisableTrim, REDISMODULE_ERR)                                                         \
    X(ClusterEnableTrim, REDISMODULE_ERR)                                                          \
    X(ClusterPropagateForSlotMigration, REDISMODULE_ERR)

#define ENGINES(X)                                                                                 \
    X(RegisterScriptingEngine, REDISMODULE_ERR)                                                    \
    X(UnregisterScriptingEngine, REDISMODULE_ERR)                                                  \
    X(GetFunctionExecutionState, 0)                                                                \
    X(ScriptingEngineDebuggerLog, 0)                                                               \
    X(ScriptingEngineDebuggerLogRespReply, 0)                                                      \
    X(ScriptingEngineDebuggerLogRespReplyStr, 0)                                                   \
    X(ScriptingEngineDebuggerFlushLogs, 0)                                                         \
    X(ScriptingEngineDebuggerProcessCommands, 0)

#define VALKEY(X)                                                                                  \
    X(ACLCheckPermissions, REDISMODULE_ERR)                                                        \
    X(GetClusterNodeInfoForClient, REDISMODULE_ERR)                                                \
    X(HashHasStringRef, false)                                                                     \
    X(HashSetStringRef, REDISMODULE_ERR)                                                           \
    X(RegisterUnsignedNumericConfig, REDISMODULE_ERR)

#define SUBJECTS(X)                                                                                \
    X(FORK, "Child processes, since the server does not fork")                                     \
    X(DEFRAG, "Defragmentation of what modules allocate")                                          \
    X(METADATA, "Metadata on keys")                                                                \
    X(FILES, "Whole files, and logs that begin with commands")                                     \
    X(REPLIES, "Pushes")                                                                           \
    X(BUS, "Taking part in the cluster's protocol")                                                \
    X(ENGINES, "Valkey's scripting engines")                                                       \
    X(VALKEY, "Valkey's other additions")

typedef struct {
    const char *name;
    intptr_t (*stand_in)(void);
} Lack;

/* Once for each function, so that a module that keeps trying cannot fill the log. */
static intptr_t fail(const char *name, atomic_flag *is_reported, intptr_t result) {
    if (!atomic_flag_test_and_set(is_reported))
        log_warning("A module has called RedisModule_%s, which Shrike lacks", name);
    errno = ENOTSUP;
    return result;
}

#define AS_STAND_IN(name, result)                                                                  \
    static intptr_t stand_in_##name(void) {                                                        \
        static atomic_flag is_reported = ATOMIC_FLAG_INIT;                                         \
        return fail(#name, &is_reported, result);                                                  \
    }
#define AS_STAND_INS(LIST, title) LIST(AS_STAND_IN)
SUBJECTS(AS_STAND_INS)

#define AS_LACK(name, result) {#name, stand_in_##name},
#define AS_SUBJECT(LIST, title) {title, (const Lack[]){LIST(AS_LACK){0}}},
static const struct {
    const char *title;
    const Lack *lacks;
} subjects[] = {SUBJECTS(AS_SUBJECT)};

ApiFunction *lacking_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        for (const Lack *lack = subjects[i].lacks; lack->name; lack++)
            if (strcmp(lack->name, name) == 0) return (ApiFunction *)lack->stand_in;
    return NULL;
}

void lacking_write_manual(Buf *out) {
    buf_append(out, STR("\n| Subject | Functions |\n|---|---|\n"));
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        buf_printf(out, "| %s |", subjects[i].title);
        for (const Lack *lack = subjects[i].lacks; lack->name; lack++)
            buf_printf(out, " `%s`%s", lack->name, lack[1].name ? "," : " |\n");
    }
}

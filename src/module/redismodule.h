/* The interface between a server and its modules, at the level of Redis 8.8. A module that is built
 * with this header loads in Shrike and in Redis.
 *
 * A module is a shared library that exports
 *
 *     int RedisModule_OnLoad(RedisModuleCtx *ctx, RedisModuleString **argv, int argc);
 *
 * and links against nothing of the server's. Each RedisModule_Name is a pointer, which
 * RedisModule_Init fills in by asking the server for that name.
 *
 * Constants and structures come first, by subject, and then the list of all functions. */
#ifndef REDISMODULE_H
#define REDISMODULE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

// NOLINTBEGIN: the names and the layouts are the ABI's

/* ---- Basics ---- */

typedef long long mstime_t;
typedef long long ustime_t;

typedef struct RedisModuleBlockedClient RedisModuleBlockedClient;
typedef struct RedisModuleCallReply RedisModuleCallReply;
typedef struct RedisModuleClusterInfo RedisModuleClusterInfo;
typedef struct RedisModuleCommand RedisModuleCommand;
typedef struct RedisModuleCommandFilter RedisModuleCommandFilter;
typedef struct RedisModuleCommandFilterCtx RedisModuleCommandFilterCtx;
typedef struct RedisModuleConfigIterator RedisModuleConfigIterator;
typedef struct RedisModuleCtx RedisModuleCtx;
typedef struct RedisModuleDefragCtx RedisModuleDefragCtx;
typedef struct RedisModuleDict RedisModuleDict;
typedef struct RedisModuleDictIter RedisModuleDictIter;
typedef struct RedisModuleDigest RedisModuleDigest;
typedef struct RedisModuleIO RedisModuleIO;
typedef struct RedisModuleInfoCtx RedisModuleInfoCtx;
typedef struct RedisModuleKey RedisModuleKey;
typedef struct RedisModuleKeyOptCtx RedisModuleKeyOptCtx;
typedef struct RedisModuleRdbStream RedisModuleRdbStream;
typedef struct RedisModuleScanCursor RedisModuleScanCursor;
typedef struct RedisModuleServerInfoData RedisModuleServerInfoData;
typedef struct RedisModuleString RedisModuleString;
typedef struct RedisModuleType RedisModuleType;
typedef struct RedisModuleUser RedisModuleUser;

#define REDISMODULE_APIVER_1 1
#define REDISMODULE_OK 0
#define REDISMODULE_ERR 1

#define REDISMODULE_LOGLEVEL_DEBUG "debug"
#define REDISMODULE_LOGLEVEL_VERBOSE "verbose"
#define REDISMODULE_LOGLEVEL_NOTICE "notice"
#define REDISMODULE_LOGLEVEL_WARNING "warning"

/* For SetModuleOptions. */
#define REDISMODULE_OPTIONS_HANDLE_IO_ERRORS (1 << 0)
#define REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED (1 << 1)
#define REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD (1 << 2)
#define REDISMODULE_OPTIONS_ALLOW_NESTED_KEYSPACE_NOTIFICATIONS (1 << 3)
#define _REDISMODULE_OPTIONS_FLAGS_NEXT (1 << 4)

/* From GetContextFlags. */
#define REDISMODULE_CTX_FLAGS_LUA (1 << 0)
#define REDISMODULE_CTX_FLAGS_MULTI (1 << 1)
#define REDISMODULE_CTX_FLAGS_MASTER (1 << 2)
#define REDISMODULE_CTX_FLAGS_SLAVE (1 << 3)
#define REDISMODULE_CTX_FLAGS_READONLY (1 << 4)
#define REDISMODULE_CTX_FLAGS_CLUSTER (1 << 5)
#define REDISMODULE_CTX_FLAGS_AOF (1 << 6)
#define REDISMODULE_CTX_FLAGS_RDB (1 << 7)
#define REDISMODULE_CTX_FLAGS_MAXMEMORY (1 << 8)
#define REDISMODULE_CTX_FLAGS_EVICT (1 << 9)
#define REDISMODULE_CTX_FLAGS_OOM (1 << 10)
#define REDISMODULE_CTX_FLAGS_OOM_WARNING (1 << 11)
#define REDISMODULE_CTX_FLAGS_REPLICATED (1 << 12)
#define REDISMODULE_CTX_FLAGS_LOADING (1 << 13)
#define REDISMODULE_CTX_FLAGS_REPLICA_IS_STALE (1 << 14)
#define REDISMODULE_CTX_FLAGS_REPLICA_IS_CONNECTING (1 << 15)
#define REDISMODULE_CTX_FLAGS_REPLICA_IS_TRANSFERRING (1 << 16)
#define REDISMODULE_CTX_FLAGS_REPLICA_IS_ONLINE (1 << 17)
#define REDISMODULE_CTX_FLAGS_ACTIVE_CHILD (1 << 18)
#define REDISMODULE_CTX_FLAGS_MULTI_DIRTY (1 << 19)
#define REDISMODULE_CTX_FLAGS_IS_CHILD (1 << 20)
#define REDISMODULE_CTX_FLAGS_DENY_BLOCKING (1 << 21)
#define REDISMODULE_CTX_FLAGS_RESP3 (1 << 22)
#define REDISMODULE_CTX_FLAGS_ASYNC_LOADING (1 << 23)
#define REDISMODULE_CTX_FLAGS_SERVER_STARTUP (1 << 24)
#define REDISMODULE_CTX_FLAGS_DEBUG_ENABLED (1 << 25)
#define REDISMODULE_CTX_FLAGS_TRIM_IN_PROGRESS (1 << 26)
#define _REDISMODULE_CTX_FLAGS_NEXT (1 << 27)

/* ---- Commands ---- */

typedef int (*RedisModuleCmdFunc)(RedisModuleCtx *, RedisModuleString **argv, int argc);
typedef void (*RedisModuleCommandFilterFunc)(RedisModuleCommandFilterCtx *);

#define REDISMODULE_CMDFILTER_NOSELF (1 << 0)

/* What a command does with a key, and with a channel. */
#define REDISMODULE_CMD_KEY_RO (1ULL << 0)
#define REDISMODULE_CMD_KEY_RW (1ULL << 1)
#define REDISMODULE_CMD_KEY_OW (1ULL << 2)
#define REDISMODULE_CMD_KEY_RM (1ULL << 3)
#define REDISMODULE_CMD_KEY_ACCESS (1ULL << 4)
#define REDISMODULE_CMD_KEY_UPDATE (1ULL << 5)
#define REDISMODULE_CMD_KEY_INSERT (1ULL << 6)
#define REDISMODULE_CMD_KEY_DELETE (1ULL << 7)
#define REDISMODULE_CMD_KEY_NOT_KEY (1ULL << 8)
#define REDISMODULE_CMD_KEY_INCOMPLETE (1ULL << 9)
#define REDISMODULE_CMD_KEY_VARIABLE_FLAGS (1ULL << 10)
#define REDISMODULE_CMD_CHANNEL_PATTERN (1ULL << 0)
#define REDISMODULE_CMD_CHANNEL_PUBLISH (1ULL << 1)
#define REDISMODULE_CMD_CHANNEL_SUBSCRIBE (1ULL << 2)
#define REDISMODULE_CMD_CHANNEL_UNSUBSCRIBE (1ULL << 3)

typedef enum {
    REDISMODULE_KSPEC_BS_INVALID,
    REDISMODULE_KSPEC_BS_UNKNOWN,
    REDISMODULE_KSPEC_BS_INDEX,
    REDISMODULE_KSPEC_BS_KEYWORD,
} RedisModuleKeySpecBeginSearchType;

typedef enum {
    REDISMODULE_KSPEC_FK_OMITTED,
    REDISMODULE_KSPEC_FK_UNKNOWN,
    REDISMODULE_KSPEC_FK_RANGE,
    REDISMODULE_KSPEC_FK_KEYNUM,
} RedisModuleKeySpecFindKeysType;

/* `bs` finds an argument to start from, and the positions in `fk` count from there. A negative
 * `startfrom` or `lastkey` counts from the end. With a `limit` of n, keys take up one nth of the
 * arguments that are left. */
typedef struct {
    const char *notes;
    uint64_t flags;
    RedisModuleKeySpecBeginSearchType begin_search_type;
    union {
        struct {
            int pos;
        } index;
        struct {
            const char *keyword;
            int startfrom;
        } keyword;
    } bs;
    RedisModuleKeySpecFindKeysType find_keys_type;
    union {
        struct {
            int lastkey, keystep, limit;
        } range;
        struct {
            int keynumidx, firstkey, keystep;
        } keynum;
    } fk;
} RedisModuleCommandKeySpec;

typedef enum {
    REDISMODULE_ARG_TYPE_STRING,
    REDISMODULE_ARG_TYPE_INTEGER,
    REDISMODULE_ARG_TYPE_DOUBLE,
    REDISMODULE_ARG_TYPE_KEY,
    REDISMODULE_ARG_TYPE_PATTERN,
    REDISMODULE_ARG_TYPE_UNIX_TIME,
    REDISMODULE_ARG_TYPE_PURE_TOKEN,
    REDISMODULE_ARG_TYPE_ONEOF,
    REDISMODULE_ARG_TYPE_BLOCK,
} RedisModuleCommandArgType;

#define REDISMODULE_CMD_ARG_NONE 0
#define REDISMODULE_CMD_ARG_OPTIONAL (1 << 0)
#define REDISMODULE_CMD_ARG_MULTIPLE (1 << 1)
#define REDISMODULE_CMD_ARG_MULTIPLE_TOKEN (1 << 2)
#define _REDISMODULE_CMD_ARG_NEXT (1 << 3)

typedef struct RedisModuleCommandArg {
    const char *name;
    RedisModuleCommandArgType type;
    int key_spec_index;
    const char *token, *summary, *since;
    int flags;
    const char *deprecated_since;
    struct RedisModuleCommandArg *subargs;
    const char *display_text;
} RedisModuleCommandArg;

typedef struct {
    const char *since, *changes;
} RedisModuleCommandHistoryEntry;

/* Tells the server how far apart the items of the module's arrays lie. */
typedef struct {
    int version;
    size_t sizeof_historyentry, sizeof_keyspec, sizeof_arg;
} RedisModuleCommandInfoVersion;

static const RedisModuleCommandInfoVersion RedisModule_CurrentCommandInfoVersion = {
    1, sizeof(RedisModuleCommandHistoryEntry), sizeof(RedisModuleCommandKeySpec),
    sizeof(RedisModuleCommandArg)};
#define REDISMODULE_COMMAND_INFO_VERSION (&RedisModule_CurrentCommandInfoVersion)

/* Each array ends with a zeroed item. */
typedef struct {
    const RedisModuleCommandInfoVersion *version;
    const char *summary, *complexity, *since;
    RedisModuleCommandHistoryEntry *history;
    const char *tips;
    int arity;
    RedisModuleCommandKeySpec *key_specs;
    RedisModuleCommandArg *args;
} RedisModuleCommandInfo;

/* ---- Replies ---- */

#define REDISMODULE_ERRORMSG_WRONGTYPE                                                             \
    "WRONGTYPE Operation against a key holding the wrong kind of value"
#define REDISMODULE_POSTPONED_LEN (-1)
#define REDISMODULE_POSTPONED_ARRAY_LEN REDISMODULE_POSTPONED_LEN

#define REDISMODULE_REPLY_UNKNOWN (-1)
#define REDISMODULE_REPLY_STRING 0
#define REDISMODULE_REPLY_ERROR 1
#define REDISMODULE_REPLY_INTEGER 2
#define REDISMODULE_REPLY_ARRAY 3
#define REDISMODULE_REPLY_NULL 4
#define REDISMODULE_REPLY_MAP 5
#define REDISMODULE_REPLY_SET 6
#define REDISMODULE_REPLY_BOOL 7
#define REDISMODULE_REPLY_DOUBLE 8
#define REDISMODULE_REPLY_BIG_NUMBER 9
#define REDISMODULE_REPLY_VERBATIM_STRING 10
#define REDISMODULE_REPLY_ATTRIBUTE 11
#define REDISMODULE_REPLY_PROMISE 12

/* ---- Keys ---- */

/* For OpenKey. */
#define REDISMODULE_READ (1 << 0)
#define REDISMODULE_WRITE (1 << 1)
#define REDISMODULE_OPEN_KEY_NOTOUCH (1 << 16)
#define REDISMODULE_OPEN_KEY_NONOTIFY (1 << 17)
#define REDISMODULE_OPEN_KEY_NOSTATS (1 << 18)
#define REDISMODULE_OPEN_KEY_NOEXPIRE (1 << 19)
#define REDISMODULE_OPEN_KEY_NOEFFECTS (1 << 20)
#define REDISMODULE_OPEN_KEY_ACCESS_EXPIRED (1 << 21)
#define REDISMODULE_OPEN_KEY_ACCESS_TRIMMED (1 << 22)
#define _REDISMODULE_OPEN_KEY_ALL (REDISMODULE_READ | REDISMODULE_WRITE | 0x7f << 16)

#define REDISMODULE_KEYTYPE_EMPTY 0
#define REDISMODULE_KEYTYPE_STRING 1
#define REDISMODULE_KEYTYPE_LIST 2
#define REDISMODULE_KEYTYPE_HASH 3
#define REDISMODULE_KEYTYPE_SET 4
#define REDISMODULE_KEYTYPE_ZSET 5
#define REDISMODULE_KEYTYPE_MODULE 6
#define REDISMODULE_KEYTYPE_STREAM 7
#define REDISMODULE_KEYTYPE_ARRAY 8

#define REDISMODULE_NO_EXPIRE (-1)

#define REDISMODULE_LIST_HEAD 0
#define REDISMODULE_LIST_TAIL 1

#define REDISMODULE_HASH_NONE 0
#define REDISMODULE_HASH_NX (1 << 0)
#define REDISMODULE_HASH_XX (1 << 1)
#define REDISMODULE_HASH_CFIELDS (1 << 2)
#define REDISMODULE_HASH_EXISTS (1 << 3)
#define REDISMODULE_HASH_COUNT_ALL (1 << 4)
#define REDISMODULE_HASH_EXPIRE_TIME (1 << 5)
#define REDISMODULE_HASH_DELETE ((RedisModuleString *)1) /* in place of a value */

#define REDISMODULE_ZADD_XX (1 << 0)
#define REDISMODULE_ZADD_NX (1 << 1)
#define REDISMODULE_ZADD_ADDED (1 << 2)
#define REDISMODULE_ZADD_UPDATED (1 << 3)
#define REDISMODULE_ZADD_NOP (1 << 4)
#define REDISMODULE_ZADD_GT (1 << 5)
#define REDISMODULE_ZADD_LT (1 << 6)
#define REDISMODULE_POSITIVE_INFINITE (1.0 / 0.0)
#define REDISMODULE_NEGATIVE_INFINITE (-1.0 / 0.0)

typedef struct RedisModuleStreamID {
    uint64_t ms, seq;
} RedisModuleStreamID;

#define REDISMODULE_STREAM_ADD_AUTOID (1 << 0)
#define REDISMODULE_STREAM_ITERATOR_EXCLUSIVE (1 << 0)
#define REDISMODULE_STREAM_ITERATOR_REVERSE (1 << 1)
#define REDISMODULE_STREAM_TRIM_APPROX (1 << 0)

typedef void (*RedisModuleScanCB)(RedisModuleCtx *, RedisModuleString *name, RedisModuleKey *,
                                  void *data);
typedef void (*RedisModuleScanKeyCB)(RedisModuleKey *, RedisModuleString *field,
                                     RedisModuleString *value, void *data);

/* ---- Custom types ---- */

typedef void *(*RedisModuleTypeLoadFunc)(RedisModuleIO *, int encver);
typedef void (*RedisModuleTypeSaveFunc)(RedisModuleIO *, void *value);
typedef int (*RedisModuleTypeAuxLoadFunc)(RedisModuleIO *, int encver, int when);
typedef void (*RedisModuleTypeAuxSaveFunc)(RedisModuleIO *, int when);
typedef void (*RedisModuleTypeRewriteFunc)(RedisModuleIO *, RedisModuleString *key, void *value);
typedef void (*RedisModuleTypeDigestFunc)(RedisModuleDigest *, void *value);
typedef void (*RedisModuleTypeFreeFunc)(void *value);
typedef size_t (*RedisModuleTypeMemUsageFunc)(const void *value);
typedef size_t (*RedisModuleTypeMemUsageFunc2)(RedisModuleKeyOptCtx *, const void *value,
                                               size_t samples);
typedef size_t (*RedisModuleTypeFreeEffortFunc)(RedisModuleString *key, const void *value);
typedef size_t (*RedisModuleTypeFreeEffortFunc2)(RedisModuleKeyOptCtx *, const void *value);
typedef void (*RedisModuleTypeUnlinkFunc)(RedisModuleString *key, const void *value);
typedef void (*RedisModuleTypeUnlinkFunc2)(RedisModuleKeyOptCtx *, const void *value);
typedef void *(*RedisModuleTypeCopyFunc)(RedisModuleString *from, RedisModuleString *to,
                                         const void *value);
typedef void *(*RedisModuleTypeCopyFunc2)(RedisModuleKeyOptCtx *, const void *value);
typedef int (*RedisModuleTypeDefragFunc)(RedisModuleDefragCtx *, RedisModuleString *key,
                                         void **value);

#define REDISMODULE_AUX_BEFORE_RDB (1 << 0)
#define REDISMODULE_AUX_AFTER_RDB (1 << 1)

/* A module that gives an older version has only the members up to that version's. */
#define REDISMODULE_TYPE_METHOD_VERSION 5
typedef struct RedisModuleTypeMethods {
    uint64_t version;
    RedisModuleTypeLoadFunc rdb_load;
    RedisModuleTypeSaveFunc rdb_save;
    RedisModuleTypeRewriteFunc aof_rewrite;
    RedisModuleTypeMemUsageFunc mem_usage;
    RedisModuleTypeDigestFunc digest;
    RedisModuleTypeFreeFunc free;
    /* Version 2 */
    RedisModuleTypeAuxLoadFunc aux_load;
    RedisModuleTypeAuxSaveFunc aux_save;
    int aux_save_triggers;
    /* Version 3 */
    RedisModuleTypeFreeEffortFunc free_effort;
    RedisModuleTypeUnlinkFunc unlink;
    RedisModuleTypeCopyFunc copy;
    RedisModuleTypeDefragFunc defrag;
    /* Version 4 */
    RedisModuleTypeMemUsageFunc2 mem_usage2;
    RedisModuleTypeFreeEffortFunc2 free_effort2;
    RedisModuleTypeUnlinkFunc2 unlink2;
    RedisModuleTypeCopyFunc2 copy2;
    /* Version 5 */
    RedisModuleTypeAuxSaveFunc aux_save2;
} RedisModuleTypeMethods;

typedef void (*RedisModuleDefragFunc)(RedisModuleDefragCtx *);
typedef int (*RedisModuleDefragFunc2)(RedisModuleDefragCtx *);
typedef int (*RedisModuleDefragDictValueCallback)(RedisModuleDefragCtx *, void *value,
                                                  unsigned char *key, size_t key_len, void **moved);

/* ---- Metadata on keys ---- */

typedef int RedisModuleKeyMetaClassId;

typedef int (*RedisModuleKeyMetaCopyFunc)(RedisModuleKeyOptCtx *, uint64_t *meta);
typedef int (*RedisModuleKeyMetaRenameFunc)(RedisModuleKeyOptCtx *, uint64_t *meta);
typedef int (*RedisModuleKeyMetaMoveFunc)(RedisModuleKeyOptCtx *, uint64_t *meta);
typedef void (*RedisModuleKeyMetaUnlinkFunc)(RedisModuleKeyOptCtx *, uint64_t *meta);
typedef void (*RedisModuleKeyMetaFreeFunc)(const char *key, uint64_t meta);
typedef int (*RedisModuleKeyMetaLoadFunc)(RedisModuleIO *, uint64_t *meta, int encver);
typedef void (*RedisModuleKeyMetaSaveFunc)(RedisModuleIO *, void *reserved, uint64_t *meta);
typedef void (*RedisModuleKeyMetaAOFRewriteFunc)(RedisModuleIO *, void *reserved, uint64_t meta);
typedef int (*RedisModuleKeyMetaDefragFunc)(RedisModuleDefragCtx *, RedisModuleString *key,
                                            uint64_t meta);
typedef size_t (*RedisModuleKeyMetaMemUsageFunc)(RedisModuleKeyOptCtx *, size_t samples,
                                                 uint64_t meta);
typedef size_t (*RedisModuleKeyMetaFreeEffortFunc)(RedisModuleKeyOptCtx *, uint64_t meta);

#define REDISMODULE_META_ALLOW_IGNORE 0 /* the number of a bit of `flags` */

#define REDISMODULE_KEY_META_VERSION 1
typedef struct RedisModuleKeyMetaClassConfig {
    uint64_t version, flags, reset_value;
    RedisModuleKeyMetaCopyFunc copy;
    RedisModuleKeyMetaRenameFunc rename;
    RedisModuleKeyMetaMoveFunc move;
    RedisModuleKeyMetaUnlinkFunc unlink;
    RedisModuleKeyMetaFreeFunc free;
    RedisModuleKeyMetaLoadFunc rdb_load;
    RedisModuleKeyMetaSaveFunc rdb_save;
    RedisModuleKeyMetaAOFRewriteFunc aof_rewrite;
    RedisModuleKeyMetaDefragFunc defrag;
    RedisModuleKeyMetaMemUsageFunc mem_usage;
    RedisModuleKeyMetaFreeEffortFunc free_effort;
} RedisModuleKeyMetaClassConfig;

/* ---- Settings and INFO ---- */

#define REDISMODULE_CONFIG_DEFAULT 0
#define REDISMODULE_CONFIG_IMMUTABLE (1ULL << 0)
#define REDISMODULE_CONFIG_SENSITIVE (1ULL << 1)
#define REDISMODULE_CONFIG_HIDDEN (1ULL << 4)
#define REDISMODULE_CONFIG_PROTECTED (1ULL << 5)
#define REDISMODULE_CONFIG_DENY_LOADING (1ULL << 6)
#define REDISMODULE_CONFIG_MEMORY (1ULL << 7)
#define REDISMODULE_CONFIG_BITFLAGS (1ULL << 8)
#define REDISMODULE_CONFIG_UNPREFIXED (1ULL << 9)

typedef enum {
    REDISMODULE_CONFIG_TYPE_STRING,
    REDISMODULE_CONFIG_TYPE_ENUM,
    REDISMODULE_CONFIG_TYPE_NUMERIC,
    REDISMODULE_CONFIG_TYPE_BOOL,
} RedisModuleConfigType;

typedef int (*RedisModuleConfigGetBoolFunc)(const char *name, void *data);
typedef int (*RedisModuleConfigGetEnumFunc)(const char *name, void *data);
typedef long long (*RedisModuleConfigGetNumericFunc)(const char *name, void *data);
typedef RedisModuleString *(*RedisModuleConfigGetStringFunc)(const char *name, void *data);
typedef int (*RedisModuleConfigSetBoolFunc)(const char *name, int value, void *data,
                                            RedisModuleString **error);
typedef int (*RedisModuleConfigSetEnumFunc)(const char *name, int value, void *data,
                                            RedisModuleString **error);
typedef int (*RedisModuleConfigSetNumericFunc)(const char *name, long long value, void *data,
                                               RedisModuleString **error);
typedef int (*RedisModuleConfigSetStringFunc)(const char *name, RedisModuleString *value,
                                              void *data, RedisModuleString **error);
typedef int (*RedisModuleConfigApplyFunc)(RedisModuleCtx *, void *data, RedisModuleString **error);
typedef void (*RedisModuleInfoFunc)(RedisModuleInfoCtx *, int for_crash_report);

/* ---- Waiting: blocked clients, timers, descriptors and children ---- */

#define REDISMODULE_BLOCK_UNBLOCK_DEFAULT 0
#define REDISMODULE_BLOCK_UNBLOCK_DELETED (1 << 0)
#define REDISMODULE_YIELD_FLAG_NONE (1 << 0)
#define REDISMODULE_YIELD_FLAG_CLIENTS (1 << 1)
#define REDISMODULE_EVENTLOOP_READABLE 1
#define REDISMODULE_EVENTLOOP_WRITABLE 2

typedef uint64_t RedisModuleTimerID;

typedef void (*RedisModuleDisconnectFunc)(RedisModuleCtx *, RedisModuleBlockedClient *);
typedef void (*RedisModuleOnUnblocked)(RedisModuleCtx *, RedisModuleCallReply *, void *data);
typedef void (*RedisModuleTimerProc)(RedisModuleCtx *, void *data);
typedef void (*RedisModuleEventLoopFunc)(int fd, void *data, int mask);
typedef void (*RedisModuleEventLoopOneShotFunc)(void *data);
typedef void (*RedisModuleForkDoneHandler)(int exit_code, int by_signal, void *data);

/* ---- Clients and users ---- */

#define REDISMODULE_CLIENTINFO_FLAG_SSL (1 << 0)
#define REDISMODULE_CLIENTINFO_FLAG_PUBSUB (1 << 1)
#define REDISMODULE_CLIENTINFO_FLAG_BLOCKED (1 << 2)
#define REDISMODULE_CLIENTINFO_FLAG_TRACKING (1 << 3)
#define REDISMODULE_CLIENTINFO_FLAG_UNIXSOCKET (1 << 4)
#define REDISMODULE_CLIENTINFO_FLAG_MULTI (1 << 5)

/* Takes what GetClientId gives. */
#define RedisModule_IsAOFClient(client_id) ((client_id) == UINT64_MAX)

#define REDISMODULE_CLIENTINFO_INITIALIZER_V1                                                      \
    { .version = 1 }
#define REDISMODULE_CLIENTINFO_VERSION 1
typedef struct RedisModuleClientInfo {
    uint64_t version;
    uint64_t flags, id;
    char addr[46];
    uint16_t port, db;
} RedisModuleClientInfoV1, RedisModuleClientInfo;

#define REDISMODULE_AUTH_HANDLED 0
#define REDISMODULE_AUTH_NOT_HANDLED 1

typedef enum {
    REDISMODULE_ACL_LOG_AUTH,
    REDISMODULE_ACL_LOG_CMD,
    REDISMODULE_ACL_LOG_KEY,
    REDISMODULE_ACL_LOG_CHANNEL,
} RedisModuleACLLogEntryReason;

typedef int (*RedisModuleAuthCallback)(RedisModuleCtx *, RedisModuleString *user,
                                       RedisModuleString *password, RedisModuleString **error);
typedef void (*RedisModuleUserChangedFunc)(uint64_t client_id, void *data);

/* ---- The cluster ---- */

#define REDISMODULE_NODE_ID_LEN 40
#define REDISMODULE_NODE_MYSELF (1 << 0)
#define REDISMODULE_NODE_MASTER (1 << 1)
#define REDISMODULE_NODE_SLAVE (1 << 2)
#define REDISMODULE_NODE_PFAIL (1 << 3)
#define REDISMODULE_NODE_FAIL (1 << 4)
#define REDISMODULE_NODE_NOFAILOVER (1 << 5)

#define REDISMODULE_CLUSTER_FLAG_NONE 0
#define REDISMODULE_CLUSTER_FLAG_NO_FAILOVER (1 << 1)
#define REDISMODULE_CLUSTER_FLAG_NO_REDIRECTION (1 << 2)

typedef struct RedisModuleSlotRange {
    uint16_t start, end;
} RedisModuleSlotRange;

typedef struct RedisModuleSlotRangeArray {
    int32_t num_ranges;
    RedisModuleSlotRange ranges[];
} RedisModuleSlotRangeArray;

typedef void (*RedisModuleClusterMessageReceiver)(RedisModuleCtx *, const char *sender_id,
                                                  uint8_t type, const unsigned char *payload,
                                                  uint32_t len);

/* ---- Keyspace events ---- */

#define REDISMODULE_NOTIFY_KEYSPACE (1 << 0)
#define REDISMODULE_NOTIFY_KEYEVENT (1 << 1)
#define REDISMODULE_NOTIFY_GENERIC (1 << 2)
#define REDISMODULE_NOTIFY_STRING (1 << 3)
#define REDISMODULE_NOTIFY_LIST (1 << 4)
#define REDISMODULE_NOTIFY_SET (1 << 5)
#define REDISMODULE_NOTIFY_HASH (1 << 6)
#define REDISMODULE_NOTIFY_ZSET (1 << 7)
#define REDISMODULE_NOTIFY_EXPIRED (1 << 8)
#define REDISMODULE_NOTIFY_EVICTED (1 << 9)
#define REDISMODULE_NOTIFY_STREAM (1 << 10)
#define REDISMODULE_NOTIFY_KEY_MISS (1 << 11)
#define REDISMODULE_NOTIFY_LOADED (1 << 12)
#define REDISMODULE_NOTIFY_MODULE (1 << 13)
#define REDISMODULE_NOTIFY_NEW (1 << 14)
#define REDISMODULE_NOTIFY_OVERWRITTEN (1 << 15)
#define REDISMODULE_NOTIFY_TYPE_CHANGED (1 << 16)
#define REDISMODULE_NOTIFY_KEY_TRIMMED (1 << 17)
#define REDISMODULE_NOTIFY_SUBKEYSPACE (1 << 19)
#define REDISMODULE_NOTIFY_SUBKEYEVENT (1 << 20)
#define REDISMODULE_NOTIFY_SUBKEYSPACEITEM (1 << 21)
#define REDISMODULE_NOTIFY_SUBKEYSPACEEVENT (1 << 22)
#define REDISMODULE_NOTIFY_ARRAY (1 << 23)
#define _REDISMODULE_NOTIFY_NEXT (1 << 24)
#define REDISMODULE_NOTIFY_ALL                                                                     \
    (REDISMODULE_NOTIFY_GENERIC | REDISMODULE_NOTIFY_STRING | REDISMODULE_NOTIFY_LIST |            \
     REDISMODULE_NOTIFY_SET | REDISMODULE_NOTIFY_HASH | REDISMODULE_NOTIFY_ZSET |                  \
     REDISMODULE_NOTIFY_EXPIRED | REDISMODULE_NOTIFY_EVICTED | REDISMODULE_NOTIFY_STREAM |         \
     REDISMODULE_NOTIFY_MODULE | REDISMODULE_NOTIFY_ARRAY)

#define REDISMODULE_NOTIFY_FLAG_NONE 0
#define REDISMODULE_NOTIFY_FLAG_SUBKEYS_REQUIRED (1 << 0)

typedef int (*RedisModuleNotificationFunc)(RedisModuleCtx *, int type, const char *event,
                                           RedisModuleString *key);
typedef void (*RedisModuleNotificationWithSubkeysFunc)(RedisModuleCtx *, int type,
                                                       const char *event, RedisModuleString *key,
                                                       RedisModuleString **subkeys, int count);
typedef void (*RedisModulePostNotificationJobFunc)(RedisModuleCtx *, void *data);

/* ---- Server events ---- */

typedef struct RedisModuleEvent {
    uint64_t id;
    uint64_t dataver; /* the version of the structure that comes with it */
} RedisModuleEvent;

typedef void (*RedisModuleEventCallback)(RedisModuleCtx *, RedisModuleEvent, uint64_t subevent,
                                         void *data);

#define REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED 0
#define REDISMODULE_EVENT_PERSISTENCE 1
#define REDISMODULE_EVENT_FLUSHDB 2
#define REDISMODULE_EVENT_LOADING 3
#define REDISMODULE_EVENT_CLIENT_CHANGE 4
#define REDISMODULE_EVENT_SHUTDOWN 5
#define REDISMODULE_EVENT_REPLICA_CHANGE 6
#define REDISMODULE_EVENT_MASTER_LINK_CHANGE 7
#define REDISMODULE_EVENT_CRON_LOOP 8
#define REDISMODULE_EVENT_MODULE_CHANGE 9
#define REDISMODULE_EVENT_LOADING_PROGRESS 10
#define REDISMODULE_EVENT_SWAPDB 11
#define REDISMODULE_EVENT_REPL_BACKUP 12
#define REDISMODULE_EVENT_FORK_CHILD 13
#define REDISMODULE_EVENT_REPL_ASYNC_LOAD 14
#define REDISMODULE_EVENT_EVENTLOOP 15
#define REDISMODULE_EVENT_CONFIG 16
#define REDISMODULE_EVENT_KEY 17
#define REDISMODULE_EVENT_CLUSTER_SLOT_MIGRATION 18
#define REDISMODULE_EVENT_CLUSTER_SLOT_MIGRATION_TRIM 19
#define _REDISMODULE_EVENT_NEXT 20

#define REDISMODULE_EVENT_(name, id)                                                               \
    static const RedisModuleEvent RedisModuleEvent_##name = {REDISMODULE_EVENT_##id, 1}
REDISMODULE_EVENT_(ReplicationRoleChanged, REPLICATION_ROLE_CHANGED);
REDISMODULE_EVENT_(Persistence, PERSISTENCE);
REDISMODULE_EVENT_(FlushDB, FLUSHDB);
REDISMODULE_EVENT_(Loading, LOADING);
REDISMODULE_EVENT_(ClientChange, CLIENT_CHANGE);
REDISMODULE_EVENT_(Shutdown, SHUTDOWN);
REDISMODULE_EVENT_(ReplicaChange, REPLICA_CHANGE);
REDISMODULE_EVENT_(MasterLinkChange, MASTER_LINK_CHANGE);
REDISMODULE_EVENT_(CronLoop, CRON_LOOP);
REDISMODULE_EVENT_(ModuleChange, MODULE_CHANGE);
REDISMODULE_EVENT_(LoadingProgress, LOADING_PROGRESS);
REDISMODULE_EVENT_(SwapDB, SWAPDB);
REDISMODULE_EVENT_(ReplBackup, REPL_BACKUP);
REDISMODULE_EVENT_(ForkChild, FORK_CHILD);
REDISMODULE_EVENT_(ReplAsyncLoad, REPL_ASYNC_LOAD);
REDISMODULE_EVENT_(EventLoop, EVENTLOOP);
REDISMODULE_EVENT_(Config, CONFIG);
REDISMODULE_EVENT_(Key, KEY);
REDISMODULE_EVENT_(ClusterSlotMigration, CLUSTER_SLOT_MIGRATION);
REDISMODULE_EVENT_(ClusterSlotMigrationTrim, CLUSTER_SLOT_MIGRATION_TRIM);
#undef REDISMODULE_EVENT_

/* Each event's subevents, and the structure that its `data` points to. */

#define REDISMODULE_EVENT_REPLROLECHANGED_NOW_MASTER 0
#define REDISMODULE_EVENT_REPLROLECHANGED_NOW_REPLICA 1
#define _REDISMODULE_EVENT_REPLROLECHANGED_NEXT 2
#define REDISMODULE_REPLICATIONINFO_VERSION 1
typedef struct RedisModuleReplicationInfo {
    uint64_t version;
    int master;
    char *masterhost;
    int masterport;
    char *replid1, *replid2;
    uint64_t repl1_offset, repl2_offset;
} RedisModuleReplicationInfoV1, RedisModuleReplicationInfo;

#define REDISMODULE_SUBEVENT_PERSISTENCE_RDB_START 0
#define REDISMODULE_SUBEVENT_PERSISTENCE_AOF_START 1
#define REDISMODULE_SUBEVENT_PERSISTENCE_SYNC_RDB_START 2
#define REDISMODULE_SUBEVENT_PERSISTENCE_ENDED 3
#define REDISMODULE_SUBEVENT_PERSISTENCE_FAILED 4
#define REDISMODULE_SUBEVENT_PERSISTENCE_SYNC_AOF_START 5
#define _REDISMODULE_SUBEVENT_PERSISTENCE_NEXT 6

#define REDISMODULE_SUBEVENT_FLUSHDB_START 0
#define REDISMODULE_SUBEVENT_FLUSHDB_END 1
#define _REDISMODULE_SUBEVENT_FLUSHDB_NEXT 2
#define REDISMODULE_FLUSHINFO_VERSION 1
typedef struct RedisModuleFlushInfo {
    uint64_t version;
    int32_t sync, dbnum;
} RedisModuleFlushInfoV1, RedisModuleFlushInfo;

#define REDISMODULE_SUBEVENT_LOADING_RDB_START 0
#define REDISMODULE_SUBEVENT_LOADING_AOF_START 1
#define REDISMODULE_SUBEVENT_LOADING_REPL_START 2
#define REDISMODULE_SUBEVENT_LOADING_ENDED 3
#define REDISMODULE_SUBEVENT_LOADING_FAILED 4
#define _REDISMODULE_SUBEVENT_LOADING_NEXT 5

#define REDISMODULE_SUBEVENT_CLIENT_CHANGE_CONNECTED 0
#define REDISMODULE_SUBEVENT_CLIENT_CHANGE_DISCONNECTED 1
#define _REDISMODULE_SUBEVENT_CLIENT_CHANGE_NEXT 2

#define _REDISMODULE_SUBEVENT_SHUTDOWN_NEXT 0

#define REDISMODULE_SUBEVENT_REPLICA_CHANGE_ONLINE 0
#define REDISMODULE_SUBEVENT_REPLICA_CHANGE_OFFLINE 1
#define _REDISMODULE_SUBEVENT_REPLICA_CHANGE_NEXT 2

#define REDISMODULE_SUBEVENT_MASTER_LINK_UP 0
#define REDISMODULE_SUBEVENT_MASTER_LINK_DOWN 1
#define _REDISMODULE_SUBEVENT_MASTER_NEXT 2

#define _REDISMODULE_SUBEVENT_CRON_LOOP_NEXT 0
#define REDISMODULE_CRON_LOOP_VERSION 1
typedef struct RedisModuleCronLoopInfo {
    uint64_t version;
    int32_t hz;
} RedisModuleCronLoopV1, RedisModuleCronLoop;

#define REDISMODULE_SUBEVENT_MODULE_LOADED 0
#define REDISMODULE_SUBEVENT_MODULE_UNLOADED 1
#define _REDISMODULE_SUBEVENT_MODULE_NEXT 2
#define REDISMODULE_MODULE_CHANGE_VERSION 1
typedef struct RedisModuleModuleChange {
    uint64_t version;
    const char *module_name;
    int32_t module_version;
} RedisModuleModuleChangeV1, RedisModuleModuleChange;

#define REDISMODULE_SUBEVENT_LOADING_PROGRESS_RDB 0
#define REDISMODULE_SUBEVENT_LOADING_PROGRESS_AOF 1
#define _REDISMODULE_SUBEVENT_LOADING_PROGRESS_NEXT 2
#define REDISMODULE_LOADING_PROGRESS_VERSION 1
typedef struct RedisModuleLoadingProgressInfo {
    uint64_t version;
    int32_t hz, progress;
} RedisModuleLoadingProgressV1, RedisModuleLoadingProgress;

#define _REDISMODULE_SUBEVENT_SWAPDB_NEXT 0
#define REDISMODULE_SWAPDBINFO_VERSION 1
typedef struct RedisModuleSwapDbInfo {
    uint64_t version;
    int32_t dbnum_first, dbnum_second;
} RedisModuleSwapDbInfoV1, RedisModuleSwapDbInfo;

#define REDISMODULE_SUBEVENT_REPL_BACKUP_CREATE 0
#define REDISMODULE_SUBEVENT_REPL_BACKUP_RESTORE 1
#define REDISMODULE_SUBEVENT_REPL_BACKUP_DISCARD 2
#define _REDISMODULE_SUBEVENT_REPL_BACKUP_NEXT 3

#define REDISMODULE_SUBEVENT_FORK_CHILD_BORN 0
#define REDISMODULE_SUBEVENT_FORK_CHILD_DIED 1
#define _REDISMODULE_SUBEVENT_FORK_CHILD_NEXT 2

#define REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_STARTED 0
#define REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_ABORTED 1
#define REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_COMPLETED 2
#define _REDISMODULE_SUBEVENT_REPL_ASYNC_LOAD_NEXT 3

#define REDISMODULE_SUBEVENT_EVENTLOOP_BEFORE_SLEEP 0
#define REDISMODULE_SUBEVENT_EVENTLOOP_AFTER_SLEEP 1
#define _REDISMODULE_SUBEVENT_EVENTLOOP_NEXT 2

#define REDISMODULE_SUBEVENT_CONFIG_CHANGE 0
#define _REDISMODULE_SUBEVENT_CONFIG_NEXT 1
#define REDISMODULE_CONFIGCHANGE_VERSION 1
typedef struct RedisModuleConfigChange {
    uint64_t version;
    uint32_t num_changes;
    const char **config_names;
} RedisModuleConfigChangeV1, RedisModuleConfigChange;

#define REDISMODULE_SUBEVENT_KEY_DELETED 0
#define REDISMODULE_SUBEVENT_KEY_EXPIRED 1
#define REDISMODULE_SUBEVENT_KEY_EVICTED 2
#define REDISMODULE_SUBEVENT_KEY_OVERWRITTEN 3
#define _REDISMODULE_SUBEVENT_KEY_NEXT 4
#define REDISMODULE_KEYINFO_VERSION 1
typedef struct RedisModuleKeyInfo {
    uint64_t version;
    RedisModuleKey *key;
} RedisModuleKeyInfoV1, RedisModuleKeyInfo;

#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_IMPORT_STARTED 0
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_IMPORT_FAILED 1
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_IMPORT_COMPLETED 2
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_MIGRATE_STARTED 3
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_MIGRATE_FAILED 4
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_MIGRATE_COMPLETED 5
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_MIGRATE_MODULE_PROPAGATE 6
#define _REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_NEXT 7
#define REDISMODULE_CLUSTER_SLOT_MIGRATION_INFO_VERSION 1
typedef struct RedisModuleClusterSlotMigrationInfo {
    uint64_t version;
    char source_node_id[REDISMODULE_NODE_ID_LEN + 1];
    char destination_node_id[REDISMODULE_NODE_ID_LEN + 1];
    const char *task_id;
    RedisModuleSlotRangeArray *slots;
} RedisModuleClusterSlotMigrationInfoV1, RedisModuleClusterSlotMigrationInfo;

#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_TRIM_STARTED 0
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_TRIM_COMPLETED 1
#define REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_TRIM_BACKGROUND 2
#define _REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_TRIM_NEXT 3
#define REDISMODULE_CLUSTER_SLOT_MIGRATION_TRIMINFO_VERSION 1
typedef struct RedisModuleClusterSlotMigrationTrimInfo {
    uint64_t version;
    RedisModuleSlotRangeArray *slots;
} RedisModuleClusterSlotMigrationTrimInfoV1, RedisModuleClusterSlotMigrationTrimInfo;

/* ---- Functions ---- */

/* X(name, result, (parameters)) for each RedisModule_name. */
// clang-format off
#define REDISMODULE_FUNCTIONS(X)                                                                   \
    /* The module and its server */                                                                \
    X(AvoidReplicaTraffic, int, (void))                                                            \
    X(CachedMicroseconds, ustime_t, (void))                                                        \
    X(ExportSharedAPI, int, (RedisModuleCtx *, const char *apiname, void *func))                   \
    X(GetApi, int, (const char *name, void *pointer))                                              \
    X(GetContextFlags, int, (RedisModuleCtx *))                                                    \
    X(GetContextFlagsAll, int, (void))                                                             \
    X(GetKeyspaceNotificationFlagsAll, int, (void))                                                \
    X(GetModuleOptionsAll, int, (void))                                                            \
    X(GetOpenKeyModesAll, int, (void))                                                             \
    X(GetRandomBytes, void, (unsigned char *dst, size_t len))                                      \
    X(GetRandomHexChars, void, (char *dst, size_t len))                                            \
    X(GetServerVersion, int, (void))                                                               \
    X(GetSharedAPI, void *, (RedisModuleCtx *, const char *apiname))                               \
    X(GetTypeMethodVersion, int, (void))                                                           \
    X(IsModuleNameBusy, int, (const char *name))                                                   \
    X(LatencyAddSample, void, (const char *event, mstime_t latency))                               \
    X(Log, void, (RedisModuleCtx *, const char *levelstr, const char *fmt, ...))                   \
    X(Microseconds, ustime_t, (void))                                                              \
    X(Milliseconds, mstime_t, (void))                                                              \
    X(MonotonicMicroseconds, uint64_t, (void))                                                     \
    X(SetModuleAttribs, void, (RedisModuleCtx *, const char *name, int ver, int apiver))           \
    X(SetModuleOptions, void, (RedisModuleCtx *, int options))                                     \
    X(_Assert, void, (const char *estr, const char *file, int line))                               \
    /* Memory */                                                                                   \
    X(Alloc, void *, (size_t bytes))                                                               \
    X(AutoMemory, void, (RedisModuleCtx *))                                                        \
    X(Calloc, void *, (size_t nmemb, size_t size))                                                 \
    X(Free, void, (void *ptr))                                                                     \
    X(GetUsedMemoryRatio, float, (void))                                                           \
    X(MallocSize, size_t, (void *ptr))                                                             \
    X(MallocSizeDict, size_t, (RedisModuleDict *))                                                 \
    X(MallocSizeString, size_t, (RedisModuleString *str))                                          \
    X(MallocUsableSize, size_t, (void *ptr))                                                       \
    X(PoolAlloc, void *, (RedisModuleCtx *, size_t bytes))                                         \
    X(Realloc, void *, (void *ptr, size_t bytes))                                                  \
    X(Strdup, char *, (const char *str))                                                           \
    X(TryAlloc, void *, (size_t bytes))                                                            \
    X(TryCalloc, void *, (size_t nmemb, size_t size))                                              \
    X(TryRealloc, void *, (void *ptr, size_t bytes))                                               \
    /* Strings */                                                                                  \
    X(CreateString, RedisModuleString *, (RedisModuleCtx *, const char *ptr, size_t len))          \
    X(CreateStringFromCallReply, RedisModuleString *, (RedisModuleCallReply *))                    \
    X(CreateStringFromDouble, RedisModuleString *, (RedisModuleCtx *, double d))                   \
    X(CreateStringFromLongDouble, RedisModuleString *, (RedisModuleCtx *, long double ld,          \
        int humanfriendly))                                                                        \
    X(CreateStringFromLongLong, RedisModuleString *, (RedisModuleCtx *, long long ll))             \
    X(CreateStringFromStreamID, RedisModuleString *, (RedisModuleCtx *,                            \
        const RedisModuleStreamID *id))                                                            \
    X(CreateStringFromString, RedisModuleString *, (RedisModuleCtx *,                              \
        const RedisModuleString *str))                                                             \
    X(CreateStringFromULongLong, RedisModuleString *, (RedisModuleCtx *, unsigned long long ull))  \
    X(CreateStringPrintf, RedisModuleString *, (RedisModuleCtx *, const char *fmt, ...))           \
    X(FreeString, void, (RedisModuleCtx *, RedisModuleString *str))                                \
    X(HoldString, RedisModuleString *, (RedisModuleCtx *, RedisModuleString *str))                 \
    X(RetainString, void, (RedisModuleCtx *, RedisModuleString *str))                              \
    X(StringAppendBuffer, int, (RedisModuleCtx *, RedisModuleString *str, const char *buf,         \
        size_t len))                                                                               \
    X(StringCompare, int, (const RedisModuleString *a, const RedisModuleString *b))                \
    X(StringPtrLen, const char *, (const RedisModuleString *str, size_t *len))                     \
    X(StringToDouble, int, (const RedisModuleString *str, double *d))                              \
    X(StringToLongDouble, int, (const RedisModuleString *str, long double *ld))                    \
    X(StringToLongLong, int, (const RedisModuleString *str, long long *ll))                        \
    X(StringToStreamID, int, (const RedisModuleString *str, RedisModuleStreamID *id))              \
    X(StringToULongLong, int, (const RedisModuleString *str, unsigned long long *ull))             \
    X(TrimStringAllocation, void, (RedisModuleString *str))                                        \
    /* Commands and their filters */                                                               \
    X(AddACLCategory, int, (RedisModuleCtx *, const char *name))                                   \
    X(ChannelAtPosWithFlags, void, (RedisModuleCtx *, int pos, int flags))                         \
    X(CommandFilterArgDelete, int, (RedisModuleCommandFilterCtx *, int pos))                       \
    X(CommandFilterArgGet, RedisModuleString *, (RedisModuleCommandFilterCtx *, int pos))          \
    X(CommandFilterArgInsert, int, (RedisModuleCommandFilterCtx *, int pos,                        \
        RedisModuleString *arg))                                                                   \
    X(CommandFilterArgReplace, int, (RedisModuleCommandFilterCtx *, int pos,                       \
        RedisModuleString *arg))                                                                   \
    X(CommandFilterArgsCount, int, (RedisModuleCommandFilterCtx *))                                \
    X(CommandFilterGetClientId, unsigned long long, (RedisModuleCommandFilterCtx *))               \
    X(CreateCommand, int, (RedisModuleCtx *, const char *name, RedisModuleCmdFunc cmdfunc,         \
        const char *strflags, int firstkey, int lastkey, int keystep))                             \
    X(CreateSubcommand, int, (RedisModuleCommand *, const char *name, RedisModuleCmdFunc cmdfunc,  \
        const char *strflags, int firstkey, int lastkey, int keystep))                             \
    X(GetCommand, RedisModuleCommand *, (RedisModuleCtx *, const char *name))                      \
    X(GetCommandKeys, int *, (RedisModuleCtx *, RedisModuleString **argv, int argc,                \
        int *num_keys))                                                                            \
    X(GetCommandKeysWithFlags, int *, (RedisModuleCtx *, RedisModuleString **argv, int argc,       \
        int *num_keys, int **out_flags))                                                           \
    X(GetCurrentCommandName, const char *, (RedisModuleCtx *))                                     \
    X(IsChannelsPositionRequest, int, (RedisModuleCtx *))                                          \
    X(IsKeysPositionRequest, int, (RedisModuleCtx *))                                              \
    X(KeyAtPos, void, (RedisModuleCtx *, int pos))                                                 \
    X(KeyAtPosWithFlags, void, (RedisModuleCtx *, int pos, int flags))                             \
    X(RedactClientCommandArgument, int, (RedisModuleCtx *, int pos))                               \
    X(RegisterCommandFilter, RedisModuleCommandFilter *, (RedisModuleCtx *,                        \
        RedisModuleCommandFilterFunc, int flags))                                                  \
    X(SetCommandACLCategories, int, (RedisModuleCommand *, const char *aclflags))                  \
    X(SetCommandInfo, int, (RedisModuleCommand *, const RedisModuleCommandInfo *))                 \
    X(UnregisterCommandFilter, int, (RedisModuleCtx *, RedisModuleCommandFilter *))                \
    /* Replies */                                                                                  \
    X(ReplySetArrayLength, void, (RedisModuleCtx *, long len))                                     \
    X(ReplySetAttributeLength, void, (RedisModuleCtx *, long len))                                 \
    X(ReplySetMapLength, void, (RedisModuleCtx *, long len))                                       \
    X(ReplySetPushLength, void, (RedisModuleCtx *, long len))                                      \
    X(ReplySetSetLength, void, (RedisModuleCtx *, long len))                                       \
    X(ReplyWithArray, int, (RedisModuleCtx *, long len))                                           \
    X(ReplyWithAttribute, int, (RedisModuleCtx *, long len))                                       \
    X(ReplyWithBigNumber, int, (RedisModuleCtx *, const char *bignum, size_t len))                 \
    X(ReplyWithBool, int, (RedisModuleCtx *, int b))                                               \
    X(ReplyWithCString, int, (RedisModuleCtx *, const char *buf))                                  \
    X(ReplyWithCallReply, int, (RedisModuleCtx *, RedisModuleCallReply *))                         \
    X(ReplyWithDouble, int, (RedisModuleCtx *, double d))                                          \
    X(ReplyWithEmptyArray, int, (RedisModuleCtx *))                                                \
    X(ReplyWithEmptyString, int, (RedisModuleCtx *))                                               \
    X(ReplyWithError, int, (RedisModuleCtx *, const char *err))                                    \
    X(ReplyWithErrorFormat, int, (RedisModuleCtx *, const char *fmt, ...))                         \
    X(ReplyWithLongDouble, int, (RedisModuleCtx *, long double ld))                                \
    X(ReplyWithLongLong, int, (RedisModuleCtx *, long long ll))                                    \
    X(ReplyWithMap, int, (RedisModuleCtx *, long len))                                             \
    X(ReplyWithNull, int, (RedisModuleCtx *))                                                      \
    X(ReplyWithNullArray, int, (RedisModuleCtx *))                                                 \
    X(ReplyWithSet, int, (RedisModuleCtx *, long len))                                             \
    X(ReplyWithSimpleString, int, (RedisModuleCtx *, const char *msg))                             \
    X(ReplyWithString, int, (RedisModuleCtx *, RedisModuleString *str))                            \
    X(ReplyWithStringBuffer, int, (RedisModuleCtx *, const char *buf, size_t len))                 \
    X(ReplyWithVerbatimString, int, (RedisModuleCtx *, const char *buf, size_t len))               \
    X(ReplyWithVerbatimStringType, int, (RedisModuleCtx *, const char *buf, size_t len,            \
        const char *ext))                                                                          \
    X(WrongArity, int, (RedisModuleCtx *))                                                         \
    /* Running commands, and replicating */                                                        \
    X(Call, RedisModuleCallReply *, (RedisModuleCtx *, const char *cmdname, const char *fmt,       \
        ...))                                                                                      \
    X(CallReplyArrayElement, RedisModuleCallReply *, (RedisModuleCallReply *, size_t idx))         \
    X(CallReplyAttribute, RedisModuleCallReply *, (RedisModuleCallReply *))                        \
    X(CallReplyAttributeElement, int, (RedisModuleCallReply *, size_t idx,                         \
        RedisModuleCallReply **, RedisModuleCallReply **))                                         \
    X(CallReplyBigNumber, const char *, (RedisModuleCallReply *, size_t *len))                     \
    X(CallReplyBool, int, (RedisModuleCallReply *))                                                \
    X(CallReplyDouble, double, (RedisModuleCallReply *))                                           \
    X(CallReplyInteger, long long, (RedisModuleCallReply *))                                       \
    X(CallReplyLength, size_t, (RedisModuleCallReply *))                                           \
    X(CallReplyMapElement, int, (RedisModuleCallReply *, size_t idx, RedisModuleCallReply **key,   \
        RedisModuleCallReply **value))                                                             \
    X(CallReplyPromiseAbort, int, (RedisModuleCallReply *, void **private_data))                   \
    X(CallReplyPromiseSetUnblockHandler, void, (RedisModuleCallReply *, RedisModuleOnUnblocked,    \
        void *private_data))                                                                       \
    X(CallReplyProto, const char *, (RedisModuleCallReply *, size_t *len))                         \
    X(CallReplySetElement, RedisModuleCallReply *, (RedisModuleCallReply *, size_t idx))           \
    X(CallReplyStringPtr, const char *, (RedisModuleCallReply *, size_t *len))                     \
    X(CallReplyType, int, (RedisModuleCallReply *))                                                \
    X(CallReplyVerbatim, const char *, (RedisModuleCallReply *, size_t *len,                       \
        const char **format))                                                                      \
    X(FreeCallReply, void, (RedisModuleCallReply *))                                               \
    X(PublishMessage, int, (RedisModuleCtx *, RedisModuleString *channel,                          \
        RedisModuleString *message))                                                               \
    X(PublishMessageShard, int, (RedisModuleCtx *, RedisModuleString *channel,                     \
        RedisModuleString *message))                                                               \
    X(Replicate, int, (RedisModuleCtx *, const char *cmdname, const char *fmt, ...))               \
    X(ReplicateVerbatim, int, (RedisModuleCtx *))                                                  \
    /* Keys */                                                                                     \
    X(CloseKey, void, (RedisModuleKey *))                                                          \
    X(CreateKeyMetaClass, RedisModuleKeyMetaClassId, (RedisModuleCtx *, const char *name,          \
        int version, RedisModuleKeyMetaClassConfig *))                                             \
    X(DbSize, unsigned long long, (RedisModuleCtx *))                                              \
    X(DeleteKey, int, (RedisModuleKey *))                                                          \
    X(GetAbsExpire, mstime_t, (RedisModuleKey *))                                                  \
    X(GetDbIdFromModuleKey, int, (RedisModuleKey *))                                               \
    X(GetExpire, mstime_t, (RedisModuleKey *))                                                     \
    X(GetKeyMeta, int, (RedisModuleKeyMetaClassId, RedisModuleKey *, uint64_t *metadata))          \
    X(GetKeyNameFromModuleKey, const RedisModuleString *, (RedisModuleKey *))                      \
    X(GetLFU, int, (RedisModuleKey *, long long *lfu_freq))                                        \
    X(GetLRU, int, (RedisModuleKey *, mstime_t *lru_idle))                                         \
    X(GetSelectedDb, int, (RedisModuleCtx *))                                                      \
    X(KeyExists, int, (RedisModuleCtx *, RedisModuleString *keyname))                              \
    X(KeyType, int, (RedisModuleKey *))                                                            \
    X(OpenKey, RedisModuleKey *, (RedisModuleCtx *, RedisModuleString *keyname, int mode))         \
    X(RandomKey, RedisModuleString *, (RedisModuleCtx *))                                          \
    X(ReleaseKeyMetaClass, int, (RedisModuleKeyMetaClassId))                                       \
    X(ResetDataset, void, (int restart_aof, int async))                                            \
    X(Scan, int, (RedisModuleCtx *, RedisModuleScanCursor *, RedisModuleScanCB, void *privdata))   \
    X(ScanCursorCreate, RedisModuleScanCursor *, (void))                                           \
    X(ScanCursorDestroy, void, (RedisModuleScanCursor *))                                          \
    X(ScanCursorRestart, void, (RedisModuleScanCursor *))                                          \
    X(ScanKey, int, (RedisModuleKey *, RedisModuleScanCursor *, RedisModuleScanKeyCB,              \
        void *privdata))                                                                           \
    X(SelectDb, int, (RedisModuleCtx *, int newid))                                                \
    X(SetAbsExpire, int, (RedisModuleKey *, mstime_t expire))                                      \
    X(SetExpire, int, (RedisModuleKey *, mstime_t expire))                                         \
    X(SetKeyMeta, int, (RedisModuleKeyMetaClassId, RedisModuleKey *, uint64_t metadata))           \
    X(SetLFU, int, (RedisModuleKey *, long long lfu_freq))                                         \
    X(SetLRU, int, (RedisModuleKey *, mstime_t lru_idle))                                          \
    X(SignalModifiedKey, int, (RedisModuleCtx *, RedisModuleString *keyname))                      \
    X(UnlinkKey, int, (RedisModuleKey *))                                                          \
    X(ValueLength, size_t, (RedisModuleKey *))                                                     \
    /* Values of the core types */                                                                 \
    X(HashFieldMinExpire, mstime_t, (RedisModuleKey *))                                            \
    X(HashGet, int, (RedisModuleKey *, int flags, ...))                                            \
    X(HashSet, int, (RedisModuleKey *, int flags, ...))                                            \
    X(ListDelete, int, (RedisModuleKey *, long index))                                             \
    X(ListGet, RedisModuleString *, (RedisModuleKey *, long index))                                \
    X(ListInsert, int, (RedisModuleKey *, long index, RedisModuleString *value))                   \
    X(ListPop, RedisModuleString *, (RedisModuleKey *, int where))                                 \
    X(ListPush, int, (RedisModuleKey *, int where, RedisModuleString *ele))                        \
    X(ListSet, int, (RedisModuleKey *, long index, RedisModuleString *value))                      \
    X(StreamAdd, int, (RedisModuleKey *, int flags, RedisModuleStreamID *id,                       \
        RedisModuleString **argv, long numfields))                                                 \
    X(StreamDelete, int, (RedisModuleKey *, RedisModuleStreamID *id))                              \
    X(StreamIteratorDelete, int, (RedisModuleKey *))                                               \
    X(StreamIteratorNextField, int, (RedisModuleKey *, RedisModuleString **field_ptr,              \
        RedisModuleString **value_ptr))                                                            \
    X(StreamIteratorNextID, int, (RedisModuleKey *, RedisModuleStreamID *id, long *numfields))     \
    X(StreamIteratorStart, int, (RedisModuleKey *, int flags, RedisModuleStreamID *start,          \
        RedisModuleStreamID *end))                                                                 \
    X(StreamIteratorStop, int, (RedisModuleKey *))                                                 \
    X(StreamTrimByID, long long, (RedisModuleKey *, int flags, RedisModuleStreamID *id))           \
    X(StreamTrimByLength, long long, (RedisModuleKey *, int flags, long long length))              \
    X(StringDMA, char *, (RedisModuleKey *, size_t *len, int mode))                                \
    X(StringSet, int, (RedisModuleKey *, RedisModuleString *str))                                  \
    X(StringTruncate, int, (RedisModuleKey *, size_t newlen))                                      \
    X(ZsetAdd, int, (RedisModuleKey *, double score, RedisModuleString *ele, int *flagsptr))       \
    X(ZsetFirstInLexRange, int, (RedisModuleKey *, RedisModuleString *min,                         \
        RedisModuleString *max))                                                                   \
    X(ZsetFirstInScoreRange, int, (RedisModuleKey *, double min, double max, int minex,            \
        int maxex))                                                                                \
    X(ZsetIncrby, int, (RedisModuleKey *, double score, RedisModuleString *ele, int *flagsptr,     \
        double *newscore))                                                                         \
    X(ZsetLastInLexRange, int, (RedisModuleKey *, RedisModuleString *min,                          \
        RedisModuleString *max))                                                                   \
    X(ZsetLastInScoreRange, int, (RedisModuleKey *, double min, double max, int minex,             \
        int maxex))                                                                                \
    X(ZsetRangeCurrentElement, RedisModuleString *, (RedisModuleKey *, double *score))             \
    X(ZsetRangeEndReached, int, (RedisModuleKey *))                                                \
    X(ZsetRangeNext, int, (RedisModuleKey *))                                                      \
    X(ZsetRangePrev, int, (RedisModuleKey *))                                                      \
    X(ZsetRangeStop, void, (RedisModuleKey *))                                                     \
    X(ZsetRem, int, (RedisModuleKey *, RedisModuleString *ele, int *deleted))                      \
    X(ZsetScore, int, (RedisModuleKey *, RedisModuleString *ele, double *score))                   \
    /* Custom types */                                                                             \
    X(CreateDataType, RedisModuleType *, (RedisModuleCtx *, const char *name, int encver,          \
        RedisModuleTypeMethods *))                                                                 \
    X(DigestAddLongLong, void, (RedisModuleDigest *, long long ll))                                \
    X(DigestAddStringBuffer, void, (RedisModuleDigest *, const char *ele, size_t len))             \
    X(DigestEndSequence, void, (RedisModuleDigest *))                                              \
    X(EmitAOF, void, (RedisModuleIO *, const char *cmdname, const char *fmt, ...))                 \
    X(GetContextFromIO, RedisModuleCtx *, (RedisModuleIO *))                                       \
    X(GetDbIdFromDigest, int, (RedisModuleDigest *))                                               \
    X(GetDbIdFromIO, int, (RedisModuleIO *))                                                       \
    X(GetDbIdFromOptCtx, int, (RedisModuleKeyOptCtx *))                                            \
    X(GetKeyNameFromDigest, const RedisModuleString *, (RedisModuleDigest *))                      \
    X(GetKeyNameFromIO, const RedisModuleString *, (RedisModuleIO *))                              \
    X(GetKeyNameFromOptCtx, const RedisModuleString *, (RedisModuleKeyOptCtx *))                   \
    X(GetToDbIdFromOptCtx, int, (RedisModuleKeyOptCtx *))                                          \
    X(GetToKeyNameFromOptCtx, const RedisModuleString *, (RedisModuleKeyOptCtx *))                 \
    X(IsIOError, int, (RedisModuleIO *))                                                           \
    X(LoadDataTypeFromString, void *, (const RedisModuleString *str, const RedisModuleType *))     \
    X(LoadDataTypeFromStringEncver, void *, (const RedisModuleString *str,                         \
        const RedisModuleType *, int encver))                                                      \
    X(LoadDouble, double, (RedisModuleIO *))                                                       \
    X(LoadFloat, float, (RedisModuleIO *))                                                         \
    X(LoadLongDouble, long double, (RedisModuleIO *))                                              \
    X(LoadSigned, int64_t, (RedisModuleIO *))                                                      \
    X(LoadString, RedisModuleString *, (RedisModuleIO *))                                          \
    X(LoadStringBuffer, char *, (RedisModuleIO *, size_t *lenptr))                                 \
    X(LoadUnsigned, uint64_t, (RedisModuleIO *))                                                   \
    X(LogIOError, void, (RedisModuleIO *, const char *levelstr, const char *fmt, ...))             \
    X(ModuleTypeGetType, RedisModuleType *, (RedisModuleKey *))                                    \
    X(ModuleTypeGetValue, void *, (RedisModuleKey *))                                              \
    X(ModuleTypeReplaceValue, int, (RedisModuleKey *, RedisModuleType *, void *new_value,          \
        void **old_value))                                                                         \
    X(ModuleTypeSetValue, int, (RedisModuleKey *, RedisModuleType *, void *value))                 \
    X(RdbLoad, int, (RedisModuleCtx *, RedisModuleRdbStream *, int flags))                         \
    X(RdbSave, int, (RedisModuleCtx *, RedisModuleRdbStream *, int flags))                         \
    X(RdbStreamCreateFromFile, RedisModuleRdbStream *, (const char *filename))                     \
    X(RdbStreamFree, void, (RedisModuleRdbStream *))                                               \
    X(SaveDataTypeToString, RedisModuleString *, (RedisModuleCtx *, void *data,                    \
        const RedisModuleType *))                                                                  \
    X(SaveDouble, void, (RedisModuleIO *, double value))                                           \
    X(SaveFloat, void, (RedisModuleIO *, float value))                                             \
    X(SaveLongDouble, void, (RedisModuleIO *, long double value))                                  \
    X(SaveSigned, void, (RedisModuleIO *, int64_t value))                                          \
    X(SaveString, void, (RedisModuleIO *, RedisModuleString *s))                                   \
    X(SaveStringBuffer, void, (RedisModuleIO *, const char *str, size_t len))                      \
    X(SaveUnsigned, void, (RedisModuleIO *, uint64_t value))                                       \
    /* Defragmentation */                                                                          \
    X(DefragAlloc, void *, (RedisModuleDefragCtx *, void *ptr))                                    \
    X(DefragAllocRaw, void *, (RedisModuleDefragCtx *, size_t size))                               \
    X(DefragCursorGet, int, (RedisModuleDefragCtx *, unsigned long *cursor))                       \
    X(DefragCursorSet, int, (RedisModuleDefragCtx *, unsigned long cursor))                        \
    X(DefragFreeRaw, void, (RedisModuleDefragCtx *, void *ptr))                                    \
    X(DefragRedisModuleDict, RedisModuleDict *, (RedisModuleDefragCtx *, RedisModuleDict *,        \
        RedisModuleDefragDictValueCallback, RedisModuleString **seekTo))                           \
    X(DefragRedisModuleString, RedisModuleString *, (RedisModuleDefragCtx *,                       \
        RedisModuleString *str))                                                                   \
    X(DefragShouldStop, int, (RedisModuleDefragCtx *))                                             \
    X(GetDbIdFromDefragCtx, int, (RedisModuleDefragCtx *))                                         \
    X(GetKeyNameFromDefragCtx, const RedisModuleString *, (RedisModuleDefragCtx *))                \
    X(RegisterDefragCallbacks, int, (RedisModuleCtx *, RedisModuleDefragFunc,                      \
        RedisModuleDefragFunc))                                                                    \
    X(RegisterDefragFunc, int, (RedisModuleCtx *, RedisModuleDefragFunc))                          \
    X(RegisterDefragFunc2, int, (RedisModuleCtx *, RedisModuleDefragFunc2))                        \
    /* Dictionaries */                                                                             \
    X(CreateDict, RedisModuleDict *, (RedisModuleCtx *))                                           \
    X(DictCompare, int, (RedisModuleDictIter *, const char *op, RedisModuleString *key))           \
    X(DictCompareC, int, (RedisModuleDictIter *, const char *op, void *key, size_t keylen))        \
    X(DictDel, int, (RedisModuleDict *, RedisModuleString *key, void *oldval))                     \
    X(DictDelC, int, (RedisModuleDict *, void *key, size_t keylen, void *oldval))                  \
    X(DictGet, void *, (RedisModuleDict *, RedisModuleString *key, int *nokey))                    \
    X(DictGetC, void *, (RedisModuleDict *, void *key, size_t keylen, int *nokey))                 \
    X(DictIteratorReseek, int, (RedisModuleDictIter *, const char *op, RedisModuleString *key))    \
    X(DictIteratorReseekC, int, (RedisModuleDictIter *, const char *op, void *key,                 \
        size_t keylen))                                                                            \
    X(DictIteratorStart, RedisModuleDictIter *, (RedisModuleDict *, const char *op,                \
        RedisModuleString *key))                                                                   \
    X(DictIteratorStartC, RedisModuleDictIter *, (RedisModuleDict *, const char *op, void *key,    \
        size_t keylen))                                                                            \
    X(DictIteratorStop, void, (RedisModuleDictIter *))                                             \
    X(DictNext, RedisModuleString *, (RedisModuleCtx *, RedisModuleDictIter *, void **dataptr))    \
    X(DictNextC, void *, (RedisModuleDictIter *, size_t *keylen, void **dataptr))                  \
    X(DictPrev, RedisModuleString *, (RedisModuleCtx *, RedisModuleDictIter *, void **dataptr))    \
    X(DictPrevC, void *, (RedisModuleDictIter *, size_t *keylen, void **dataptr))                  \
    X(DictReplace, int, (RedisModuleDict *, RedisModuleString *key, void *ptr))                    \
    X(DictReplaceC, int, (RedisModuleDict *, void *key, size_t keylen, void *ptr))                 \
    X(DictSet, int, (RedisModuleDict *, RedisModuleString *key, void *ptr))                        \
    X(DictSetC, int, (RedisModuleDict *, void *key, size_t keylen, void *ptr))                     \
    X(DictSize, uint64_t, (RedisModuleDict *))                                                     \
    X(FreeDict, void, (RedisModuleCtx *, RedisModuleDict *))                                       \
    /* Settings */                                                                                 \
    X(ConfigGet, int, (RedisModuleCtx *, const char *name, RedisModuleString **res))               \
    X(ConfigGetBool, int, (RedisModuleCtx *, const char *name, int *res))                          \
    X(ConfigGetEnum, int, (RedisModuleCtx *, const char *name, RedisModuleString **res))           \
    X(ConfigGetNumeric, int, (RedisModuleCtx *, const char *name, long long *res))                 \
    X(ConfigGetType, int, (const char *name, RedisModuleConfigType *))                             \
    X(ConfigIteratorCreate, RedisModuleConfigIterator *, (RedisModuleCtx *, const char *pattern))  \
    X(ConfigIteratorNext, const char *, (RedisModuleConfigIterator *))                             \
    X(ConfigIteratorRelease, void, (RedisModuleCtx *, RedisModuleConfigIterator *))                \
    X(ConfigSet, int, (RedisModuleCtx *, const char *name, RedisModuleString *value,               \
        RedisModuleString **err))                                                                  \
    X(ConfigSetBool, int, (RedisModuleCtx *, const char *name, int value,                          \
        RedisModuleString **err))                                                                  \
    X(ConfigSetEnum, int, (RedisModuleCtx *, const char *name, RedisModuleString *value,           \
        RedisModuleString **err))                                                                  \
    X(ConfigSetNumeric, int, (RedisModuleCtx *, const char *name, long long value,                 \
        RedisModuleString **err))                                                                  \
    X(LoadConfigs, int, (RedisModuleCtx *))                                                        \
    X(LoadDefaultConfigs, int, (RedisModuleCtx *))                                                 \
    X(RegisterBoolConfig, int, (RedisModuleCtx *, const char *name, int default_val,               \
        unsigned int flags, RedisModuleConfigGetBoolFunc, RedisModuleConfigSetBoolFunc,            \
        RedisModuleConfigApplyFunc, void *privdata))                                               \
    X(RegisterEnumConfig, int, (RedisModuleCtx *, const char *name, int default_val,               \
        unsigned int flags, const char **enum_values, const int *int_values, int num_enum_vals,    \
        RedisModuleConfigGetEnumFunc, RedisModuleConfigSetEnumFunc, RedisModuleConfigApplyFunc,    \
        void *privdata))                                                                           \
    X(RegisterNumericConfig, int, (RedisModuleCtx *, const char *name, long long default_val,      \
        unsigned int flags, long long min, long long max, RedisModuleConfigGetNumericFunc,         \
        RedisModuleConfigSetNumericFunc, RedisModuleConfigApplyFunc, void *privdata))              \
    X(RegisterStringConfig, int, (RedisModuleCtx *, const char *name, const char *default_val,     \
        unsigned int flags, RedisModuleConfigGetStringFunc, RedisModuleConfigSetStringFunc,        \
        RedisModuleConfigApplyFunc, void *privdata))                                               \
    /* INFO */                                                                                     \
    X(FreeServerInfo, void, (RedisModuleCtx *, RedisModuleServerInfoData *))                       \
    X(GetServerInfo, RedisModuleServerInfoData *, (RedisModuleCtx *, const char *section))         \
    X(InfoAddFieldCString, int, (RedisModuleInfoCtx *, const char *field, const char *value))      \
    X(InfoAddFieldDouble, int, (RedisModuleInfoCtx *, const char *field, double value))            \
    X(InfoAddFieldLongLong, int, (RedisModuleInfoCtx *, const char *field, long long value))       \
    X(InfoAddFieldString, int, (RedisModuleInfoCtx *, const char *field,                           \
        RedisModuleString *value))                                                                 \
    X(InfoAddFieldULongLong, int, (RedisModuleInfoCtx *, const char *field,                        \
        unsigned long long value))                                                                 \
    X(InfoAddSection, int, (RedisModuleInfoCtx *, const char *name))                               \
    X(InfoBeginDictField, int, (RedisModuleInfoCtx *, const char *name))                           \
    X(InfoEndDictField, int, (RedisModuleInfoCtx *))                                               \
    X(RegisterInfoFunc, int, (RedisModuleCtx *, RedisModuleInfoFunc))                              \
    X(ServerInfoGetField, RedisModuleString *, (RedisModuleCtx *, RedisModuleServerInfoData *,     \
        const char *field))                                                                        \
    X(ServerInfoGetFieldC, const char *, (RedisModuleServerInfoData *, const char *field))         \
    X(ServerInfoGetFieldDouble, double, (RedisModuleServerInfoData *, const char *field,           \
        int *out_err))                                                                             \
    X(ServerInfoGetFieldSigned, long long, (RedisModuleServerInfoData *, const char *field,        \
        int *out_err))                                                                             \
    X(ServerInfoGetFieldUnsigned, unsigned long long, (RedisModuleServerInfoData *,                \
        const char *field, int *out_err))                                                          \
    /* Blocked clients */                                                                          \
    X(AbortBlock, int, (RedisModuleBlockedClient *))                                               \
    X(BlockClient, RedisModuleBlockedClient *, (RedisModuleCtx *,                                  \
        RedisModuleCmdFunc reply_callback, RedisModuleCmdFunc timeout_callback,                    \
        void (*free_privdata)(RedisModuleCtx *, void *), long long timeout_ms))                    \
    X(BlockClientGetPrivateData, void *, (RedisModuleBlockedClient *))                             \
    X(BlockClientOnAuth, RedisModuleBlockedClient *, (RedisModuleCtx *, RedisModuleAuthCallback,   \
        void (*free_privdata)(RedisModuleCtx *, void *)))                                          \
    X(BlockClientOnKeys, RedisModuleBlockedClient *, (RedisModuleCtx *,                            \
        RedisModuleCmdFunc reply_callback, RedisModuleCmdFunc timeout_callback,                    \
        void (*free_privdata)(RedisModuleCtx *, void *), long long timeout_ms,                     \
        RedisModuleString **keys, int numkeys, void *privdata))                                    \
    X(BlockClientOnKeysWithFlags, RedisModuleBlockedClient *, (RedisModuleCtx *,                   \
        RedisModuleCmdFunc reply_callback, RedisModuleCmdFunc timeout_callback,                    \
        void (*free_privdata)(RedisModuleCtx *, void *), long long timeout_ms,                     \
        RedisModuleString **keys, int numkeys, void *privdata, int flags))                         \
    X(BlockClientSetPrivateData, void, (RedisModuleBlockedClient *, void *private_data))           \
    X(BlockedClientDisconnected, int, (RedisModuleCtx *))                                          \
    X(BlockedClientMeasureTimeEnd, int, (RedisModuleBlockedClient *))                              \
    X(BlockedClientMeasureTimeStart, int, (RedisModuleBlockedClient *))                            \
    X(GetBlockedClientHandle, RedisModuleBlockedClient *, (RedisModuleCtx *))                      \
    X(GetBlockedClientPrivateData, void *, (RedisModuleCtx *))                                     \
    X(GetBlockedClientReadyKey, RedisModuleString *, (RedisModuleCtx *))                           \
    X(IsBlockedReplyRequest, int, (RedisModuleCtx *))                                              \
    X(IsBlockedTimeoutRequest, int, (RedisModuleCtx *))                                            \
    X(SetDisconnectCallback, void, (RedisModuleBlockedClient *, RedisModuleDisconnectFunc))        \
    X(SignalKeyAsReady, void, (RedisModuleCtx *, RedisModuleString *key))                          \
    X(UnblockClient, int, (RedisModuleBlockedClient *, void *privdata))                            \
    /* Threads, timers and child processes */                                                      \
    X(CreateTimer, RedisModuleTimerID, (RedisModuleCtx *, mstime_t period, RedisModuleTimerProc,   \
        void *data))                                                                               \
    X(EventLoopAdd, int, (int fd, int mask, RedisModuleEventLoopFunc, void *user_data))            \
    X(EventLoopAddOneShot, int, (RedisModuleEventLoopOneShotFunc, void *user_data))                \
    X(EventLoopDel, int, (int fd, int mask))                                                       \
    X(ExitFromChild, int, (int retcode))                                                           \
    X(Fork, int, (RedisModuleForkDoneHandler, void *user_data))                                    \
    X(FreeThreadSafeContext, void, (RedisModuleCtx *))                                             \
    X(GetDetachedThreadSafeContext, RedisModuleCtx *, (RedisModuleCtx *))                          \
    X(GetThreadSafeContext, RedisModuleCtx *, (RedisModuleBlockedClient *))                        \
    X(GetTimerInfo, int, (RedisModuleCtx *, RedisModuleTimerID, uint64_t *remaining,               \
        void **data))                                                                              \
    X(KillForkChild, int, (int child_pid))                                                         \
    X(SendChildHeartbeat, void, (double progress))                                                 \
    X(StopTimer, int, (RedisModuleCtx *, RedisModuleTimerID, void **data))                         \
    X(ThreadSafeContextLock, void, (RedisModuleCtx *))                                             \
    X(ThreadSafeContextTryLock, int, (RedisModuleCtx *))                                           \
    X(ThreadSafeContextUnlock, void, (RedisModuleCtx *))                                           \
    X(Yield, void, (RedisModuleCtx *, int flags, const char *busy_reply))                          \
    /* Events */                                                                                   \
    X(AddPostNotificationJob, int, (RedisModuleCtx *, RedisModulePostNotificationJobFunc,          \
        void *privdata, void (*free_privdata)(void *)))                                            \
    X(GetNotifyKeyspaceEvents, int, (void))                                                        \
    X(IsSubEventSupported, int, (RedisModuleEvent, int64_t subevent))                              \
    X(NotifyKeyspaceEvent, int, (RedisModuleCtx *, int type, const char *event,                    \
        RedisModuleString *key))                                                                   \
    X(NotifyKeyspaceEventWithSubkeys, int, (RedisModuleCtx *, int type, const char *event,         \
        RedisModuleString *key, RedisModuleString **subkeys, int count))                           \
    X(SubscribeToKeyspaceEvents, int, (RedisModuleCtx *, int types, RedisModuleNotificationFunc))  \
    X(SubscribeToKeyspaceEventsWithSubkeys, int, (RedisModuleCtx *, int types, int flags,          \
        RedisModuleNotificationWithSubkeysFunc))                                                   \
    X(SubscribeToServerEvent, int, (RedisModuleCtx *, RedisModuleEvent,                            \
        RedisModuleEventCallback))                                                                 \
    X(UnsubscribeFromKeyspaceEvents, int, (RedisModuleCtx *, int types,                            \
        RedisModuleNotificationFunc))                                                              \
    X(UnsubscribeFromKeyspaceEventsWithSubkeys, int, (RedisModuleCtx *, int types, int flags,      \
        RedisModuleNotificationWithSubkeysFunc))                                                   \
    /* The cluster */                                                                              \
    X(ClusterCanAccessKeysInSlot, int, (int slot))                                                 \
    X(ClusterCanonicalKeyNameInSlot, const char *, (unsigned int slot))                            \
    X(ClusterDisableTrim, int, (RedisModuleCtx *))                                                 \
    X(ClusterEnableTrim, int, (RedisModuleCtx *))                                                  \
    X(ClusterFreeSlotRanges, void, (RedisModuleCtx *, RedisModuleSlotRangeArray *))                \
    X(ClusterGetLocalSlotRanges, RedisModuleSlotRangeArray *, (RedisModuleCtx *))                  \
    X(ClusterKeySlot, unsigned int, (RedisModuleString *key))                                      \
    X(ClusterKeySlotC, unsigned int, (const char *keystr, size_t keylen))                          \
    X(ClusterPropagateForSlotMigration, int, (RedisModuleCtx *, const char *cmdname,               \
        const char *fmt, ...))                                                                     \
    X(FreeClusterNodesList, void, (char **ids))                                                    \
    X(GetClusterNodeInfo, int, (RedisModuleCtx *, const char *id, char *ip, char *master_id,       \
        int *port, int *flags))                                                                    \
    X(GetClusterNodesList, char **, (RedisModuleCtx *, size_t *numnodes))                          \
    X(GetClusterSize, size_t, (void))                                                              \
    X(GetInternalSecret, const char *, (RedisModuleCtx *, size_t *len))                            \
    X(GetMyClusterID, const char *, (void))                                                        \
    X(RegisterClusterMessageReceiver, void, (RedisModuleCtx *, uint8_t type,                       \
        RedisModuleClusterMessageReceiver))                                                        \
    X(SendClusterMessage, int, (RedisModuleCtx *, const char *target_id, uint8_t type,             \
        const char *msg, uint32_t len))                                                            \
    X(SetClusterFlags, void, (RedisModuleCtx *, uint64_t flags))                                   \
    /* Clients and users */                                                                        \
    X(ACLAddLogEntry, int, (RedisModuleCtx *, RedisModuleUser *, RedisModuleString *object,        \
        RedisModuleACLLogEntryReason))                                                             \
    X(ACLAddLogEntryByUserName, int, (RedisModuleCtx *, RedisModuleString *username,               \
        RedisModuleString *object, RedisModuleACLLogEntryReason))                                  \
    X(ACLCheckChannelPermissions, int, (RedisModuleUser *, RedisModuleString *ch, int flags))      \
    X(ACLCheckCommandPermissions, int, (RedisModuleUser *, RedisModuleString **argv, int argc))    \
    X(ACLCheckKeyPermissions, int, (RedisModuleUser *, RedisModuleString *key, int flags))         \
    X(ACLCheckKeyPrefixPermissions, int, (RedisModuleUser *, RedisModuleString *prefix,            \
        int flags))                                                                                \
    X(AuthenticateClientWithACLUser, int, (RedisModuleCtx *, const char *name, size_t len,         \
        RedisModuleUserChangedFunc, void *privdata, uint64_t *client_id))                          \
    X(AuthenticateClientWithUser, int, (RedisModuleCtx *, RedisModuleUser *,                       \
        RedisModuleUserChangedFunc, void *privdata, uint64_t *client_id))                          \
    X(CreateModuleUser, RedisModuleUser *, (const char *name))                                     \
    X(DeauthenticateAndCloseClient, int, (RedisModuleCtx *, uint64_t client_id))                   \
    X(FreeModuleUser, int, (RedisModuleUser *))                                                    \
    X(GetClientCertificate, RedisModuleString *, (RedisModuleCtx *, uint64_t client_id))           \
    X(GetClientId, unsigned long long, (RedisModuleCtx *))                                         \
    X(GetClientInfoById, int, (void *ci, uint64_t id))                                             \
    X(GetClientNameById, RedisModuleString *, (RedisModuleCtx *, uint64_t id))                     \
    X(GetClientUserNameById, RedisModuleString *, (RedisModuleCtx *, uint64_t id))                 \
    X(GetContextUser, const RedisModuleUser *, (RedisModuleCtx *))                                 \
    X(GetCurrentUserName, RedisModuleString *, (RedisModuleCtx *))                                 \
    X(GetModuleUserACLString, RedisModuleString *, (RedisModuleUser *))                            \
    X(GetModuleUserFromUserName, RedisModuleUser *, (RedisModuleString *name))                     \
    X(GetUserUsername, RedisModuleString *, (RedisModuleCtx *, const RedisModuleUser *))           \
    X(RegisterAuthCallback, void, (RedisModuleCtx *, RedisModuleAuthCallback))                     \
    X(SetClientNameById, int, (uint64_t id, RedisModuleString *name))                              \
    X(SetContextUser, void, (RedisModuleCtx *, const RedisModuleUser *))                           \
    X(SetModuleUserACL, int, (RedisModuleUser *, const char *acl))                                 \
    X(SetModuleUserACLString, int, (RedisModuleCtx *, RedisModuleUser *, const char *acl,          \
        RedisModuleString **error))
// clang-format on

/* ---- The module's side ---- */

#ifndef REDISMODULE_CORE

#define REDISMODULE_NOT_USED(variable) ((void)(variable))
#ifndef REDISMODULE_ATTR_UNUSED
#define REDISMODULE_ATTR_UNUSED __attribute__((unused))
#endif
#ifndef REDISMODULE_ATTR_PRINTF
#define REDISMODULE_ATTR_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

/* Every file of a module defines the pointers, and the linker merges them. A module that would
 * rather define them in one file sets REDISMODULE_API to extern in the others. */
#ifndef REDISMODULE_API
#define REDISMODULE_API
#endif
#ifndef REDISMODULE_ATTR_COMMON
#if defined __clang__ && defined __cplusplus
#define REDISMODULE_ATTR_COMMON
#else
#define REDISMODULE_ATTR_COMMON __attribute__((common))
#endif
#endif
#ifndef REDISMODULE_ATTR
#define REDISMODULE_ATTR REDISMODULE_ATTR_COMMON
#endif

#define REDISMODULE_POINTER_(name, Result, parameters)                                             \
    REDISMODULE_API Result(*RedisModule_##name) parameters REDISMODULE_ATTR;
REDISMODULE_FUNCTIONS(REDISMODULE_POINTER_)

/* A function that the server does not know stays NULL. */
#define REDISMODULE_GET_API(name) RedisModule_GetApi("RedisModule_" #name, &RedisModule_##name)
#define REDISMODULE_RESOLVE_(name, Result, parameters) REDISMODULE_GET_API(name);
#define RMAPI_FUNC_SUPPORTED(function) ((function) != NULL)

#define RedisModule_Assert(condition)                                                              \
    ((condition) ? (void)0 : (RedisModule__Assert(#condition, __FILE__, __LINE__), exit(1)))

/* The first thing that RedisModule_OnLoad calls. Fails if another module has the name. */
static inline int RedisModule_Init(RedisModuleCtx *ctx, const char *name, int version,
                                   int api_version) {
    RedisModule_GetApi = *(int (**)(const char *, void *))ctx;
    REDISMODULE_FUNCTIONS(REDISMODULE_RESOLVE_)
    if (RedisModule_IsModuleNameBusy && RedisModule_IsModuleNameBusy(name)) return REDISMODULE_ERR;
    RedisModule_SetModuleAttribs(ctx, name, version, api_version);
    return REDISMODULE_OK;
}

#endif
// NOLINTEND
#endif

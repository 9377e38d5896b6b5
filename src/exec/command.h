/* The command table. One row declares a command, and dispatch, prefetching, COMMAND and the manual
 * all work from it. */
#pragma once

#include "types/value.h"

typedef struct Call Call;

/* The lists below give each enum and its names, in the order in which COMMAND prints them. */
#define COMMAND_FLAGS(X)                                                                           \
    X(WRITE, "write")                                                                              \
    X(READONLY, "readonly")                                                                        \
    X(DENYOOM, "denyoom")                                                                          \
    X(MODULE, "module")                                                                            \
    X(ADMIN, "admin")                                                                              \
    X(PUBSUB, "pubsub")                                                                            \
    X(NOSCRIPT, "noscript")                                                                        \
    X(BLOCKING, "blocking")                                                                        \
    X(LOADING, "loading")                                                                          \
    X(STALE, "stale")                                                                              \
    X(SKIP_MONITOR, "skip_monitor")                                                                \
    X(SKIP_SLOWLOG, "skip_slowlog")                                                                \
    X(ASKING, "asking")                                                                            \
    X(FAST, "fast")                                                                                \
    X(NO_AUTH, "no_auth")                                                                          \
    X(NO_MANDATORY_KEYS, "no_mandatory_keys")                                                      \
    X(NO_ASYNC_LOADING, "no_async_loading")                                                        \
    X(NO_MULTI, "no_multi")                                                                        \
    X(ALLOW_BUSY, "allow_busy")

#define ACL_CATEGORIES(X)                                                                          \
    X(KEYSPACE, "keyspace")                                                                        \
    X(READ, "read")                                                                                \
    X(WRITE, "write")                                                                              \
    X(SET, "set")                                                                                  \
    X(SORTEDSET, "sortedset")                                                                      \
    X(LIST, "list")                                                                                \
    X(HASH, "hash")                                                                                \
    X(STRING, "string")                                                                            \
    X(ARRAY, "array")                                                                              \
    X(BITMAP, "bitmap")                                                                            \
    X(HYPERLOGLOG, "hyperloglog")                                                                  \
    X(GEO, "geo")                                                                                  \
    X(STREAM, "stream")                                                                            \
    X(PUBSUB, "pubsub")                                                                            \
    X(ADMIN, "admin")                                                                              \
    X(FAST, "fast")                                                                                \
    X(SLOW, "slow")                                                                                \
    X(BLOCKING, "blocking")                                                                        \
    X(DANGEROUS, "dangerous")                                                                      \
    X(CONNECTION, "connection")                                                                    \
    X(TRANSACTION, "transaction")                                                                  \
    X(SCRIPTING, "scripting")

#define KEY_FLAGS(X)                                                                               \
    X(RO, "RO")                                                                                    \
    X(RW, "RW")                                                                                    \
    X(OW, "OW")                                                                                    \
    X(RM, "RM")                                                                                    \
    X(ACCESS, "access")                                                                            \
    X(UPDATE, "update")                                                                            \
    X(INSERT, "insert")                                                                            \
    X(DELETE, "delete")                                                                            \
    X(NOT_KEY, "not_key")                                                                          \
    X(INCOMPLETE, "incomplete")                                                                    \
    X(VARIABLE, "variable_flags")

#define AS_COMMAND_BIT(id, name) CMD_##id##_BIT,
#define AS_COMMAND_FLAG(id, name) CMD_##id = 1 << CMD_##id##_BIT,
#define AS_ACL_BIT(id, name) ACL_##id##_BIT,
#define AS_ACL_FLAG(id, name) ACL_##id = 1 << ACL_##id##_BIT,
#define AS_KEY_BIT(id, name) KEY_##id##_BIT,
#define AS_KEY_FLAG(id, name) KEY_##id = 1 << KEY_##id##_BIT,
enum { COMMAND_FLAGS(AS_COMMAND_BIT) };
enum { COMMAND_FLAGS(AS_COMMAND_FLAG) };
/* Flags that COMMAND does not show. */
enum {
    CMD_UNEVEN = 1 << 21,          /* CMD_FAST, yet may be slow on a short request and reply */
    CMD_RUNS_SCRIPT = 1 << 26,     /* EVAL, FCALL and their like */
    CMD_MAY_WRITE = 1 << 27,       /* it is no write command, but can have effects */
    CMD_UNQUEUED = 1 << 28,        /* runs at once even after MULTI */
    CMD_RUNS_QUEUE = 1 << 29,      /* EXEC */
    CMD_FOR_SUBSCRIBERS = 1 << 30, /* allowed to a RESP2 client with subscriptions */
};
enum { ACL_CATEGORIES(AS_ACL_BIT) ACL_OWN_CATEGORIES, ACL_MAX_CATEGORIES = 64 };
enum { ACL_CATEGORIES(AS_ACL_FLAG) };
enum { KEY_FLAGS(AS_KEY_BIT) };
enum { KEY_FLAGS(AS_KEY_FLAG) };

typedef enum {
    SPEC_UNUSED,
    SPEC_RANGE,      /* arguments `first` to `last`, which if negative counts from the end */
    SPEC_COUNTED,    /* argument `first` says how many keys follow it */
    SPEC_AFTER_WORD, /* the argument after `keyword`, which is sought from `first` on */
    SPEC_HALF,       /* likewise, the first half of the arguments after it */
    SPEC_OR_LIST,    /* MIGRATE's two: argument `first`, unless that is empty and there is */
    SPEC_LIST,       /* a list, which runs from the option KEYS to the end */
    SPEC_UNKNOWN,    /* only the row's `find_key` or the command's `find_keys` can tell */
} KeySpecKind;

/* A run of keys among the arguments. */
typedef struct {
    uint8_t kind;
    int8_t first, last, step;
    uint16_t flags;
    const char *keyword;
} KeySpec;

// clang-format off
#define KEY_AT(index, flags) {SPEC_RANGE, index, index, 1, flags, NULL}
#define KEY_RANGE(first, last, step, flags) {SPEC_RANGE, first, last, step, flags, NULL}
#define KEY_COUNTED(index, step, flags) {SPEC_COUNTED, index, 0, step, flags, NULL}
#define KEY_AFTER(keyword, from, flags) {SPEC_AFTER_WORD, from, 0, 1, flags, keyword}
#define KEY_HALF_AFTER(keyword, from, flags) {SPEC_HALF, from, -1, 1, flags, keyword}
#define KEY_OR_LIST(index, flags) {SPEC_OR_LIST, index, index, 1, flags, NULL}
#define KEY_LIST(flags) {SPEC_LIST, -2, -1, 1, flags, "KEYS"}
#define KEY_UNKNOWN(flags) {SPEC_UNKNOWN, 0, 0, 1, flags, NULL}
#define KEYS(...) .keys = {__VA_ARGS__}
#define NO_KEYS .keys = {{0}}
// clang-format on

enum { COMMAND_MAX_KEY_SPECS = 3, COMMAND_MAX_COUNT = 2048 };

/* Which arguments are channels, or patterns of them, that its user must have. */
typedef enum {
    CHANNELS_NONE,
    CHANNEL_FIRST,
    CHANNELS_ALL,
    CHANNEL_PATTERNS,
    CHANNELS_ASKED, /* of the command's extension */
} ChannelUse;

/* What bounds the size of a result that is made of the keys which the command only reads. */
typedef enum {
    SOURCES_ALL,
    SOURCES_FIRST,
    SOURCES_LEAST,
    SOURCES_PART, /* only the handler can tell: see exec/demand.h */
} SourceUse;

/*   {"getrange", getrange, 4, CMD_READONLY, ACL_STRING, "2.4.0", "key start:int end:int",
 *    "Returns part of a string.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))},
 *
 * In `syntax`, an upper-case word is a keyword and a lower-case one a value, [a] is optional,
 * <a | b> and [a | b] are choices, and "..." repeats the item before it. A value is a key if it is
 * called key; otherwise a suffix gives any type but string: :key :int :double :time :pattern. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows read best in this order
typedef struct {
    const char *name;            /* in lower case; a subcommand's is "config|get" */
    void (*handler)(Call *call); /* NULL in a container that needs a subcommand */
    int arity;                   /* counts the name; negative means at least that many */
    unsigned flags;
    uint64_t categories; /* those that the flags imply are added at registration */
    const char *since;   /* the version of Redis that introduced it */
    const char *syntax;
    const char *summary;
    KeySpec keys[COMMAND_MAX_KEY_SPECS];
    const char *tips; /* optional: COMMAND's hints for cluster clients, with spaces between */
    /* Where `keys` says KEY_VARIABLE: the flags that these arguments come to. */
    unsigned (*key_flags)(const Str *argv, size_t argc);
    /* Where the last of `keys` is SPEC_UNKNOWN: the argument that is that key, or 0. */
    size_t (*find_key)(const Str *argv, size_t argc);
    /* Optional: loads what the handler will need inside its first key's value. It is called only
     * for a large value of type `prefetch_type`, and again and again until it returns false. */
    bool (*prefetch)(Prefetch *prefetch, const Str *argv, size_t argc);
    ValueType prefetch_type;
    ChannelUse channels;
    SourceUse sources;
} CommandRow;

typedef struct {
    uint64_t count, sum_us, max_us;
} SlowStats;

typedef struct {
    uint64_t calls, ticks, rejected, failed;
    uint64_t timed_calls;        /* those that `ticks` covers so far */
    struct Histogram *histogram; /* of each call's ticks, or NULL */
    SlowStats slow;              /* of those that entered the slow log */
} CommandStats;

/* Arguments that are keys, with their KEY_ flags, or channels. The caller frees `all`. */
typedef struct {
    struct Place {
        size_t index;
        unsigned flags;
    } * all;
    size_t count;
} Places;

enum { PLACE_PATTERN = 1 }; /* a channel's only flag */

typedef struct Command Command;
/* Adds a request's keys. Returns false if it lacks some that it must have. */
typedef bool KeyFinder(const Command *command, const Str *argv, size_t argc, Places *keys);

struct Command {
    CommandRow row;
    CommandStats stats;
    bool has_sole_key; /* its first argument, as with most */
    size_t id;         /* commands and subcommands are numbered together, from 0 */
    /* What requests must call it, or its container, if not by its own name. */
    const char *new_name;
    const char *group;
    Command *parent, *subcommands, *next;
    struct Extension *extension; /* a module's command has one: see exec/extension.h */
    KeyFinder *find_keys;        /* if set, the row's one spec is SPEC_UNKNOWN, and this is asked */
};

/* A container must be registered before its subcommands. `group` is as COMMAND DOCS names it. */
void command_register(const char *group, const CommandRow *rows, size_t count);

/* ---- Commands that come and go while the server runs ---- */

/* Whether a request or a rule could mean another command by that name. `parent` may be NULL. */
bool command_is_taken(const Command *parent, Str name);
/* The row has the bare name, which is copied and must not be taken. NULL if the table is full. */
Command *command_add(Command *parent, const CommandRow *row);
/* Gives it either COMMAND_MAX_KEY_SPECS specs, or a finder. */
void command_set_keys(Command *command, const KeySpec *specs, KeyFinder *finder);
/* Takes it out of reach, after its subcommands. A command is never freed, since queued requests and
 * clients point to it: it gets this handler, and is used again by the next to be added by its name.
 */
void command_retire(Command *command, void (*handler)(Call *call));

/* ---- Finding commands ---- */

/* The first top-level command. The rest follow by `next`, in the order of registration. */
Command *command_first(void);

/* NULL past the last. It also gives those that have been renamed out of reach, or retired. */
Command *command_with_id(size_t id);

/* `name` must be free. An empty one takes the command out of reach, and out of command_first. */
void command_rename(Command *command, Str name);
/* As command_find would if nothing were renamed. */
Command *command_find_original(Str name);

/* The command, or a subcommand's container. */
static inline const Command *command_top(const Command *command) {
    return command->parent ? command->parent : command;
}

/* By name, in either case. NULL if there is none. */
Command *command_find(Str name);
Command *command_find_sub(const Command *container, Str name);
/* Takes "get" or "config|get". */
Command *command_find_by_full_name(Str name);

/* The command or subcommand that a request names, or NULL. */
Command *command_resolve(const Str *argv, size_t argc);

/* Whether it is MIGRATE, under any name. */
static inline bool command_moves_keys(const Command *command) {
    return command->row.keys[0].kind == SPEC_OR_LIST;
}

static inline bool command_accepts(const Command *command, size_t argc) {
    int arity = command->row.arity;
    return arity < 0 ? argc >= (size_t)-arity : argc == (size_t)arity;
}

/* The arguments first, first + step, ... below end. */
typedef struct {
    size_t first, end, step;
} KeyRange;

/* Where a spec's keys lie in a request. Empty if the request gives a count that cannot be right. */
KeyRange command_key_range(const KeySpec *spec, const Str *argv, size_t argc);
/* The same for each of the command's specs, `find_key` included. Returns false if the request lacks
 * keys that it must have. */
bool command_find_keys(const Command *command, const Str *argv, size_t argc,
                       KeyRange ranges[COMMAND_MAX_KEY_SPECS]);

/* Every key of a request whose arity is right, whatever the command. Returns false likewise. */
bool command_list_keys(const Command *command, const Str *argv, size_t argc, Places *keys);
void command_add_place(Places *places, size_t index, unsigned flags);

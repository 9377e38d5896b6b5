/* A type with every method. A shelf is a list of strings. Each call of a method is noted in a
 * diary. With the argument "careless", the module does not handle errors of reading. With "old", it
 * has only the first version of each method. With "fail", its OnLoad makes a key and then fails. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "support.h"

enum { ENCODING = 3, DIARY_BYTES = 4096 };

typedef struct {
    size_t count;
    RedisModuleString **items;
} Shelf;

static RedisModuleType *shelf_type, *plain_type, *mute_type;
static pthread_t main_thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the next two */
static char diary[DIARY_BYTES];
static long long shelves;
static long long globals[3]; /* by their place in a file */
static RedisModuleKey *kept_key;
static Shelf *kept;
static RedisModuleCtx *keeper;
static RedisModuleBlockedClient *grabber;

static void note(const char *what, const RedisModuleString *key, long long number) {
    pthread_mutex_lock(&lock);
    size_t len = strlen(diary);
    snprintf(diary + len, sizeof diary - len, "%s%s:%s:%lld", len ? " " : "", what,
             key ? text_of(key) : "", number);
    pthread_mutex_unlock(&lock);
}

static long long count_shelves(int change) {
    pthread_mutex_lock(&lock);
    long long count = shelves += change;
    pthread_mutex_unlock(&lock);
    return count;
}

static Shelf *shelf_create(void) {
    count_shelves(1);
    return RedisModule_Calloc(1, sizeof(Shelf));
}

static void shelf_add(Shelf *shelf, RedisModuleString *item) {
    shelf->items = RedisModule_Realloc(shelf->items, (shelf->count + 1) * sizeof(void *));
    shelf->items[shelf->count++] = item;
}

static int begins_with(const Shelf *shelf, const char *word) {
    return shelf->count > 0 && is_word(shelf->items[0], word);
}

/* ---- Methods ---- */

static void shelf_free(void *value) {
    Shelf *shelf = value;
    note(pthread_equal(pthread_self(), main_thread) ? "free" : "free-aside", NULL,
         (long long)shelf->count);
    for (size_t i = 0; i < shelf->count; i++) RedisModule_FreeString(NULL, shelf->items[i]);
    RedisModule_Free(shelf->items);
    RedisModule_Free(shelf);
    count_shelves(-1);
}

/* Before the items comes one of each kind of thing that can be saved. */
static void save(RedisModuleIO *io, void *value) {
    const Shelf *shelf = value;
    note("save", RedisModule_GetKeyNameFromIO(io), RedisModule_GetDbIdFromIO(io));
    RedisModule_SaveSigned(io, -5);
    RedisModule_SaveFloat(io, 1.5F);
    RedisModule_SaveDouble(io, -INFINITY);
    RedisModule_SaveLongDouble(io, 1.0L / 3);
    RedisModule_SaveStringBuffer(io, "1234", 4);
    RedisModule_SaveUnsigned(io, shelf->count);
    for (size_t i = 0; i < shelf->count; i++) RedisModule_SaveString(io, shelf->items[i]);
}

static int load_samples(RedisModuleIO *io) {
    int are_right = RedisModule_LoadSigned(io) == -5 && RedisModule_LoadFloat(io) == 1.5F &&
                    RedisModule_LoadDouble(io) == -INFINITY &&
                    RedisModule_LoadLongDouble(io) == 1.0L / 3;
    size_t len = 0;
    char *bytes = RedisModule_LoadStringBuffer(io, &len);
    are_right = are_right && len == 4 && memcmp(bytes, "1234", len) == 0;
    RedisModule_Free(bytes);
    return are_right;
}

static void *load(RedisModuleIO *io, int encoding) {
    note("load", RedisModule_GetKeyNameFromIO(io), RedisModule_GetDbIdFromIO(io));
    RedisModuleCtx *ctx = RedisModule_GetContextFromIO(io);
    RedisModule_AutoMemory(ctx);
    RedisModule_CreateString(ctx, "freed with the context", 5);
    if (encoding > ENCODING) {
        RedisModule_LogIOError(io, "warning", "encoding %d is too new", encoding);
        return NULL;
    }
    int are_right = load_samples(io);
    uint64_t count = RedisModule_LoadUnsigned(io);
    Shelf *shelf = shelf_create();
    for (RedisModuleString *item; shelf->count < count && (item = RedisModule_LoadString(io));)
        shelf_add(shelf, item);
    if (are_right && !RedisModule_IsIOError(io)) return shelf;
    shelf_free(shelf);
    return NULL;
}

static void digest(RedisModuleDigest *sum, void *value) {
    const Shelf *shelf = value;
    note("digest", RedisModule_GetKeyNameFromDigest(sum), RedisModule_GetDbIdFromDigest(sum));
    for (size_t i = 0; i < shelf->count; i++) {
        size_t len;
        const char *bytes = RedisModule_StringPtrLen(shelf->items[i], &len);
        RedisModule_DigestAddLongLong(sum, (long long)i);
        RedisModule_DigestAddStringBuffer(sum, bytes, len);
        RedisModule_DigestEndSequence(sum);
    }
}

static size_t usage(const void *value) { return 1000000 * ((const Shelf *)value)->count; }

static size_t usage2(RedisModuleKeyOptCtx *keys, const void *value, size_t samples) {
    note("usage2", RedisModule_GetKeyNameFromOptCtx(keys), (long long)samples);
    return usage(value);
}

static size_t effort(UNUSED RedisModuleString *key, const void *value) {
    return ((const Shelf *)value)->count;
}

static size_t effort2(UNUSED RedisModuleKeyOptCtx *keys, const void *value) {
    return effort(NULL, value);
}

static void unlink1(RedisModuleString *key, UNUSED const void *value) { note("unlink", key, 0); }

/* The shelf "bequeath KEY" leaves its first item to that key's. */
static void unlink2(RedisModuleKeyOptCtx *keys, const void *value) {
    note("unlink2", RedisModule_GetKeyNameFromOptCtx(keys), RedisModule_GetDbIdFromOptCtx(keys));
    const Shelf *shelf = value;
    if (!begins_with(shelf, "bequeath")) return;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(NULL);
    RedisModuleKey *heir = RedisModule_OpenKey(ctx, shelf->items[1], REDISMODULE_READ);
    shelf_add(RedisModule_ModuleTypeGetValue(heir),
              RedisModule_CreateStringFromString(NULL, shelf->items[0]));
    RedisModule_CloseKey(heir);
    RedisModule_FreeThreadSafeContext(ctx);
}

static void *duplicate(const Shelf *shelf) {
    if (begins_with(shelf, "unique")) return NULL;
    Shelf *twin = shelf_create();
    for (size_t i = 0; i < shelf->count; i++)
        shelf_add(twin, RedisModule_CreateStringFromString(NULL, shelf->items[i]));
    return twin;
}

static void *copy(RedisModuleString *from, RedisModuleString *to, const void *value) {
    note("from", from, 0);
    note("to", to, 0);
    return duplicate(value);
}

static void *copy2(RedisModuleKeyOptCtx *keys, const void *value) {
    note("from2", RedisModule_GetKeyNameFromOptCtx(keys), RedisModule_GetDbIdFromOptCtx(keys));
    note("to2", RedisModule_GetToKeyNameFromOptCtx(keys), RedisModule_GetToDbIdFromOptCtx(keys));
    return duplicate(value);
}

static void save_global(RedisModuleIO *io, int when) { RedisModule_SaveSigned(io, globals[when]); }

static void save_global2(RedisModuleIO *io, int when) {
    if (globals[when]) save_global(io, when);
}

static int load_global(RedisModuleIO *io, UNUSED int encoding, int when) {
    globals[when] = RedisModule_LoadSigned(io);
    note("global", NULL, count_shelves(0));
    return globals[when] < 0 ? REDISMODULE_ERR : REDISMODULE_OK;
}

static void defrag(UNUSED RedisModuleDefragCtx *ctx) {}

/* ---- Commands ---- */

static RedisModuleKey *open_key(RedisModuleCtx *ctx, RedisModuleString *name, int mode) {
    RedisModule_AutoMemory(ctx);
    return RedisModule_OpenKey(ctx, name, mode);
}

static Shelf *shelf_of(RedisModuleString **items, int count) {
    Shelf *shelf = shelf_create();
    for (int i = 0; i < count; i++)
        shelf_add(shelf, RedisModule_CreateStringFromString(NULL, items[i]));
    return shelf;
}

static int reply_items(RedisModuleCtx *ctx, const Shelf *shelf) {
    if (!shelf) return RedisModule_ReplyWithNull(ctx);
    RedisModule_ReplyWithArray(ctx, (long)shelf->count);
    for (size_t i = 0; i < shelf->count; i++) RedisModule_ReplyWithString(ctx, shelf->items[i]);
    return REDISMODULE_OK;
}

static int put(RedisModuleCtx *ctx, RedisModuleString **argv, int argc, RedisModuleType *type) {
    RedisModule_ModuleTypeSetValue(open_key(ctx, argv[1], REDISMODULE_WRITE), type,
                                   shelf_of(argv + 2, argc - 2));
    RedisModule_ReplicateVerbatim(ctx);
    return reply_ok(ctx);
}

/* SHELF.SET key item ..., and the same for the other two types */
COMMAND(set) { return put(ctx, argv, argc, shelf_type); }
COMMAND(set_plain) { return put(ctx, argv, argc, plain_type); }
COMMAND(set_mute) { return put(ctx, argv, argc, mute_type); }

/* SHELF.ADD key item. It opens the key only for reading, as careless modules do. */
COMMAND(add) {
    RedisModuleKey *key = open_key(ctx, argv[1], REDISMODULE_READ);
    if (RedisModule_KeyType(key) != REDISMODULE_KEYTYPE_MODULE ||
        RedisModule_ModuleTypeGetType(key) != shelf_type)
        return RedisModule_ReplyWithError(ctx, REDISMODULE_ERRORMSG_WRONGTYPE);
    shelf_add(RedisModule_ModuleTypeGetValue(key),
              RedisModule_CreateStringFromString(NULL, argv[2]));
    RedisModule_ReplicateVerbatim(ctx);
    return reply_ok(ctx);
}

/* SHELF.GET key */
COMMAND(get) {
    return reply_items(ctx,
                       RedisModule_ModuleTypeGetValue(open_key(ctx, argv[1], REDISMODULE_READ)));
}

/* SHELF.REPLACE key mode item ... answers with the old items. */
COMMAND(replace) {
    RedisModuleKey *key = open_key(ctx, argv[1], (int)integer_of(argv[2]));
    void *old = NULL, *shelf = shelf_of(argv + 3, argc - 3);
    int status = RedisModule_ModuleTypeReplaceValue(key, shelf_type, shelf, &old);
    reply_items(ctx, old);
    shelf_free(status == REDISMODULE_OK ? old : shelf);
    return REDISMODULE_OK;
}

/* SHELF.UNLINK key */
COMMAND(unlink_key) {
    RedisModule_UnlinkKey(open_key(ctx, argv[1], REDISMODULE_WRITE));
    return reply_ok(ctx);
}

/* SHELF.KEEP key leaves it open, and SHELF.FINISH item changes its value and closes it. */
COMMAND(keep) {
    keeper = RedisModule_GetDetachedThreadSafeContext(ctx);
    kept_key = RedisModule_OpenKey(keeper, argv[1], REDISMODULE_READ);
    kept = RedisModule_ModuleTypeGetValue(kept_key);
    return reply_ok(ctx);
}

COMMAND(finish) {
    shelf_add(kept, RedisModule_CreateStringFromString(NULL, argv[1]));
    RedisModule_CloseKey(kept_key);
    RedisModule_FreeThreadSafeContext(keeper);
    return reply_ok(ctx);
}

/* SHELF.GRAB key [BLOCK [item]] keeps only the pointer, and replicates the item's adding.
 * SHELF.POKE item [key] changes the value through that, with the key open or else its client still
 * blocked. */
COMMAND(grab) {
    kept = RedisModule_ModuleTypeGetValue(open_key(ctx, argv[1], REDISMODULE_READ));
    if (argc == 2) return reply_ok(ctx);
    grabber = RedisModule_BlockClient(ctx, NULL, NULL, NULL, 0);
    return argc == 4 ? RedisModule_Replicate(ctx, "SHELF.ADD", "ss", argv[1], argv[3])
                     : REDISMODULE_OK;
}

COMMAND(poke) {
    if (argc == 3) open_key(ctx, argv[2], REDISMODULE_WRITE);
    shelf_add(kept, RedisModule_CreateStringFromString(NULL, argv[1]));
    if (argc == 2) RedisModule_UnblockClient(grabber, NULL);
    return reply_ok(ctx);
}

/* SHELF.SNEAK key item adds to the grabbed value without opening its key. So does SHELF.NUDGE,
 * which at least declares it. */
COMMAND(sneak) {
    shelf_add(kept, RedisModule_CreateStringFromString(NULL, argv[2]));
    RedisModule_Replicate(ctx, "SHELF.ADD", "ss", argv[1], argv[2]);
    return reply_ok(ctx);
}

/* SHELF.BALLAST key bytes: a value that is all the module's own allocation. */
COMMAND(ballast) {
    Shelf *shelf = shelf_create();
    shelf->items = RedisModule_Alloc((size_t)integer_of(argv[2]));
    RedisModule_ModuleTypeSetValue(open_key(ctx, argv[1], REDISMODULE_WRITE), shelf_type, shelf);
    return reply_ok(ctx);
}

/* SHELF.PACK key */
COMMAND(pack) {
    void *shelf = RedisModule_ModuleTypeGetValue(open_key(ctx, argv[1], REDISMODULE_READ));
    return RedisModule_ReplyWithString(ctx,
                                       RedisModule_SaveDataTypeToString(ctx, shelf, shelf_type));
}

/* SHELF.UNPACK bytes [encoding] */
COMMAND(unpack) {
    Shelf *shelf = argc == 2 ? RedisModule_LoadDataTypeFromString(argv[1], shelf_type)
                             : RedisModule_LoadDataTypeFromStringEncver(argv[1], shelf_type,
                                                                        (int)integer_of(argv[2]));
    reply_items(ctx, shelf);
    if (shelf) shelf_free(shelf);
    return REDISMODULE_OK;
}

/* SHELF.GLOBALS [before after] */
COMMAND(access_globals) {
    RedisModule_ReplyWithArray(ctx, 2);
    for (int when = 1; when <= 2; when++) {
        if (argc == 3) globals[when] = integer_of(argv[when]);
        RedisModule_ReplyWithLongLong(ctx, globals[when]);
    }
    return REDISMODULE_OK;
}

/* SHELF.DIARY empties it. */
COMMAND(read_diary) {
    pthread_mutex_lock(&lock);
    RedisModule_ReplyWithCString(ctx, diary);
    diary[0] = '\0';
    pthread_mutex_unlock(&lock);
    return REDISMODULE_OK;
}

COMMAND(count) { return RedisModule_ReplyWithLongLong(ctx, count_shelves(0)); }

/* ---- Loading ---- */

static RedisModuleTypeMethods first_methods = {1, load, save, .free = shelf_free};

COMMAND(create_late) {
    return RedisModule_ReplyWithLongLong(
        ctx, RedisModule_CreateDataType(ctx, "shelf-new", 0, &first_methods) != NULL);
}

static int takes_a_bad_type(RedisModuleCtx *ctx) {
    static const char *const names[] = {"short", "far-too-long", "shelf.dot"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (RedisModule_CreateDataType(ctx, names[i], 0, &first_methods)) return 1;
    return RedisModule_CreateDataType(ctx, "shelf-neg", -1, &first_methods) ||
           RedisModule_CreateDataType(ctx, "shelf-big", 1024, &first_methods) ||
           RedisModule_CreateDataType(ctx, "shelf-nil", 0, &(RedisModuleTypeMethods){0});
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"shelf.set", set, "write deny-oom", 1},
        {"shelf.setplain", set_plain, "write", 1},
        {"shelf.setmute", set_mute, "write", 1},
        {"shelf.add", add, "write", 1},
        {"shelf.get", get, "readonly", 1},
        {"shelf.replace", replace, "write", 1},
        {"shelf.unlink", unlink_key, "write", 1},
        {"shelf.keep", keep, "readonly", 1},
        {"shelf.finish", finish, "", 0},
        {"shelf.grab", grab, "readonly", 1},
        {"shelf.sneak", sneak, "write", 0},
        {"shelf.nudge", sneak, "write", 1},
        {"shelf.poke", poke, "", 0},
        {"shelf.ballast", ballast, "write deny-oom", 1},
        {"shelf.pack", pack, "readonly", 1},
        {"shelf.unpack", unpack, "", 0},
        {"shelf.globals", access_globals, "", 0},
        {"shelf.diary", read_diary, "", 0},
        {"shelf.count", count, "", 0},
        {"shelf.late", create_late, "", 0},
    };
    if (set_up(ctx, "shelf", commands, COUNT_OF(commands))) return REDISMODULE_ERR;
    const char *manner = argc > 0 ? text_of(argv[0]) : "";
    main_thread = pthread_self();
    if (strcmp(manner, "careless") != 0)
        RedisModule_SetModuleOptions(ctx, REDISMODULE_OPTIONS_HANDLE_IO_ERRORS);
    RedisModuleTypeMethods methods = {strcmp(manner, "old") == 0 ? 3 : 5,
                                      load,
                                      save,
                                      NULL,
                                      usage,
                                      digest,
                                      shelf_free,
                                      load_global,
                                      save_global,
                                      REDISMODULE_AUX_BEFORE_RDB | REDISMODULE_AUX_AFTER_RDB,
                                      effort,
                                      unlink1,
                                      copy,
                                      NULL,
                                      usage2,
                                      effort2,
                                      unlink2,
                                      copy2,
                                      save_global2};
    shelf_type = RedisModule_CreateDataType(ctx, "shelf_ty1", ENCODING, &methods);
    methods.version = 1;
    methods.digest = NULL;
    plain_type = RedisModule_CreateDataType(ctx, "Shelf-Pln", 0, &methods);
    mute_type = RedisModule_CreateDataType(ctx, "shelfmute", 0,
                                           &(RedisModuleTypeMethods){1, .free = shelf_free});
    if (strcmp(manner, "fail") == 0) {
        RedisModule_ModuleTypeSetValue(open_key(ctx, argv[0], REDISMODULE_WRITE), shelf_type,
                                       shelf_create());
        return REDISMODULE_ERR;
    }
    return !shelf_type || !plain_type || takes_a_bad_type(ctx) ||
           RedisModule_RegisterDefragFunc(ctx, defrag) ||
           RedisModule_RegisterDefragCallbacks(ctx, defrag, defrag);
}

/* Creating and running modules' commands. Each is an ordinary row of the command table, so all that
 * works from the table treats it as it does the server's own. */
#include "module/command/command.h"

#include <errno.h>
#include <stdalign.h>

#include "base/mem.h"
#include "cluster/cluster.h"
#include "exec/acl/acl.h"
#include "exec/acl/command_set.h"
#include "module/parts.h"
#include "module/string.h"
#include "module/type/lending.h"

typedef struct {
    Link link;
    alignas(max_align_t) char bytes[];
} Copy;

static Chain commands;
/* By bit. A category outlasts its module, since users' rules name it. */
static const Module *category_owners[ACL_MAX_CATEGORIES];
static size_t settled_category_count; /* those after them go if the present load fails */

void *module_command_alloc(RedisModuleCommand *command, size_t size) {
    Copy *copy = mem_zalloc(sizeof *copy + size);
    chain_append(&command->copies, &copy->link);
    return copy->bytes;
}

const char *module_command_copy_text(RedisModuleCommand *command, const char *text) {
    size_t size = text ? strlen(text) + 1 : 0;
    return text ? memcpy(module_command_alloc(command, size), text, size) : NULL;
}

/* ---- Running ---- */

void module_command_invoke(RedisModuleCtx *ctx, RedisModuleCmdFunc function, const Str *argv,
                           size_t argc) {
    LentArguments lent;
    module_string_lend_all(&lent, argv, argc);
    context_enter(ctx);
    function(ctx, lent.items, lent.count);
    context_leave(ctx);
    module_string_take_all_back(&lent);
}

static bool may_run_internal(const Call *call) {
    return call->client->mode & (MODE_REPLAY | MODE_MODULE);
}

/* The arity is checked again, since the module may have been replaced while the call was queued. */
static FLATTEN void run(Call *call) {
    RedisModuleCommand *command = module_command_of(call->command);
    call_own_effects(call); /* which are those that it asks for */
    command->hidden.len = 0;
    if (UNLIKELY(!command->function ||
                 (command->extension.is_internal && !may_run_internal(call)))) {
        call_unknown_error(call);
    } else if (UNLIKELY(!command_accepts(call->command, call->argc))) {
        call_arity_error(call);
    } else {
        lending_before_command(call);
        RedisModuleCtx ctx;
        context_init(&ctx, command->module, call, 0);
        module_command_invoke(&ctx, command->function, call->argv, call->argc);
    }
}

static const char *get_current_command_name(RedisModuleCtx *ctx) {
    return ctx && ctx->call ? ctx->call->command->row.name : NULL;
}

static int redact_argument(RedisModuleCtx *ctx, int index) {
    const Call *call = ctx ? ctx->call : NULL;
    if (!call || !call->command->extension || index < 1 || (size_t)index >= call->argc)
        return REDISMODULE_ERR;
    Buf *hidden = &module_command_of(call->command)->hidden;
    while (hidden->len <= (size_t)index) buf_append_char(hidden, false);
    hidden->ptr[index] = true;
    return REDISMODULE_OK;
}

static bool hides(const Command *command, size_t index) {
    const Buf *hidden = &module_command_of(command)->hidden;
    return index < hidden->len && hidden->ptr[index];
}

/* ---- Creating ---- */

/* The flags that are no concern of the row lie above its own. */
#define FINDS_KEYS (UINT64_C(1) << 32)
#define FINDS_CHANNELS (UINT64_C(1) << 33)
#define NOT_IN_CLUSTER (UINT64_C(1) << 34)
#define INTERNAL (UINT64_C(1) << 35)

static uint64_t flag_named(Str word) {
    static const struct {
        const char *name;
        uint64_t flags;
    } all[] = {
        {"write", CMD_WRITE},
        {"readonly", CMD_READONLY},
        {"admin", CMD_ADMIN},
        {"deny-oom", CMD_DENYOOM},
        {"deny-script", CMD_NOSCRIPT},
        {"allow-loading", CMD_LOADING},
        {"allow-stale", CMD_STALE},
        {"allow-busy", CMD_ALLOW_BUSY},
        {"pubsub", CMD_PUBSUB},
        {"blocking", CMD_BLOCKING},
        {"fast", CMD_FAST},
        {"no-monitor", CMD_SKIP_MONITOR},
        {"no-slowlog", CMD_SKIP_SLOWLOG},
        {"no-auth", CMD_NO_AUTH},
        {"no-mandatory-keys", CMD_NO_MANDATORY_KEYS},
        {"may-replicate", CMD_MAY_WRITE},
        {"getkeys-api", FINDS_KEYS},
        {"getchannels-api", FINDS_CHANNELS},
        {"no-cluster", NOT_IN_CLUSTER},
        {"internal", INTERNAL | CMD_NOSCRIPT},
        /* These two change nothing here. */
        {"random", CMD_MODULE},
        {"touches-arbitrary-keys", CMD_MODULE},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (str_is(word, all[i].name)) return all[i].flags;
    return 0;
}

/* Takes words with spaces between. Fails at one for which `meaning` gives 0. */
static bool parse_words(const char *text, uint64_t (*meaning)(Str word), uint64_t *bits) {
    *bits = 0;
    for (const char *at = text ? text : ""; *(at += strspn(at, " "));) {
        Str word = {at, strcspn(at, " ")};
        if (!meaning(word)) return false;
        *bits |= meaning(word);
        at += word.len;
    }
    return true;
}

static void set_legacy_keys(RedisModuleCommand *command, int first, int last, int step) {
    if (first > 0) {
        command->spec_count = 1;
        command->specs = module_command_alloc(command, sizeof *command->specs);
        *command->specs = (RedisModuleCommandKeySpec){
            .flags =
                KEY_RW | KEY_ACCESS | KEY_UPDATE | (command->finds_own_keys ? KEY_VARIABLE : 0),
            .begin_search_type = REDISMODULE_KSPEC_BS_INDEX,
            .bs.index.pos = first,
            .find_keys_type = REDISMODULE_KSPEC_FK_RANGE,
            .fk.range = {.lastkey = last < 0 ? last : last - first, .keystep = step},
        };
    }
    module_command_install_keys(command);
}

/* Returns why not, or NULL. */
static const char *add(Module *module, Command *parent, const char *name,
                       RedisModuleCmdFunc function, const char *flag_words) {
    uint64_t flags;
    if (!module->is_loading || !module->name) return "it is not the time for that";
    if (!*name || strpbrk(name, " \r\n|@=,")) return "the name is not allowed";
    if (!parse_words(flag_words, flag_named, &flags)) return "one of its flags is unknown";
    if (flags & NOT_IN_CLUSTER && cluster_is_enabled()) return "it does not work in a cluster";
    if (command_is_taken(parent, str_from(name))) return "the name is taken";

    CommandRow row = {name, run, !function || parent ? -2 : -1,
                      .flags = (unsigned)flags | CMD_MODULE | CMD_UNEVEN, .syntax = ""};
    Command *added = command_add(parent, &row);
    if (!added) return "there are too many commands";
    RedisModuleCommand *command = mem_alloc(sizeof *command);
    *command = (RedisModuleCommand){
        {.module = module->name,
         .is_internal = flags & INTERNAL,
         .hides = hides,
         .describe_specs = module_command_describe_specs,
         .describe_docs = module_command_describe_docs},
        added,
        module,
        function,
        .finds_own_keys = function && flags & FINDS_KEYS,
        .finds_own_channels = function && flags & FINDS_CHANNELS,
    };
    added->extension = &command->extension;
    chain_prepend(&commands, &command->link);
    return NULL;
}

static RedisModuleCommand *newest(void) {
    return CHAIN_ITEM(commands.first, RedisModuleCommand, link);
}

static int create(Module *module, Command *parent, const char *name, RedisModuleCmdFunc function,
                  const char *flags, int first, int last, int step) {
    const char *refusal = add(module, parent, name, function, flags);
    if (refusal) module_note_fault(module, "the command %s was refused, since %s", name, refusal);
    else set_legacy_keys(newest(), first, last, step);
    return api_status(!refusal);
}

static int create_command(RedisModuleCtx *ctx, const char *name, RedisModuleCmdFunc function,
                          const char *flags, int first, int last, int step) {
    return create(ctx->module, NULL, name, function, flags, first, last, step);
}

static int create_subcommand(RedisModuleCommand *parent, const char *name,
                             RedisModuleCmdFunc function, const char *flags, int first, int last,
                             int step) {
    if (parent->function || parent->command->parent) return REDISMODULE_ERR;
    return create(parent->module, parent->command, name, function, flags, first, last, step);
}

static RedisModuleCommand *get_command(RedisModuleCtx *ctx, const char *name) {
    const Command *found = command_find_by_full_name(str_from(name));
    RedisModuleCommand *command = found && found->extension ? module_command_of(found) : NULL;
    return command && command->module == ctx->module ? command : NULL;
}

/* ---- ACL categories ---- */

static bool is_category_name(const char *name) {
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                       "0123456789_-")];
}

static int add_acl_category(RedisModuleCtx *ctx, const char *name) {
    if (!ctx->module->is_loading || !is_category_name(name)) return api_fail(EINVAL);
    uint64_t category = acl_category_named(str_from(name));
    if (!category && !(category = acl_category_add(name))) return api_fail(ENOMEM);
    int bit = __builtin_ctzll(category);
    if (bit < ACL_OWN_CATEGORIES || category_owners[bit]) return api_fail(EBUSY);
    category_owners[bit] = ctx->module;
    return REDISMODULE_OK;
}

static int set_acl_categories(RedisModuleCommand *command, const char *names) {
    uint64_t categories;
    if (!command || !command->module->is_loading ||
        !parse_words(names, acl_category_named, &categories))
        return REDISMODULE_ERR;
    command->command->row.categories = categories;
    return REDISMODULE_OK;
}

/* ---- Coming and going ---- */

static void destroy(RedisModuleCommand *command) {
    command_retire(command->command, call_unknown_error);
    chain_remove(&commands, &command->link);
    CHAIN_EACH (Copy, copy, &command->copies, link) mem_free(copy);
    buf_free(&command->hidden);
    mem_free(command);
}

static void begin_load(UNUSED Module *module) { settled_category_count = acl_category_count(); }

/* The newest go first, so subcommands go before their container. */
static void forget(Module *module) {
    CHAIN_EACH (RedisModuleCommand, command, &commands, link)
        if (command->module == module) destroy(command);
    for (size_t bit = 0; bit < ACL_MAX_CATEGORIES; bit++)
        if (category_owners[bit] == module) category_owners[bit] = NULL;
    if (module->is_loading) acl_category_keep(settled_category_count);
}

static void announce(UNUSED const Module *module, UNUSED bool is_loaded) { acl_review_commands(); }

void module_register_commands(void) {
    static const ApiRow rows[] = {
        API(CreateCommand, create_command),
        API(CreateSubcommand, create_subcommand),
        API(GetCommand, get_command),
        API(AddACLCategory, add_acl_category),
        API(SetCommandACLCategories, set_acl_categories),
        API(GetCurrentCommandName, get_current_command_name),
        API(RedactClientCommandArgument, redact_argument),
    };
    static const ModuleHooks hooks = {begin_load, .forget = forget, .announce = announce};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}

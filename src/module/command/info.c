/* SetCommandInfo: what a module says of its command is checked, copied, and told by COMMAND. */
#include <errno.h>

#include "base/log.h"
#include "exec/describe.h"
#include "module/command/command.h"
#include "module/parts.h"
#include "resp/fields.h"

typedef RedisModuleCommandArg Arg;
typedef RedisModuleCommandKeySpec Spec;
typedef RedisModuleCommandHistoryEntry Revision;
typedef RedisModuleCommandInfoVersion Layout;

enum { MAX_ARG_DEPTH = 32 };

/* The module's header says how large its items are. Members that it lacks read as zero. */
#define ITEM(Type, array, item_size, index)                                                        \
    (*(Type *)read_item(&(Type){0}, sizeof(Type), array, item_size, index))

static void *read_item(void *out, size_t size, const void *array, size_t item_size, size_t index) {
    if (array) memcpy(out, (const char *)array + index * item_size, MIN(size, item_size));
    return out;
}

/* ---- Checking. Each returns what is wrong, or NULL. ---- */

static const char *check_spec(Spec spec) {
    uint64_t uses = spec.flags & (KEY_RO | KEY_RW | KEY_OW | KEY_RM);
    if (__builtin_popcountll(uses) != 1) return "a key spec needs one of RO, RW, OW and RM";
    if (__builtin_popcountll(spec.flags & (KEY_INSERT | KEY_DELETE | KEY_UPDATE)) > 1)
        return "a key spec has more than one of INSERT, DELETE and UPDATE";
    if (spec.begin_search_type > REDISMODULE_KSPEC_BS_KEYWORD ||
        spec.find_keys_type > REDISMODULE_KSPEC_FK_KEYNUM)
        return "a key spec has an unknown type of search";
    bool needs_keyword = spec.begin_search_type == REDISMODULE_KSPEC_BS_KEYWORD;
    return needs_keyword && !spec.bs.keyword.keyword ? "a key spec lacks its keyword" : NULL;
}

// NOLINTBEGIN(misc-no-recursion): MAX_ARG_DEPTH bounds it
static const char *check_args(const Arg *args, const Layout *layout, int depth) {
    if (depth > MAX_ARG_DEPTH) return "its arguments are nested too deeply";
    Arg arg;
    for (size_t i = 0; (arg = ITEM(Arg, args, layout->sizeof_arg, i)).name; i++) {
        bool is_key = arg.type == REDISMODULE_ARG_TYPE_KEY;
        if (arg.type > REDISMODULE_ARG_TYPE_BLOCK) return "an argument has an unknown type";
        if (arg.type == REDISMODULE_ARG_TYPE_PURE_TOKEN && !arg.token)
            return "an argument lacks its token";
        if (is_key ? arg.key_spec_index < 0 : arg.key_spec_index != 0 && arg.key_spec_index != -1)
            return "an argument has a wrong key_spec_index";
        if (arg.flags & ~(_REDISMODULE_CMD_ARG_NEXT - 1)) return "an argument has unknown flags";
        if ((arg.type >= REDISMODULE_ARG_TYPE_ONEOF) != (arg.subargs != NULL))
            return "subargs belong to ONEOF and BLOCK, and to nothing else";
        const char *fault = check_args(arg.subargs, layout, depth + 1);
        if (fault) return fault;
    }
    return NULL;
}

static const char *check(const RedisModuleCommandInfo *info) {
    const Layout *layout = info->version;
    if (!layout) return "it has no version";
    Revision change;
    for (size_t i = 0;
         (change = ITEM(Revision, info->history, layout->sizeof_historyentry, i)).since; i++)
        if (!change.changes) return "an entry of its history names no changes";
    Spec spec;
    for (size_t i = 0;
         (spec = ITEM(Spec, info->key_specs, layout->sizeof_keyspec, i)).begin_search_type; i++)
        if (check_spec(spec)) return check_spec(spec);
    return check_args(info->args, layout, 0);
}

/* ---- Copying. A copied array is NULL if empty, and otherwise ends with a zeroed item. ---- */

#define COPY_TEXT(member) ((member) = module_command_copy_text(command, member))

static Arg *copy_args(RedisModuleCommand *command, const Arg *args, const Layout *layout) {
    size_t count = 0;
    while (ITEM(Arg, args, layout->sizeof_arg, count).name) count++;
    Arg *copies = count ? module_command_alloc(command, (count + 1) * sizeof(Arg)) : NULL;
    for (size_t i = 0; i < count; i++) {
        Arg *arg = read_item(&copies[i], sizeof(Arg), args, layout->sizeof_arg, i);
        COPY_TEXT(arg->name);
        COPY_TEXT(arg->token);
        COPY_TEXT(arg->summary);
        COPY_TEXT(arg->since);
        COPY_TEXT(arg->deprecated_since);
        COPY_TEXT(arg->display_text);
        arg->subargs = copy_args(command, arg->subargs, layout);
    }
    return copies;
}

static Revision *copy_history(RedisModuleCommand *command, const Revision *history,
                              size_t item_size) {
    size_t count = 0;
    while (ITEM(Revision, history, item_size, count).since) count++;
    Revision *copies = count ? module_command_alloc(command, (count + 1) * sizeof(Revision)) : NULL;
    for (size_t i = 0; i < count; i++) {
        Revision *change = read_item(&copies[i], sizeof(Revision), history, item_size, i);
        COPY_TEXT(change->since);
        COPY_TEXT(change->changes);
    }
    return copies;
}

static void copy_specs(RedisModuleCommand *command, const Spec *specs, size_t item_size) {
    size_t count = 0;
    while (ITEM(Spec, specs, item_size, count).begin_search_type) count++;
    command->specs = module_command_alloc(command, count * sizeof(Spec));
    command->spec_count = count;
    for (size_t i = 0; i < count; i++) {
        Spec *spec = read_item(&command->specs[i], sizeof(Spec), specs, item_size, i);
        COPY_TEXT(spec->notes);
        if (spec->begin_search_type == REDISMODULE_KSPEC_BS_KEYWORD)
            COPY_TEXT(spec->bs.keyword.keyword);
        if (spec->find_keys_type != REDISMODULE_KSPEC_FK_OMITTED) continue;
        spec->find_keys_type = REDISMODULE_KSPEC_FK_RANGE;
        spec->fk = (Spec){.fk.range.keystep = 1}.fk;
    }
    module_command_install_keys(command);
}

static bool is_described(const RedisModuleCommand *command) {
    const RedisModuleCommandInfo *info = &command->info;
    return info->summary || info->complexity || info->since || info->history || info->tips ||
           info->args || command->spec_count > 1;
}

static int set_command_info(RedisModuleCommand *command, const RedisModuleCommandInfo *given) {
    CommandRow *row = &command->command->row;
    const char *fault = check(given);
    if (fault)
        log_warning("A module's description of the command %s is wrong: %s", row->name, fault);
    if (fault || is_described(command)) return api_fail(fault ? EINVAL : EEXIST);

    const Layout *layout = given->version;
    command->info = (RedisModuleCommandInfo){
        .summary = module_command_copy_text(command, given->summary),
        .complexity = module_command_copy_text(command, given->complexity),
        .since = module_command_copy_text(command, given->since),
        .tips = module_command_copy_text(command, given->tips),
        .history = copy_history(command, given->history, layout->sizeof_historyentry),
        .args = copy_args(command, given->args, layout),
    };
    row->tips = command->info.tips && *command->info.tips ? command->info.tips : NULL;
    if (given->arity) row->arity = given->arity;
    if (given->key_specs) copy_specs(command, given->key_specs, layout->sizeof_keyspec);
    return REDISMODULE_OK;
}

/* ---- Telling ---- */

/* These leave out a field whose text is NULL, and return how many they have. With no `reply` they
 * only count. */
static size_t text_field(Reply *reply, const char *name, const char *text) {
    if (reply && text) reply_text_field(reply, name, text);
    return text != NULL;
}

static size_t args_field(Reply *reply, const Arg *args);

static size_t arg_fields(Reply *reply, const Arg *arg) {
    static const char *const types[] = {"string",    "integer",    "double", "key",  "pattern",
                                        "unix-time", "pure-token", "oneof",  "block"};
    bool is_key = arg->type == REDISMODULE_ARG_TYPE_KEY;
    const char *display_text = arg->display_text ? arg->display_text : arg->name;
    size_t count = text_field(reply, "name", arg->name);
    count += text_field(reply, "type", types[arg->type]);
    count += text_field(reply, "display_text", arg->subargs ? NULL : display_text);
    if (reply && is_key) reply_integer_field(reply, "key_spec_index", arg->key_spec_index);
    count += text_field(reply, "token", arg->token);
    count += text_field(reply, "summary", arg->summary);
    count += text_field(reply, "since", arg->since);
    count += text_field(reply, "deprecated_since", arg->deprecated_since);
    if (reply && arg->flags) describe_argument_flags(reply, (unsigned)arg->flags);
    return count + is_key + (arg->flags != 0) + args_field(reply, arg->subargs);
}

static size_t args_field(Reply *reply, const Arg *args) {
    if (!reply || !args) return args != NULL;
    size_t count = 0;
    while (args[count].name) count++;
    reply_bulk_text(reply, "arguments");
    reply_array(reply, count);
    for (const Arg *arg = args; arg->name; arg++) {
        reply_map(reply, arg_fields(NULL, arg));
        arg_fields(reply, arg);
    }
    return 1;
}
// NOLINTEND(misc-no-recursion)

static size_t history_field(Reply *reply, const Revision *history) {
    if (!reply || !history) return history != NULL;
    size_t count = 0;
    while (history[count].since) count++;
    reply_bulk_text(reply, "history");
    reply_set(reply, count);
    for (const Revision *change = history; change->since; change++) {
        reply_array(reply, 2);
        reply_text_field(reply, change->since, change->changes);
    }
    return 1;
}

size_t module_command_describe_docs(Reply *reply, const Command *command) {
    const RedisModuleCommandInfo *info = &module_command_of(command)->info;
    size_t count = text_field(reply, "summary", info->summary);
    count += text_field(reply, "since", info->since);
    count += text_field(reply, "group", command->group);
    count += text_field(reply, "complexity", info->complexity);
    count += text_field(reply, "module", command->extension->module);
    count += history_field(reply, info->history);
    return count + args_field(reply, info->args);
}

static void describe_spec(Reply *reply, const Spec *spec) {
    reply_map(reply, 3 + (spec->notes != NULL));
    text_field(reply, "notes", spec->notes);
    reply_bulk_text(reply, "flags");
    describe_key_flags(reply, spec->flags & (2 * KEY_VARIABLE - 1));

    if (spec->begin_search_type == REDISMODULE_KSPEC_BS_INDEX)
        describe_search_start(reply, NULL, spec->bs.index.pos);
    else if (spec->begin_search_type == REDISMODULE_KSPEC_BS_KEYWORD)
        describe_search_start(reply, spec->bs.keyword.keyword, spec->bs.keyword.startfrom);
    else describe_search_unknown(reply, "begin_search");

    if (spec->find_keys_type == REDISMODULE_KSPEC_FK_RANGE)
        describe_search_range(reply, spec->fk.range.lastkey, spec->fk.range.keystep,
                              spec->fk.range.limit);
    else if (spec->find_keys_type == REDISMODULE_KSPEC_FK_KEYNUM)
        describe_search_count(reply, spec->fk.keynum.keynumidx, spec->fk.keynum.firstkey,
                              spec->fk.keynum.keystep);
    else describe_search_unknown(reply, "find_keys");
}

void module_command_describe_specs(Reply *reply, const Command *command) {
    const RedisModuleCommand *own = module_command_of(command);
    reply_set(reply, own->spec_count);
    for (size_t i = 0; i < own->spec_count; i++) describe_spec(reply, &own->specs[i]);
}

void module_register_command_info(void) {
    static const ApiRow rows[] = {API(SetCommandInfo, set_command_info)};
    api_register(rows, COUNT_OF(rows));
}

/* Where the keys and channels of a module's command are. Nearly always the row's own specs can say,
 * and then nothing here is on the request path. Otherwise the module's specs are followed, which
 * allow more, or its function is asked. */
#include <errno.h>

#include "base/mem.h"
#include "base/number.h"
#include "exec/describe.h"
#include "module/command/command.h"
#include "module/parts.h"
#include "module/services/memory.h"
#include "module/string.h"

/* A call of a command's function in which it only points out arguments. */
typedef struct Inquiry {
    bool is_for_channels;
    size_t argc;
    Places *places;
} Inquiry;

_Static_assert(KEY_RO == REDISMODULE_CMD_KEY_RO &&
                   KEY_VARIABLE == REDISMODULE_CMD_KEY_VARIABLE_FLAGS,
               "the ABI's flags for keys are the table's");
enum { ALL_KEY_FLAGS = 2 * KEY_VARIABLE - 1 };

/* ---- Asking the module ---- */

static void ask(const RedisModuleCommand *command, const Str *argv, Inquiry inquiry) {
    RedisModuleCtx ctx;
    context_init(&ctx, command->module, NULL, 0)->inquiry = &inquiry;
    module_command_invoke(&ctx, command->function, argv, inquiry.argc);
}

static int is_keys_request(RedisModuleCtx *ctx) {
    return ctx->inquiry && !ctx->inquiry->is_for_channels;
}

static int is_channels_request(RedisModuleCtx *ctx) {
    return ctx->inquiry && ctx->inquiry->is_for_channels;
}

static void point_out(const Inquiry *inquiry, int index, unsigned flags) {
    if (index > 0 && (size_t)index < inquiry->argc)
        command_add_place(inquiry->places, (size_t)index, flags);
}

static void key_at_with_flags(RedisModuleCtx *ctx, int index, int flags) {
    if (is_keys_request(ctx)) point_out(ctx->inquiry, index, (unsigned)flags & ALL_KEY_FLAGS);
}

static void key_at(RedisModuleCtx *ctx, int index) {
    key_at_with_flags(ctx, index, KEY_RW | KEY_ACCESS | KEY_UPDATE);
}

/* Anyone may unsubscribe. */
static void channel_at_with_flags(RedisModuleCtx *ctx, int index, int flags) {
    bool needs_right =
        flags & (REDISMODULE_CMD_CHANNEL_PUBLISH | REDISMODULE_CMD_CHANNEL_SUBSCRIBE);
    if (is_channels_request(ctx) && needs_right)
        point_out(ctx->inquiry, index, flags & REDISMODULE_CMD_CHANNEL_PATTERN ? PLACE_PATTERN : 0);
}

static void find_channels(const Command *command, const Str *argv, size_t argc, Places *places) {
    ask(module_command_of(command), argv, (Inquiry){true, argc, places});
}

/* ---- Following its specs ---- */

/* The argument that a spec's positions count from, 0 if its keyword is absent, or -1. */
static int64_t find_start(const RedisModuleCommandKeySpec *spec, const Str *argv, int64_t argc) {
    if (spec->begin_search_type == REDISMODULE_KSPEC_BS_INDEX) return spec->bs.index.pos;
    if (spec->begin_search_type != REDISMODULE_KSPEC_BS_KEYWORD) return -1;
    int64_t from = spec->bs.keyword.startfrom, step = from > 0 ? 1 : -1;
    for (int64_t at = from > 0 ? from : argc + from; at > 0 && at < argc - 1; at += step)
        if (str_is(argv[at], spec->bs.keyword.keyword)) return at + 1;
    return 0;
}

/* Returns false if the request does not have the shape that the spec describes. */
static bool follow(const RedisModuleCommandKeySpec *spec, const Str *argv, int64_t argc,
                   Places *places) {
    int64_t first = find_start(spec, argv, argc), last, step;
    if (first <= 0) return first == 0;
    if (spec->find_keys_type == REDISMODULE_KSPEC_FK_RANGE) {
        int64_t end = spec->fk.range.lastkey, share = MAX(spec->fk.range.limit, 1);
        step = MAX(spec->fk.range.keystep, 1);
        last = first + end + (end < 0 ? (argc - first) / share : 0);
    } else if (spec->find_keys_type == REDISMODULE_KSPEC_FK_KEYNUM) {
        int64_t at = first + spec->fk.keynum.keynumidx, count;
        if (at < 0 || at >= argc || !number_parse(argv[at], &count) || count < 0 || count > argc)
            return false;
        step = MAX(spec->fk.keynum.keystep, 1);
        first += spec->fk.keynum.firstkey;
        last = first + (count - 1) * step;
    } else {
        return false;
    }
    unsigned flags = spec->flags & ALL_KEY_FLAGS & ~(unsigned)KEY_INCOMPLETE;
    for (int64_t at = first; at > 0 && at <= last && at < argc; at += step)
        if (!(flags & KEY_NOT_KEY)) command_add_place(places, (size_t)at, flags);
    return first > 0 && last < argc;
}

/* What was found in a malformed request is still listed, since the module may not refuse it. */
static bool find_keys(const Command *row, const Str *argv, size_t argc, Places *places) {
    const RedisModuleCommand *command = module_command_of(row);
    bool is_valid = true, is_whole = command->spec_count > 0;
    for (size_t i = 0; i < command->spec_count; i++) {
        is_valid &= follow(&command->specs[i], argv, (int64_t)argc, places);
        is_whole &= !(command->specs[i].flags & (KEY_VARIABLE | KEY_INCOMPLETE));
    }
    if (!command->finds_own_keys || (is_valid && is_whole)) return is_valid;
    places->count = 0;
    ask(command, argv, (Inquiry){false, argc, places});
    return true;
}

/* ---- Putting them in the row ---- */

/* As first, last and step, if it is that simple. Otherwise `first` is 0. */
static KeyPositions positions_of(const RedisModuleCommandKeySpec *spec) {
    if (spec->begin_search_type != REDISMODULE_KSPEC_BS_INDEX ||
        spec->find_keys_type != REDISMODULE_KSPEC_FK_RANGE)
        return (KeyPositions){0};
    int64_t first = spec->bs.index.pos, last = spec->fk.range.lastkey;
    return (KeyPositions){first, last < 0 ? last : first + last, spec->fk.range.keystep, false};
}

static void sum_up(RedisModuleCommand *command) {
    KeyPositions *sum = &command->extension.positions;
    *sum = (KeyPositions){.are_movable = command->finds_own_keys};
    for (size_t i = 0; i < command->spec_count; i++) {
        describe_add_positions(sum, positions_of(&command->specs[i]));
        sum->are_movable |= (command->specs[i].flags & KEY_INCOMPLETE) != 0;
    }
}

static bool translate(const RedisModuleCommandKeySpec *spec, KeySpec *out) {
    KeyPositions at = positions_of(spec);
    if (at.first < 1 || at.first > INT8_MAX || at.last > INT8_MAX || at.last < -at.first - 1 ||
        at.step < 1 || at.step > INT8_MAX || spec->fk.range.limit > 1 || spec->flags >= KEY_NOT_KEY)
        return false;
    *out = (KeySpec)KEY_RANGE((int8_t)at.first, (int8_t)at.last, (int8_t)at.step,
                              (uint16_t)spec->flags);
    return true;
}

void module_command_install_keys(RedisModuleCommand *command) {
    KeySpec keys[COMMAND_MAX_KEY_SPECS] = {0};
    bool fits = command->spec_count <= COMMAND_MAX_KEY_SPECS && !command->finds_own_keys;
    for (size_t i = 0; fits && i < command->spec_count; i++)
        fits = translate(&command->specs[i], &keys[i]);
    command_set_keys(command->command, fits ? keys : NULL, fits ? NULL : find_keys);
    command->extension.find_channels = find_channels;
    command->command->row.channels = command->finds_own_channels ? CHANNELS_ASKED : CHANNELS_NONE;
    sum_up(command);
}

/* ---- The keys of any command ---- */

static int *get_keys_with_flags(UNUSED RedisModuleCtx *ctx, RedisModuleString **strings, int count,
                                int *key_count, int **flags) {
    Str *argv = module_string_views(strings, (size_t)MAX(count, 0));
    const Command *command = count > 0 ? command_resolve(argv, (size_t)count) : NULL;
    int error = !command ? ENOENT : command_accepts(command, (size_t)count) ? 0 : EINVAL;
    Places keys = {0};
    if (!error && !command_list_keys(command, argv, (size_t)count, &keys)) keys.count = 0;

    int *indexes = keys.count ? module_memory_alloc(keys.count * sizeof(int)) : NULL;
    if (flags && indexes) *flags = module_memory_alloc(keys.count * sizeof(int));
    for (size_t i = 0; i < keys.count; i++) {
        indexes[i] = (int)keys.all[i].index;
        if (flags) (*flags)[i] = (int)keys.all[i].flags;
    }
    *key_count = (int)keys.count;
    mem_free(keys.all);
    mem_free(argv);
    errno = error;
    return indexes;
}

static int *get_keys(RedisModuleCtx *ctx, RedisModuleString **strings, int count, int *key_count) {
    return get_keys_with_flags(ctx, strings, count, key_count, NULL);
}

void module_register_command_keys(void) {
    static const ApiRow rows[] = {
        API(IsKeysPositionRequest, is_keys_request),
        API(KeyAtPos, key_at),
        API(KeyAtPosWithFlags, key_at_with_flags),
        API(IsChannelsPositionRequest, is_channels_request),
        API(ChannelAtPosWithFlags, channel_at_with_flags),
        API(GetCommandKeys, get_keys),
        API(GetCommandKeysWithFlags, get_keys_with_flags),
    };
    api_register(rows, COUNT_OF(rows));
}

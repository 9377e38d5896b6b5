/* The MODULE command, and the lists of modules in HELLO and INFO. */
#include "base/log.h"
#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "exec/audience.h"
#include "exec/help.h"
#include "exec/identity.h"
#include "module/command/filter.h"
#include "module/parts.h"
#include "module/services/shared.h"
#include "module/string.h"
#include "resp/fields.h"

static int audience;

static bool check_allowed(Call *call) {
    return audience_check(call, audience, "MODULE", "enable-module-command");
}

/* What follows EXEC in a pipeline was looked up before the command table changed. */
static void reply_changed(Call *call) {
    if (call->client->mode & MODE_MULTI) call->client->halt |= HALT_YIELDED;
    reply_ok(call->reply);
}

static void refuse_load(Call *call, const char *cause) {
    log_warning("Cannot load the module %.*s: %s", STR_ARG(call->argv[2]), cause);
    reply_error(call->reply, "ERR Error loading the extension. Please check the server logs.");
}

static void load_and_reply(Call *call, const ModuleRequest *request) {
    Buf error = {0};
    if (module_load(request, &error)) reply_changed(call);
    else refuse_load(call, buf_cstr(&error));
    buf_free(&error);
}

/* MODULE LOAD path [arg ...] */
static void load(Call *call) {
    ModuleRequest request = {call->argv[2], call->argv + 3, .argument_count = call->argc - 3};
    if (check_allowed(call)) load_and_reply(call, &request);
}

/* MODULE LOADEX path [CONFIG name value ...] [ARGS arg ...] */
static void loadex(Call *call) {
    if (!check_allowed(call)) return;
    const Str *at = call->argv + 3, *end = call->argv + call->argc;
    Str *settings = mem_resize_array(NULL, call->argc, sizeof(Str));
    ModuleRequest request = {call->argv[2], .settings = settings};
    for (; end - at >= 3 && str_is(*at, "config"); at += 3)
        memcpy(&settings[2 * request.setting_count++], at + 1, 2 * sizeof(Str));
    if (at < end && str_is(*at, "args")) {
        request.arguments = at + 1;
        request.argument_count = (size_t)(end - at) - 1;
        at = end;
    }
    if (at == end) load_and_reply(call, &request);
    else refuse_load(call, "LOADEX takes CONFIG with a name and a value, and then ARGS");
    mem_free(settings);
}

/* MODULE UNLOAD name */
static void unload(Call *call) {
    if (!check_allowed(call)) return;
    Module *module = module_find(call->argv[2]);
    const char *refusal = module ? module_unload(module) : "no such module with that name";
    if (refusal) reply_error(call->reply, "ERR Error unloading module: %s", refusal);
    else reply_changed(call);
}

/* ---- Lists ---- */

static void reply_modules(Reply *reply) {
    size_t count = 0;
    CHAIN_EACH (Module, module, module_list(), link) count++;
    reply_array(reply, count);
    CHAIN_EACH (Module, module, module_list(), link) {
        reply_map(reply, 4);
        reply_text_field(reply, "name", module->name);
        reply_integer_field(reply, "ver", module->version);
        reply_text_field(reply, "path", module->path);
        reply_bulk_text(reply, "args");
        reply_array(reply, module->argument_count);
        for (size_t i = 0; i < module->argument_count; i++)
            reply_bulk(reply, module_string_str(module->arguments[i]));
    }
}

/* MODULE LIST */
static void list(Call *call) { reply_modules(call->reply); }

static void write_item(Buf *out, const char *item) {
    buf_printf(out, "%s%s", out->ptr[out->len - 1] == '[' ? "" : "|", item);
}

static void write_line(Buf *out, const Module *module) {
    buf_printf(out, "module:name=%s,ver=%d,api=%d,filters=%zu,usedby=[", module->name,
               module->version, module->api_version, module_filter_count(module));
    CHAIN_EACH (Module, other, module_list(), link)
        if (module_uses(other, module)) write_item(out, other->name);
    buf_append(out, STR("],using=["));
    CHAIN_EACH (Module, other, module_list(), link)
        if (module_uses(module, other)) write_item(out, other->name);
    buf_append(out, STR("],options=["));
    if (module->options & REDISMODULE_OPTIONS_HANDLE_IO_ERRORS) write_item(out, "handle-io-errors");
    if (module->options & REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD)
        write_item(out, "handle-repl-async-load");
    if (module->options & REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED)
        write_item(out, "no-implicit-signal-modified");
    buf_append(out, STR("]\r\n"));
}

static void write_lines(Buf *out) {
    CHAIN_EACH (Module, module, module_list(), link) write_line(out, module);
}

enum { GUARDED = CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING };

static const CommandRow rows[] = {
    {"module", NULL, -2, 0, 0, "4.0.0", "", "Loads, unloads and lists modules.", NO_KEYS},
    {"module|load", load, -3, GUARDED, 0, "4.0.0", "path [arg ...]", "Loads a module.", NO_KEYS},
    {"module|loadex", loadex, -3, GUARDED, 0, "7.0.0",
     "path [CONFIG name value] ... [ARGS arg ...]", "Loads a module, and gives it settings.",
     NO_KEYS},
    {"module|unload", unload, 3, GUARDED, 0, "4.0.0", "name", "Unloads a module.", NO_KEYS},
    {"module|list", list, 2, CMD_ADMIN | CMD_NOSCRIPT, 0, "4.0.0", "",
     "Gives the name, version, path and arguments of each module.", NO_KEYS,
     .tips = "nondeterministic_output_order"},
    {"module|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "5.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void module_register_operator(void) {
    static const Setting settings[] = {
        {"enable-module-command", .type = SETTING_ENUM, .value = &audience, .initial = "no",
         .flags = SETTING_IMMUTABLE, .choices = audience_names,
         .summary = "Who may load and unload modules: nobody, everybody, or clients on this "
                    "machine."},
    };
    static const Stat stats[] = {{"Modules", "module", .lines = write_lines}};
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
    command_register("server", rows, COUNT_OF(rows));
    identity_set_module_lister(reply_modules);
}

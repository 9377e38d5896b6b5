/* Loading and unloading. A library stays mapped at exit, since its threads may still be running. */
#include "module/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#ifdef __ELF__
#include <elf.h>
#endif

#include "base/log.h"
#include "base/mem.h"
#include "config/value.h"
#include "module/parts.h"
#include "module/string.h"

enum { MAX_PARTS = 24 };

typedef int OnLoad(RedisModuleCtx *ctx, RedisModuleString **argv, int argc);
typedef int OnUnload(RedisModuleCtx *ctx);

static Chain modules;
static const ModuleHooks *parts[MAX_PARTS];
static size_t part_count;

void module_add_hooks(const ModuleHooks *hooks) {
    ASSERT(part_count < MAX_PARTS);
    parts[part_count++] = hooks;
}

Chain *module_list(void) { return &modules; }

Module *module_find(Str name) {
    CHAIN_EACH (Module, module, &modules, link)
        if (str_is(name, module->name)) return module;
    return NULL;
}

/* ---- What OnLoad calls first ---- */

void module_note_fault(Module *module, const char *format, ...) {
    if (!module || !module->is_loading) return;
    module->fault.len = 0;
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&module->fault, format, arguments);
    va_end(arguments);
}

static int is_module_name_busy(const char *name) {
    if (!module_find(str_from(name))) return false;
    Module *asker = context_current() ? context_current()->module : NULL;
    if (asker && !asker->name)
        module_note_fault(asker, "a module named %s is loaded already", name);
    return true;
}

static void set_module_attribs(RedisModuleCtx *ctx, const char *name, int version,
                               int api_version) {
    Module *module = ctx->module;
    if (module->name || is_module_name_busy(name)) return;
    module->name = mem_strdup(str_from(name));
    module->version = version;
    module->api_version = api_version;
    chain_append(&modules, &module->link);
}

/* ---- Coming and going ---- */

static void set_arguments(Module *module, const Str *arguments, size_t count) {
    RedisModuleString **copies = mem_resize_array(NULL, count, sizeof(RedisModuleString *));
    for (size_t i = 0; i < count; i++) copies[i] = module_string_create(NULL, arguments[i]);
    for (size_t i = 0; i < module->argument_count; i++) module_string_release(module->arguments[i]);
    mem_free(module->arguments);
    module->arguments = copies;
    module->argument_count = count;
}

/* Valkey's: what MODULE LIST and CONFIG REWRITE say from now on. `argv[0]` is a command's name. */
static int update_runtime_args(RedisModuleCtx *ctx, RedisModuleString **argv, int argc) {
    if (argc < 1 || ctx->module->is_loading) return REDISMODULE_ERR;
    Str *arguments = module_string_views(argv + 1, (size_t)argc - 1);
    set_arguments(ctx->module, arguments, (size_t)argc - 1);
    mem_free(arguments);
    return REDISMODULE_OK;
}

/* Later parts build on earlier ones, so they let go first. */
static void forget(Module *module) {
    for (size_t i = part_count; i-- > 0;)
        if (parts[i]->forget) parts[i]->forget(module);
    if (chain_is_linked(&module->link)) chain_remove(&modules, &module->link);
}

static void destroy(Module *module) {
    dlclose(module->library);
    set_arguments(module, NULL, 0);
    mem_free(module->arguments);
    mem_free(module->name);
    mem_free(module->path);
    buf_free(&module->fault);
    mem_free(module);
}

static void announce(const Module *module, bool is_loaded) {
    for (size_t i = 0; i < part_count; i++)
        if (parts[i]->announce) parts[i]->announce(module, is_loaded);
}

/* Such as one that is still being copied, which would kill the server with SIGBUS once mapped. */
static bool is_cut_short(UNUSED const char *path, UNUSED off_t size) {
    bool is_short = false;
#ifdef __ELF__
    Elf64_Ehdr head;
    FILE *file = fopen(path, "re");
    if (!file) return false;
    if (fread(&head, sizeof head, 1, file) == 1 && memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 &&
        head.e_ident[EI_CLASS] == ELFCLASS64)
        is_short = head.e_shoff + (uint64_t)head.e_shnum * head.e_shentsize > (uint64_t)size;
    (void)fclose(file);
#endif
    return is_short;
}

/* The server writes no file that is executable, so no client can have it write a module. A bare
 * name is sought among the system's libraries. */
static void *open_library(const char *path, Buf *error) {
    struct stat file;
    const char *cause = NULL;
    if (!strchr(path, '/')) cause = NULL;
    else if (stat(path, &file) != 0) cause = strerror(errno);
    else if (!S_ISREG(file.st_mode)) cause = "it is not a file";
    else if (!(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))) cause = "it is not executable";
    else if (is_cut_short(path, file.st_size)) cause = "it is cut short";
    void *library = cause ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) buf_printf(error, "%s", cause ? cause : dlerror());
    if (!library && !strchr(path, '/') && stat(path, &file) == 0)
        buf_printf(error, " (the one in the working directory is ./%s)", path);
    return library;
}

static void *find_entry(const Module *module, const char *name, const char *valkeys_name) {
    void *entry = dlsym(module->library, name);
    return entry ? entry : dlsym(module->library, valkeys_name);
}

bool module_has_code(const Module *module, ApiFunction *function) {
    Dl_info entry, other;
    return function && dladdr((void *)function, &other) &&
           dladdr(find_entry(module, "RedisModule_OnLoad", "ValkeyModule_OnLoad"), &entry) &&
           entry.dli_fbase == other.dli_fbase;
}

static bool start(Module *module, Buf *error) {
    OnLoad *on_load = (OnLoad *)find_entry(module, "RedisModule_OnLoad", "ValkeyModule_OnLoad");
    if (!on_load) return value_refuse(error, "it is not a module: it has no RedisModule_OnLoad");
    for (size_t i = 0; i < part_count; i++)
        if (parts[i]->begin_load) parts[i]->begin_load(module);

    RedisModuleCtx ctx;
    context_enter(context_init(&ctx, module, NULL, 0));
    int status = on_load(&ctx, module->arguments, (int)module->argument_count);
    context_leave(&ctx);
    if (status == REDISMODULE_ERR || !module->name) {
        const char *what = status == REDISMODULE_ERR ? "has failed" : "has given it no name";
        return value_refuse(error, "its RedisModule_OnLoad %s%s%s", what,
                            module->fault.len ? ": " : "", buf_cstr(&module->fault));
    }
    for (size_t i = 0; i < part_count; i++)
        if (parts[i]->finish_load && !parts[i]->finish_load(module, error)) return false;
    return true;
}

static Module *open_module(const ModuleRequest *request, Buf *error) {
    if (request->path.len == 0 || memchr(request->path.ptr, '\0', request->path.len)) {
        buf_append(error, STR("that is no path"));
        return NULL;
    }
    char *path = mem_strdup(request->path);
    void *library = open_library(path, error);
    if (!library) {
        mem_free(path);
        return NULL;
    }
    Module *module = mem_alloc(sizeof *module);
    *module = (Module){.is_loading = true,
                       .given_settings = request->settings,
                       .given_setting_count = request->setting_count,
                       .is_included = request->is_included,
                       .path = path,
                       .library = library};
    set_arguments(module, request->arguments, request->argument_count);
    return module;
}

bool module_load(const ModuleRequest *request, Buf *error) {
    Module *module = open_module(request, error);
    if (!module) return false;
    if (!start(module, error)) {
        forget(module);
        destroy(module);
        return false;
    }
    module->is_loading = false;
    module->given_setting_count = 0;
    log_notice("Module '%s' loaded from %s", module->name, module->path);
    announce(module, true);
    return true;
}

static bool agrees_to_unload(Module *module) {
    OnUnload *on_unload =
        (OnUnload *)find_entry(module, "RedisModule_OnUnload", "ValkeyModule_OnUnload");
    if (!on_unload) return true;
    RedisModuleCtx ctx;
    context_enter(context_init(&ctx, module, NULL, 0));
    bool agrees = on_unload(&ctx) != REDISMODULE_ERR;
    context_leave(&ctx);
    if (!agrees) log_warning("The module %s has refused to be unloaded", module->name);
    return agrees;
}

const char *module_unload(Module *module) {
    if (module->depth > 0) return "the module is running";
    for (size_t i = 0; i < part_count; i++) {
        const char *refusal = parts[i]->refuse_unload ? parts[i]->refuse_unload(module) : NULL;
        if (refusal) return refusal;
    }
    if (!agrees_to_unload(module)) return "operation not possible.";
    forget(module);
    announce(module, false);
    log_notice("Module %s unloaded", module->name);
    destroy(module);
    return NULL;
}

void module_register_loading(void) {
    static const ApiRow rows[] = {
        API(GetApi, api_resolve),
        API(IsModuleNameBusy, is_module_name_busy),
        API(SetModuleAttribs, set_module_attribs),
        API(UpdateRuntimeArgs, update_runtime_args),
    };
    api_register(rows, COUNT_OF(rows));
}

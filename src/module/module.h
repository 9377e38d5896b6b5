/* The modules that are loaded, and how each part of the API hears of their coming and going. */
#pragma once

#include "base/chain.h"
#include "module/api.h"

typedef struct Module {
    char *name; /* NULL until it has called RedisModule_Init */
    int version, api_version;
    unsigned options; /* REDISMODULE_OPTIONS_* */
    bool is_loading;  /* its OnLoad is running, in which alone some things may be registered */
    unsigned depth;   /* of the calls into it that have yet to return */
    /* While it is loading: the names and values that MODULE LOADEX gave after CONFIG, in turn. */
    const Str *given_settings;
    size_t given_setting_count; /* of pairs */

    RedisModuleInfoFunc write_info; /* or NULL */

    char *path;
    RedisModuleString **arguments;
    size_t argument_count;
    bool is_included; /* by a line that CONFIG REWRITE cannot reach */
    bool has_line;    /* during a rewrite */
    Buf fault;        /* see module_note_fault */
    void *library;
    Link link;
} Module;

/* Each member is optional. */
typedef struct {
    /* Before each OnLoad, when the module has no name yet. */
    void (*begin_load)(Module *module);
    /* Once OnLoad has succeeded. Returning false, with the cause, fails the load after all. */
    bool (*finish_load)(Module *module, Buf *error);
    /* Why the module cannot be unloaded now, or NULL. It follows "Error unloading module: ". */
    const char *(*refuse_unload)(const Module *module);
    /* Drops all that the part has of the module: at an unload, and after a failed load. */
    void (*forget)(Module *module);
    /* After a load has succeeded, and after `forget` at an unload. */
    void (*announce)(const Module *module, bool is_loaded);
} ModuleHooks;

/* They must last as long as the process. */
void module_add_hooks(const ModuleHooks *hooks);

/* Linked by `link`, oldest first. One that is still loading is among them once it has a name. */
Chain *module_list(void);
/* NULL if there is none. */
Module *module_find(Str name);
/* Whether the function, which may be NULL, lies in the module's library. */
bool module_has_code(const Module *module, ApiFunction *function);

typedef struct {
    Str path;
    const Str *arguments, *settings;
    size_t argument_count, setting_count; /* the latter of pairs */
    bool is_included;
} ModuleRequest;

/* A failure writes its cause, and leaves nothing of the module behind. */
MUST_USE bool module_load(const ModuleRequest *request, Buf *error);
/* Returns why not, or NULL once it is gone. */
const char *module_unload(Module *module);

/* Notes why the API has refused something to a module that is loading. If its OnLoad then fails,
 * the log gives the last of these as the cause. */
PRINTF_LIKE(2) void module_note_fault(Module *module, const char *format, ...);

/* The commands on libraries of functions. One that changes them is its own effect, like a write to
 * a key, but for RESTORE. */
#include "script/functions/function.h"

#include "base/glob.h"
#include "base/number.h"
#include "base/stats.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/help.h"
#include "persist/rdb/library.h"
#include "script/cache.h"
#include "script/functions/loader.h"
#include "script/run.h"

static Catalog installed, aside;

void function_flush(void) { catalog_clear(&installed); }

void function_adopt_aside(void) {
    function_flush();
    installed = aside;
    aside = (Catalog){0};
    gate_count_keyless_change();
}

void function_discard_aside(void) { catalog_clear(&aside); }

/* ---- Calling ---- */

/* FCALL function numkeys [key ...] [arg ...], and FCALL_RO */
static void fcall(Call *call) {
    const Function *function = catalog_find_function(&installed, call->argv[1]);
    if (!function) {
        reply_error(call->reply, "ERR Function not found");
        return;
    }
    size_t key_count;
    if (!call_parse_integer_or(call, call->argv[2], &(int64_t){0},
                               "ERR Bad number of keys provided") ||
        !run_parse_key_count(call, &key_count))
        return;
    Run run = {.kind = RUN_FUNCTION,
               .engine = function->library->engine,
               .call = call,
               .name = function->name,
               .flags = function->flags};
    if (!run_admit(&run)) return;

    lua_State *lua = engine_lua(run.engine);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, function->library->belongings);
    lua_rawgeti(lua, -1, function->callback);
    lua_replace(lua, -2);
    const Str *keys = call->argv + 3;
    engine_push_list(run.engine, keys, key_count);
    engine_push_list(run.engine, keys + key_count, call->argc - 3 - key_count);
    run_and_reply(&run, 2);
}

/* FUNCTION KILL */
static void kill_function(Call *call) { run_kill(call, RUN_FUNCTION); }

/* ---- Files and payloads ---- */

static void write_libraries(RdbOutput *out, const Catalog *catalog) {
    CHAIN_EACH (Library, library, &catalog->libraries, listed)
        rdb_library_write(out, library->code);
}

static void write_installed(RdbOutput *out) { write_libraries(out, &installed); }

static Buf payload_of(const Catalog *catalog) {
    Buf payload = {0};
    RdbOutput out = rdb_output(DIALECT_REDIS);
    write_libraries(&out, catalog);
    rdb_write_as_payload(&payload, &out);
    return payload;
}

static bool install(Str code, LibraryUse use, bool is_reloaded, Buf *error) {
    if (use == LIBRARY_SET_ASIDE)
        return loader_load((Loading){&aside, NULL, is_reloaded}, code, error);
    Catalog incoming = {0};
    Loading loading = {&incoming, use == LIBRARY_ADD ? &installed : NULL, is_reloaded};
    bool ok = loader_load(loading, code, error) &&
              (use == LIBRARY_VERIFY ||
               catalog_merge(&installed, &incoming, use == LIBRARY_REPLACE, error));
    catalog_clear(&incoming);
    return ok;
}

static bool take_from_file(Str code, LibraryUse use, Buf *error) {
    return install(code, use, true, error);
}

/* FUNCTION DUMP */
static void dump(Call *call) {
    Buf payload = payload_of(&installed);
    reply_bulk(call->reply, buf_str(&payload));
    buf_free(&payload);
}

/* ---- Changing ---- */

static bool is_replayed(const Call *call) { return call->client->mode & MODE_REPLAY; }

static void refuse(Call *call, Buf *error) {
    reply_error(call->reply, "ERR %s", buf_cstr(error));
    buf_free(error);
}

static void acknowledge(Call *call) {
    gate_count_keyless_change();
    reply_ok(call->reply);
}

/* FUNCTION LOAD [REPLACE] function-code */
static void load(Call *call) {
    size_t last = call->argc - 1;
    for (size_t i = 2; i < last; i++) {
        if (str_is(call->argv[i], "replace")) continue;
        Str option = str_chomp(call->argv[i]);
        reply_error(call->reply, "ERR Unknown option given: %.*s", STR_ARG(option));
        return;
    }
    Buf error = {0};
    if (!install(call->argv[last], last > 2 ? LIBRARY_REPLACE : LIBRARY_ADD, is_replayed(call),
                 &error)) {
        refuse(call, &error);
        return;
    }
    gate_count_keyless_change();
    const Link *newest = installed.libraries.first->previous;
    reply_bulk(call->reply, CONTAINER_OF(newest, Library, listed)->name);
}

/* FUNCTION DELETE library-name */
static void delete_library(Call *call) {
    Library *library = catalog_find_library(&installed, call->argv[2]);
    if (!library) {
        reply_error(call->reply, "ERR Library not found");
        return;
    }
    catalog_delete(&installed, library);
    acknowledge(call);
}

/* FUNCTION FLUSH [ASYNC | SYNC]. Either way, Lua's share is freed between loop passes. */
static void flush(Call *call) {
    if (call->argc > 3) {
        call_subcommand_error(call);
    } else if (call->argc == 3 && !str_is(call->argv[2], "async") &&
               !str_is(call->argv[2], "sync")) {
        reply_error(call->reply, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
    } else {
        function_flush();
        acknowledge(call);
    }
}

static bool take_from_payload(Str code, void *loading, Buf *error) {
    return loader_load(*(Loading *)loading, code, error);
}

/* The log gets the payload in the version that every server reads. */
static void restore_catalog(Call *call, Catalog *incoming, Str policy) {
    Buf error = {0}, payload = call_own_effects(call) ? payload_of(incoming) : (Buf){0};
    if (str_is(policy, "flush")) function_flush();
    if (catalog_merge(&installed, incoming, str_is(policy, "replace"), &error)) {
        EFFECT(call->db, STR("FUNCTION"), STR("RESTORE"), buf_str(&payload), policy);
        acknowledge(call);
    } else {
        refuse(call, &error);
    }
    buf_free(&payload);
}

/* FUNCTION RESTORE serialized-value [FLUSH | APPEND | REPLACE] */
static void restore(Call *call) {
    Str policy = call->argc > 3 ? call->argv[3] : STR("APPEND");
    Catalog incoming = {0};
    Loading loading = {&incoming, .is_reloaded = is_replayed(call)};
    Buf error = {0};
    if (call->argc > 4) call_subcommand_error(call);
    else if (!str_is(policy, "flush") && !str_is(policy, "append") && !str_is(policy, "replace"))
        reply_error(call->reply, "ERR Wrong restore policy given, value should be either FLUSH, "
                                 "APPEND or REPLACE.");
    else if (!rdb_library_read_payload(call->argv[2], is_replayed(call), take_from_payload,
                                       &loading, &error))
        refuse(call, &error);
    else restore_catalog(call, &incoming, policy);
    catalog_clear(&incoming);
}

/* ---- Describing ---- */

static void reply_field(Reply *reply, const char *name, Str value) {
    reply_bulk_text(reply, name);
    if (value.ptr) reply_bulk(reply, value);
    else reply_null(reply);
}

static void describe_function(Reply *reply, const Function *function) {
    reply_map(reply, 3);
    reply_field(reply, "name", function->name);
    reply_field(reply, "description", function->description);
    reply_bulk_text(reply, "flags");
    reply_set(reply, (size_t)__builtin_popcount(function->flags));
    for (unsigned flag = 1; flag <= function->flags; flag <<= 1)
        if (function->flags & flag) reply_status(reply, flags_name(flag));
}

static void describe_library(Reply *reply, const Library *library, bool with_code) {
    reply_map(reply, 3 + with_code);
    reply_field(reply, "library_name", library->name);
    reply_field(reply, "engine", STR("LUA"));
    reply_bulk_text(reply, "functions");
    reply_array(reply, library->function_count);
    CHAIN_EACH (Function, function, &library->functions, listed) describe_function(reply, function);
    if (with_code) reply_field(reply, "library_code", library->code);
}

typedef struct {
    Str pattern; /* `ptr` is NULL for all */
    bool with_code;
} Listing;

static bool parse_listing(Call *call, Listing *listing) {
    for (size_t i = 2; i < call->argc; i++) {
        if (!listing->with_code && str_is(call->argv[i], "withcode")) {
            listing->with_code = true;
        } else if (!listing->pattern.ptr && str_is(call->argv[i], "libraryname")) {
            if (++i == call->argc)
                return call_refuse(call, "ERR library name argument was not given");
            listing->pattern = call->argv[i];
        } else {
            reply_error(call->reply, "ERR Unknown argument %.*s", STR_ARG(call->argv[i]));
            return false;
        }
    }
    return !listing->pattern.ptr || call_check_pattern(call, listing->pattern);
}

static bool is_listed(const Library *library, Listing listing) {
    return !listing.pattern.ptr || glob_match_nocase(listing.pattern, library->name);
}

/* FUNCTION LIST [LIBRARYNAME library-name-pattern] [WITHCODE] */
static void list(Call *call) {
    Listing listing = {0};
    if (!parse_listing(call, &listing)) return;
    size_t count = 0;
    CHAIN_EACH (Library, library, &installed.libraries, listed)
        count += is_listed(library, listing);
    reply_array(call->reply, count);
    CHAIN_EACH (Library, library, &installed.libraries, listed)
        if (is_listed(library, listing)) describe_library(call->reply, library, listing.with_code);
}

static void describe_run(Reply *reply, const Run *run) {
    reply_map(reply, 3);
    reply_field(reply, "name", run->name);
    reply_bulk_text(reply, "command");
    reply_array(reply, run->call->argc);
    for (size_t i = 0; i < run->call->argc; i++) reply_bulk(reply, run->call->argv[i]);
    reply_bulk_text(reply, "duration_ms");
    reply_integer(reply, (clock_monotonic_us() - run->started_us) / 1000);
}

static uint64_t library_count(void) { return installed.library_index.count; }

static uint64_t function_count(void) { return installed.function_index.count; }

/* FUNCTION STATS */
static void stats(Call *call) {
    Reply *reply = call->reply;
    const Run *run = run_current();
    if (run && run->kind != RUN_FUNCTION) {
        reply_error(reply, "%s", checks_busy_refusal());
        return;
    }
    reply_map(reply, 2);
    reply_bulk_text(reply, "running_script");
    if (run) describe_run(reply, run);
    else reply_null(reply);
    reply_bulk_text(reply, "engines");
    reply_map(reply, 1);
    reply_bulk_text(reply, "LUA");
    reply_map(reply, 2);
    reply_bulk_text(reply, "libraries_count");
    reply_integer(reply, (int64_t)library_count());
    reply_bulk_text(reply, "functions_count");
    reply_integer(reply, (int64_t)function_count());
}

/* ---- Registration ---- */

static uint64_t own_bytes(void) { return catalog_bytes(&installed); }

static uint64_t all_own_bytes(void) { return own_bytes() + cache_own_bytes(); }

static uint64_t all_engine_bytes(void) { return loader_engine_bytes() + cache_engine_bytes(); }

static void write_all_own_bytes(Buf *out) { stats_write_human_bytes(out, all_own_bytes()); }

static void write_all_engine_bytes(Buf *out) { stats_write_human_bytes(out, all_engine_bytes()); }

static const Stat stat_rows[] = {
    {"Memory", "number_of_functions", .gauge = function_count},
    {"Memory", "number_of_libraries", .gauge = library_count},
    {"Memory", "used_memory_vm_functions", .gauge = loader_engine_bytes},
    {"Memory", "used_memory_vm_total", .gauge = all_engine_bytes},
    {"Memory", "used_memory_vm_total_human", .text = write_all_engine_bytes},
    {"Memory", "used_memory_functions", .gauge = own_bytes},
    {"Memory", "used_memory_scripts", .gauge = all_own_bytes},
    {"Memory", "used_memory_scripts_human", .text = write_all_own_bytes},
};

enum { CHANGES = CMD_WRITE | CMD_NOSCRIPT, WATCHES = CMD_NOSCRIPT | CMD_ALLOW_BUSY };

#define ON_ALL_SHARDS "request_policy:all_shards response_policy:"

static const CommandRow rows[] = {
    {"fcall", fcall, -3, RUN_FLAGS | CMD_MAY_WRITE, ACL_SCRIPTING, "7.0.0", "function" RUN_SYNTAX,
     "Runs a function of a library, with no other command in between.", RUN_ANY_KEYS},
    {"fcall_ro", fcall, -3, RUN_FLAGS | CMD_READONLY, ACL_SCRIPTING, "7.0.0", "function" RUN_SYNTAX,
     "Like FCALL, for a function that has the flag no-writes.", RUN_READ_KEYS},
    {"function", NULL, -2, 0, 0, "7.0.0", "", "Manages the libraries of FCALL.", NO_KEYS},
    {"function|load", load, -3, CHANGES | CMD_DENYOOM, ACL_SCRIPTING, "7.0.0",
     "[REPLACE] function-code", "Adds a library, and returns its name.", NO_KEYS,
     .tips = ON_ALL_SHARDS "all_succeeded"},
    {"function|delete", delete_library, 3, CHANGES, ACL_SCRIPTING, "7.0.0", "library-name",
     "Removes one library with its functions.", NO_KEYS, .tips = ON_ALL_SHARDS "all_succeeded"},
    {"function|flush", flush, -2, CHANGES, ACL_SCRIPTING, "7.0.0", "[ASYNC | SYNC]",
     "Removes every library.", NO_KEYS, .tips = ON_ALL_SHARDS "all_succeeded"},
    {"function|list", list, -2, CMD_NOSCRIPT, ACL_SCRIPTING, "7.0.0",
     "[LIBRARYNAME library-name-pattern] [WITHCODE]", "Describes libraries and their functions.",
     NO_KEYS, .tips = "nondeterministic_output_order"},
    {"function|stats", stats, 2, WATCHES, ACL_SCRIPTING, "7.0.0", "",
     "Names the function that keeps the server busy, and counts libraries and functions.", NO_KEYS,
     .tips = "nondeterministic_output " ON_ALL_SHARDS "special"},
    {"function|kill", kill_function, 2, WATCHES, ACL_SCRIPTING, "7.0.0", "",
     "Ends the function that keeps the server busy, unless it has written.", NO_KEYS,
     .tips = ON_ALL_SHARDS "one_succeeded"},
    {"function|dump", dump, 2, CMD_NOSCRIPT, ACL_SCRIPTING, "7.0.0", "",
     "Returns all the libraries as a payload for FUNCTION RESTORE.", NO_KEYS},
    {"function|restore", restore, -3, CHANGES | CMD_DENYOOM, ACL_SCRIPTING, "7.0.0",
     "serialized-value [FLUSH | APPEND | REPLACE]", "Adds all the libraries of a payload, or none.",
     NO_KEYS, .tips = ON_ALL_SHARDS "all_succeeded"},
    {"function|help", help_command, 2, CMD_LOADING | CMD_STALE, ACL_SCRIPTING, "7.0.0", "",
     "Lists the subcommands of FUNCTION.", NO_KEYS},
};

void function_register(void) {
    command_register("scripting", rows, COUNT_OF(rows));
    stats_register(stat_rows, COUNT_OF(stat_rows));
    rdb_library_register((LibraryKeeper){write_installed, take_from_file});
}

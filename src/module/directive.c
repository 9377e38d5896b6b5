/* `loadmodule` lines: kept while the configuration is read, obeyed once the server has started, and
 * brought up to date by CONFIG REWRITE. */
#include "config/directive.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/words.h"
#include "config/strays.h"
#include "module/modules.h"
#include "module/parts.h"
#include "module/string.h"

typedef struct {
    Link link;
    DirectiveOrigin origin;
    size_t count;
    Str words[]; /* owned: the path, and then the arguments */
} Wish;

static Chain wishes;

static void drop(Wish *wish) {
    chain_remove(&wishes, &wish->link);
    for (size_t i = 0; i < wish->count; i++) mem_free((char *)wish->words[i].ptr);
    mem_free(wish);
}

/* A rewrite puts the command line's modules in the file, so the next start finds them in both. */
static bool accept_line(const Str *words, size_t count, DirectiveOrigin origin, UNUSED Buf *error) {
    CHAIN_EACH (Wish, earlier, &wishes, link)
        if (origin == ORIGIN_COMMAND_LINE && earlier->origin != origin &&
            str_equal(earlier->words[0], words[0]))
            drop(earlier);
    Wish *wish = mem_alloc(sizeof *wish + count * sizeof(Str));
    *wish = (Wish){.origin = origin, .count = count};
    for (size_t i = 0; i < count; i++) wish->words[i] = (Str){mem_strdup(words[i]), words[i].len};
    chain_append(&wishes, &wish->link);
    return true;
}

bool modules_are_awaited(void) { return wishes.first; }

bool module_load_configured(void) {
    Buf error = {0};
    bool ok = true;
    CHAIN_EACH (Wish, wish, &wishes, link) {
        ModuleRequest request = {wish->words[0], wish->words + 1, .argument_count = wish->count - 1,
                                 .is_included = wish->origin == ORIGIN_INCLUDE};
        if (ok && !(ok = module_load(&request, &error)))
            log_warning("Cannot load the module %s: %s", request.path.ptr, buf_cstr(&error));
        drop(wish);
    }
    if (ok && !(ok = strays_check(&error)))
        log_warning("No module has taken this for its setting: %s", buf_cstr(&error));
    buf_free(&error);
    return ok;
}

/* ---- CONFIG REWRITE ---- */

static bool is_given_by(const Module *module, const Str *words, size_t count) {
    if (count != 1 + module->argument_count || !str_equal(words[0], str_from(module->path)))
        return false;
    for (size_t i = 1; i < count; i++)
        if (!str_equal(words[i], module_string_str(module->arguments[i - 1]))) return false;
    return true;
}

/* A Sentinel never obeys the lines, and leaves them be. */
static bool keeps_line(const Str *words, size_t count) {
    if (modules_are_awaited()) return true;
    CHAIN_EACH (Module, module, module_list(), link)
        if (!module->has_line && is_given_by(module, words, count)) return module->has_line = true;
    return false;
}

static void write_line(Buf *out, const Module *module) {
    buf_append(out, STR("loadmodule "));
    words_quote(out, str_from(module->path));
    for (size_t i = 0; i < module->argument_count; i++) {
        buf_append_char(out, ' ');
        words_quote(out, module_string_str(module->arguments[i]));
    }
    buf_append_char(out, '\n');
}

static void add_lines(Buf *out) {
    CHAIN_EACH (Module, module, module_list(), link) {
        if (!module->has_line && !module->is_included) write_line(out, module);
        module->has_line = false;
    }
}

void module_register_directive(void) {
    static const Directive directive = {
        "loadmodule",
        1,
        SIZE_MAX,
        "Loads a [module](modules.md), by its path and its arguments.",
        .accept = accept_line,
        .keeps_line = keeps_line,
        .add_lines = add_lines};
    directive_register(&directive);
}

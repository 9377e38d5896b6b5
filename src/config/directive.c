/* The registry of directives. */
#include "config/directive.h"

#include "base/log.h"
#include "config/value.h"

enum { SENTINEL, IGNORED_COUNT, MAX_DIRECTIVES = 8 };

static const Directive ignored[] = {
    [SENTINEL] = {"sentinel", 0, SIZE_MAX,
                  .summary = "This is a data server. Start a Sentinel with `shrike sentinel`."},
};
static bool was_given[IGNORED_COUNT];

static const Directive *working[MAX_DIRECTIVES];
static size_t working_count;

void directive_register(const Directive *directive) {
    ASSERT(working_count < MAX_DIRECTIVES);
    working[working_count++] = directive;
}

const Directive *directive_at(size_t index) {
    if (index < working_count) return working[index];
    return index - working_count < IGNORED_COUNT ? &ignored[index - working_count] : NULL;
}

const Directive *directive_find(Str name) {
    for (size_t i = 0; directive_at(i); i++)
        if (str_is(name, directive_at(i)->name)) return directive_at(i);
    return NULL;
}

bool directive_accept(const Directive *directive, const Str *arguments, size_t count,
                      DirectiveOrigin origin, Buf *error) {
    if (count < directive->min_arguments || count > directive->max_arguments)
        return value_refuse(error, "wrong number of arguments");
    if (directive->accept) return directive->accept(arguments, count, origin, error);
    was_given[directive - ignored] = true;
    return true;
}

void directive_log_warnings(void) {
    for (size_t i = 0; i < IGNORED_COUNT; i++)
        if (was_given[i])
            log_warning("WARNING: '%s' lines have no effect. %s", ignored[i].name,
                        ignored[i].summary);
}

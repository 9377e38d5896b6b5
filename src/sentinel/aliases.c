/* A service has few aliases, so they are a list. */
#include "sentinel/aliases.h"

#include "base/mem.h"

static CommandAlias *find_alias(const Service *service, Str name) {
    CHAIN_EACH (CommandAlias, alias, &service->aliases, listed)
        if (str_is(name, alias->from.ptr)) return alias;
    return NULL;
}

static void remove_alias(Service *service, CommandAlias *alias) {
    chain_remove(&service->aliases, &alias->listed);
    buf_free(&alias->from);
    buf_free(&alias->to);
    mem_free(alias);
}

void aliases_set(Service *service, Str from, Str to) {
    CommandAlias *alias = find_alias(service, from);
    if (alias) remove_alias(service, alias);
    alias = mem_zalloc(sizeof *alias);
    buf_append(&alias->from, from);
    buf_append(&alias->to, to);
    chain_append(&service->aliases, &alias->listed);
    if (str_is(to, buf_cstr(&alias->from))) remove_alias(service, alias);
}

Str aliases_apply(const Service *service, Str name) {
    const CommandAlias *alias = find_alias(service, name);
    return alias ? buf_str(&alias->to) : name;
}

void aliases_clear(Service *service) {
    CHAIN_EACH (CommandAlias, alias, &service->aliases, listed) remove_alias(service, alias);
}

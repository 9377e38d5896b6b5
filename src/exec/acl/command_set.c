/* Rules act on the bits in order. A new rule also takes the place of any that it wholly overrides
 * by name, so the list stays short however often a user is changed. */
#include "exec/acl/command_set.h"

#include <ctype.h>

#include "base/mem.h"
#include "exec/acl/absent.h"

typedef struct CommandRule {
    char *text; /* with its sign, in lower case */
    /* The command, if this is a rule like "+select|0" that no later one has overridden. */
    const Command *narrowed;
} CommandRule;

#define AS_NAME(id, name) name,
static const char *categories[ACL_MAX_CATEGORIES] = {ACL_CATEGORIES(AS_NAME)};
static size_t category_count = ACL_OWN_CATEGORIES;
static bool accepts_any_name;

const char *acl_category_name(size_t bit) { return bit < category_count ? categories[bit] : NULL; }

uint64_t acl_category_named(Str name) {
    for (size_t bit = 0; bit < category_count; bit++)
        if (str_is(name, categories[bit])) return UINT64_C(1) << bit;
    return 0;
}

size_t acl_category_count(void) { return category_count; }

uint64_t acl_category_add(const char *name) {
    if (category_count == ACL_MAX_CATEGORIES) return 0;
    categories[category_count] = mem_strdup(str_from(name));
    return UINT64_C(1) << category_count++;
}

void acl_category_keep(size_t count) {
    while (category_count > count) mem_free((char *)categories[--category_count]);
}

/* ---- The bits ---- */

static void set_bit(CommandSet *set, const Command *command, bool allows) {
    uint64_t *word = &set->allowed[command->id / 64], bit = (uint64_t)1 << command->id % 64;
    *word = allows ? *word | bit : *word & ~bit;
}

static void set_command(CommandSet *set, const Command *command, bool allows) {
    set_bit(set, command, allows);
    for (const Command *sub = command->subcommands; sub; sub = sub->next) set_bit(set, sub, allows);
    for (size_t i = 0; i < set->rule_count; i++)
        if (set->rules[i].narrowed == command) set->rules[i].narrowed = NULL;
}

/* A container's own category, @slow, reaches all its subcommands, as in Redis. */
static void set_category(CommandSet *set, uint64_t category, bool allows) {
    for (size_t id = 0; command_with_id(id); id++)
        if (command_with_id(id)->row.categories & category)
            set_command(set, command_with_id(id), allows);
}

bool acl_command_set_is_full(const CommandSet *set) {
    for (size_t i = 0; i < COUNT_OF(set->allowed); i++)
        if (set->allowed[i] != UINT64_MAX) return false;
    return true;
}

bool acl_command_set_allows_argument(const CommandSet *set, const Command *command, Str first) {
    for (size_t i = 0; i < set->rule_count; i++)
        if (set->rules[i].narrowed == command && str_is(first, strchr(set->rules[i].text, '|') + 1))
            return true;
    return false;
}

/* ---- The rules ---- */

/* Whether `old` is about `name`, or about one of its subcommands. */
static bool is_overridden(const char *old, const char *name) {
    size_t len = strlen(name);
    return strncmp(old, name, len) == 0 && (old[len] == '\0' || old[len] == '|');
}

static void record(CommandSet *set, Str rule, const Command *narrowed) {
    char *text = mem_strdup(rule);
    for (char *at = text; *at; at++) *at = (char)tolower((unsigned char)*at);
    size_t kept = 0;
    for (size_t i = 0; i < set->rule_count; i++) {
        if (is_overridden(set->rules[i].text + 1, text + 1)) mem_free(set->rules[i].text);
        else set->rules[kept++] = set->rules[i];
    }
    set->rules = mem_resize_array(set->rules, kept + 1, sizeof(CommandRule));
    set->rules[kept] = (CommandRule){text, narrowed};
    set->rule_count = kept + 1;
}

static const char *apply_category(CommandSet *set, Str rule, bool allows) {
    Str name = str_skip(rule, 2);
    if (str_is(name, "all")) {
        acl_command_set_reset(set, allows);
        return NULL;
    }
    uint64_t category = acl_category_named(name);
    if (!category && !acl_is_absent_category(name)) return ACL_UNKNOWN_NAME_ERROR;
    set_category(set, category, allows);
    record(set, rule, NULL);
    return NULL;
}

/* Takes "get" or "config|get". Rules go by a command's own name, whatever it has been renamed. */
static const Command *find_by_full_name(Str name) {
    const char *bar = memchr(name.ptr, '|', name.len);
    size_t len = bar ? (size_t)(bar - name.ptr) : name.len;
    const Command *command = command_find_original(str_head(name, len));
    return command && bar ? command_find_sub(command, str_skip(name, len + 1)) : command;
}

/* For "+command|word", where that is the name of no subcommand. */
static const char *apply_first_argument(CommandSet *set, Str rule, const char *bar) {
    Str name = {rule.ptr + 1, (size_t)(bar - rule.ptr) - 1};
    const Command *command = find_by_full_name(name);
    if (!command && !acl_is_absent_command(name)) return ACL_UNKNOWN_NAME_ERROR;
    if (command && command->parent) return "Allowing first-arg of a subcommand is not supported";
    if (bar + 1 == rule.ptr + rule.len) return ACL_SYNTAX_ERROR;
    if (command && command->subcommands) return ACL_UNKNOWN_NAME_ERROR;
    record(set, rule, command);
    return NULL;
}

static const char *apply(CommandSet *set, Str rule) {
    bool allows = rule.ptr[0] == '+';
    Str name = str_skip(rule, 1);
    if (name.len > 0 && name.ptr[0] == '@') return apply_category(set, rule, allows);

    const Command *command = find_by_full_name(name);
    if (command || acl_is_absent_command(name)) {
        if (command) set_command(set, command, allows);
        record(set, rule, NULL);
        return NULL;
    }
    const char *bar = allows ? memrchr(name.ptr, '|', name.len) : NULL;
    return bar ? apply_first_argument(set, rule, bar) : ACL_UNKNOWN_NAME_ERROR;
}

void acl_command_set_accept_any_name(bool accepts) { accepts_any_name = accepts; }

const char *acl_command_set_apply(CommandSet *set, Str rule) {
    const char *error = apply(set, rule);
    if (!error || !accepts_any_name || strcmp(error, ACL_UNKNOWN_NAME_ERROR) != 0) return error;
    record(set, rule, NULL);
    return NULL;
}

void acl_command_set_review(CommandSet *set) {
    CommandSet fresh = {0};
    acl_command_set_reset(&fresh, set->starts_full);
    for (size_t i = 0; i < set->rule_count; i++)
        if (apply(&fresh, str_from(set->rules[i].text)))
            record(&fresh, str_from(set->rules[i].text), NULL);
    acl_command_set_reset(set, false);
    *set = fresh;
}

void acl_command_set_reset(CommandSet *set, bool allows_all) {
    for (size_t i = 0; i < set->rule_count; i++) mem_free(set->rules[i].text);
    mem_free(set->rules);
    *set = (CommandSet){.starts_full = allows_all};
    if (allows_all) memset(set->allowed, 0xff, sizeof set->allowed);
}

CommandSet acl_command_set_copy(const CommandSet *set) {
    CommandSet copy = *set;
    if (set->rule_count > 0)
        copy.rules = mem_resize_array(NULL, set->rule_count, sizeof(CommandRule));
    for (size_t i = 0; i < set->rule_count; i++)
        copy.rules[i] =
            (CommandRule){mem_strdup(str_from(set->rules[i].text)), set->rules[i].narrowed};
    return copy;
}

void acl_command_set_describe(const CommandSet *set, Buf *out) {
    buf_append(out, set->starts_full ? STR(" +@all") : STR(" -@all"));
    for (size_t i = 0; i < set->rule_count; i++) buf_printf(out, " %s", set->rules[i].text);
}

/* `user` lines are kept as words until the whole configuration is read, since what they mean
 * depends on acl-pubsub-default, requirepass and modules.
 *
 * CONFIG REWRITE leaves each line that still gives its user as it is, and adds a line for each user
 * that would otherwise come back different. Those may override an included file, so where two
 * places define a user, the one nearer the command line wins. */
#include "exec/acl/config.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/words.h"
#include "config/directive.h"
#include "config/grammar.h"
#include "config/value.h"
#include "exec/acl/file.h"

typedef struct {
    Link link;
    DirectiveOrigin origin;
    Buf place; /* with which a complaint about it begins */
    Line line; /* the name, and then the rules */
} Declaration;

static Buf required;
static Chain declarations;
static UserTable declared[ORIGIN_COUNT]; /* only their names count, and only until the start */
static UserTable kept;                   /* likewise, during a rewrite */

/* ---- requirepass ---- */

static void set_required_password(Rules *rules) {
    acl_passwords_reset(&rules->passwords, true);
    if (required.len > 0)
        acl_passwords_add(&rules->passwords, acl_password_digest(buf_str(&required)));
}

static void adopt_requirepass(void) {
    Rules rules = acl_rules_copy(&acl_default_user()->rules);
    set_required_password(&rules);
    acl_users_set(STR(ACL_DEFAULT_USER), rules);
}

/* Whoever has set requirepass does not want an open server. Redis writes "user default on nopass"
 * into every file that it rewrites, and then ignores a requirepass that is added later. */
static void guard_default(Str name, Rules *rules) {
    if (str_equal(name, STR(ACL_DEFAULT_USER)) && rules->passwords.takes_any)
        set_required_password(rules);
}

static void complete(UserTable *table) {
    User *user = acl_table_find(table, STR(ACL_DEFAULT_USER));
    if (!user) user = acl_table_add(table, STR(ACL_DEFAULT_USER), acl_rules_open());
    guard_default(user->name, &user->rules);
}

void acl_config_install(UserTable *table) {
    const User *user = acl_table_find(table, STR(ACL_DEFAULT_USER));
    if (user && user->rules.passwords.takes_any && required.len > 0)
        log_warning(
            "The default user is 'nopass', but has been given the password of 'requirepass'");
    complete(table);
    acl_users_replace(table);
}

/* ---- Reading lines ---- */

/* A word that is no rule may be a password without its '>', so it is not shown. */
static bool parse(const Str *words, size_t count, Rules *rules, Buf *error) {
    *rules = acl_rules_closed();
    RuleError fault;
    if (acl_rules_apply(rules, words + 1, count - 1, &fault)) return true;
    if (!fault.cause) buf_append(error, STR("Unmatched parenthesis in selector definition"));
    else if (strcmp(fault.cause, ACL_UNKNOWN_NAME_ERROR) != 0)
        buf_printf(error, "%s, at word %zu after the name", fault.cause, fault.position);
    else
        buf_printf(error, "Error in applying operation '%s': %s", buf_cstr(&fault.rule),
                   fault.cause);
    buf_free(&fault.rule);
    acl_rules_free(rules);
    return false;
}

bool acl_config_define(UserTable *table, const Str *words, size_t count, Buf *error) {
    if (words[0].len == 0 || !acl_is_one_word(words[0]))
        return value_refuse(error, ACL_USERNAME_ERROR);
    if (acl_table_find(table, words[0]))
        return value_refuse(error, "Duplicate user '%.*s' found", STR_ARG(words[0]));
    Rules rules;
    if (!parse(words, count, &rules, error)) return false;
    acl_table_add(table, words[0], rules);
    return true;
}

static void write_quoted(Buf *out, const Str *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buf_append_char(out, ' ');
        words_quote(out, words[i]);
    }
}

static bool accept_line(const Str *words, size_t count, DirectiveOrigin origin, Buf *error) {
    acl_command_set_accept_any_name(true);
    bool is_valid = acl_config_define(&declared[origin], words, count, error);
    acl_command_set_accept_any_name(false);
    if (!is_valid) return false;
    Declaration *declaration = mem_zalloc(sizeof *declaration);
    declaration->origin = origin;
    buf_append(&declaration->place, buf_str(error));
    Buf text = {0};
    write_quoted(&text, words, count);
    ASSERT(grammar_split_value(&declaration->line, buf_str(&text)));
    buf_free(&text);
    chain_append(&declarations, &declaration->link);
    return true;
}

bool acl_config_has_users(void) { return declarations.first != NULL; }

/* Defines the users of that origin that `table` lacks. */
static bool define_all(UserTable *table, DirectiveOrigin origin, Buf *error) {
    CHAIN_EACH (Declaration, each, &declarations, link) {
        const Line *line = &each->line;
        if (each->origin != origin || acl_table_find(table, line->words[0])) continue;
        size_t start = error->len;
        buf_append(error, buf_str(&each->place));
        if (!acl_config_define(table, line->words, line->count, error)) return false;
        error->len = start;
    }
    return true;
}

/* Those that modules have made or changed while they were loaded, unless a line defines them. */
static void add_present_users(UserTable *table) {
    Rules untouched = acl_rules_open();
    for (size_t i = 0; i < acl_users()->count; i++) {
        const User *user = acl_users()->all[i];
        if (user == acl_default_user() && acl_rules_equal(&user->rules, &untouched)) continue;
        if (!acl_table_find(table, user->name))
            acl_table_add(table, user->name, acl_rules_copy(&user->rules));
    }
    acl_rules_free(&untouched);
}

bool acl_config_load(Buf *error) {
    UserTable table = {0};
    bool ok = true;
    for (DirectiveOrigin origin = ORIGIN_COUNT; origin-- > 0;) {
        acl_table_free(&declared[origin]);
        ok = ok && define_all(&table, origin, error);
    }
    add_present_users(&table);
    if (ok) acl_config_install(&table);
    acl_table_free(&table);
    return ok;
}

/* ---- CONFIG REWRITE ---- */

static bool keeps_line(const Str *words, size_t count) {
    const User *user = acl_find_user(words[0]);
    Rules rules;
    Buf error = {0};
    bool is_current = user && !acl_file_is_set() && !acl_table_find(&kept, user->name) &&
                      parse(words, count, &rules, &error);
    buf_free(&error);
    if (!is_current) return false;
    guard_default(user->name, &rules);
    is_current = acl_rules_equal(&rules, &user->rules);
    acl_rules_free(&rules);
    if (is_current) acl_table_add(&kept, user->name, (Rules){0});
    return is_current;
}

static void write_line(Buf *out, Str name, const Rules *rules) {
    Buf text = {0};
    buf_append(&text, name);
    if (rules) acl_rules_describe(rules, true, &text);
    else buf_append(&text, STR(" off"));
    buf_append(out, STR("user"));
    for (const char *at = buf_cstr(&text); *at; at += strspn(at, " ")) {
        Str word = {at, strcspn(at, " ")};
        write_quoted(out, &word, 1);
        at += word.len;
    }
    buf_append_char(out, '\n');
    buf_free(&text);
}

/* A user of an included file cannot be deleted from here, so it comes back with no rights. */
static void add_lines(Buf *out) {
    if (acl_file_is_set()) return;
    UserTable implied = {0};
    Buf error = {0};
    if (!define_all(&implied, ORIGIN_INCLUDE, &error))
        log_warning("An included file will stop the next start: %s", buf_cstr(&error));
    complete(&implied);
    for (size_t i = 0; i < acl_users()->count; i++) {
        const User *user = acl_users()->all[i], *other = acl_table_find(&implied, user->name);
        if (!acl_table_find(&kept, user->name) &&
            !(other && acl_rules_equal(&other->rules, &user->rules)))
            write_line(out, user->name, &user->rules);
    }
    for (size_t i = 0; i < implied.count; i++)
        if (!acl_find_user(implied.all[i]->name)) write_line(out, implied.all[i]->name, NULL);
    acl_table_free(&implied);
    acl_table_free(&kept);
    buf_free(&error);
}

void acl_config_register(void) {
    static const Setting settings[] = {
        {"requirepass", .type = SETTING_STRING, .value = &required, .initial = "",
         .flags = SETTING_SECRET, .adopt = adopt_requirepass,
         .summary = "The default user's password. Empty means none."},
    };
    static const Directive directive = {
        "user",      1,
        SIZE_MAX,    "Defines a user, by a name and [rules](security.md#rules).",
        accept_line, keeps_line,
        add_lines};
    config_register(settings, COUNT_OF(settings));
    directive_register(&directive);
}

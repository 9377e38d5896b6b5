/* Reading and writing rules. Whatever is accepted is described in words that mean the same when
 * they are read back, so a rule that could not be is refused. */
#include "exec/acl/rules.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/mem.h"
#include "config/config.h"
#include "config/grammar.h"
#include "exec/secrets.h"

enum { ALL_CHANNELS, NO_CHANNELS };
enum { RULE_ECHO_MAX = KIB };

static int default_channels;

void acl_rules_register(void) {
    static const char *const choices[] = {"allchannels", "resetchannels", NULL};
    static const Setting settings[] = {
        {"acl-pubsub-default", .type = SETTING_ENUM, .value = &default_channels,
         .initial = "resetchannels", .choices = choices,
         .summary = "Whether a new user or selector begins with every channel, or with none."},
    };
    config_register(settings, COUNT_OF(settings));
}

/* ---- Making and freeing ---- */

static Selector *add_selector(Rules *rules) {
    rules->selectors =
        mem_resize_array(rules->selectors, rules->selector_count + 1, sizeof(Selector));
    Selector *selector = &rules->selectors[rules->selector_count++];
    *selector = (Selector){.channels.allows_all = default_channels == ALL_CHANNELS};
    return selector;
}

static void reset_selector(Selector *selector, bool allows_all) {
    acl_patterns_reset(&selector->keys, allows_all);
    acl_patterns_reset(&selector->channels, allows_all);
    acl_command_set_reset(&selector->commands, allows_all);
}

static void keep_selectors(Rules *rules, size_t count) {
    while (rules->selector_count > count)
        reset_selector(&rules->selectors[--rules->selector_count], false);
}

Rules acl_rules_closed(void) {
    Rules rules = {0};
    add_selector(&rules);
    return rules;
}

Rules acl_rules_open(void) {
    Rules rules = {.is_on = true, .passwords.takes_any = true};
    reset_selector(add_selector(&rules), true);
    return rules;
}

Rules acl_rules_copy(const Rules *rules) {
    Rules copy = *rules;
    copy.passwords = acl_passwords_copy(&rules->passwords);
    copy.selectors = mem_resize_array(NULL, rules->selector_count, sizeof(Selector));
    for (size_t i = 0; i < rules->selector_count; i++) {
        const Selector *from = &rules->selectors[i];
        copy.selectors[i] =
            (Selector){acl_patterns_copy(&from->keys), acl_patterns_copy(&from->channels),
                       acl_command_set_copy(&from->commands)};
    }
    return copy;
}

void acl_rules_free(Rules *rules) {
    acl_passwords_reset(&rules->passwords, false);
    keep_selectors(rules, 0);
    mem_free(rules->selectors);
    *rules = (Rules){0};
}

/* ---- The rules of a selector. Each function returns NULL or an error. ---- */

bool acl_is_one_word(Str text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '\0' || isspace((unsigned char)text.ptr[i])) return false;
    return true;
}

static bool begins_with(Str text, const char *bytes) {
    return text.len > 0 && text.ptr[0] != '\0' && strchr(bytes, text.ptr[0]);
}

static bool closes(Str word) { return word.len > 0 && word.ptr[word.len - 1] == ')'; }

static const char *add_pattern(PatternSet *set, Str pattern, unsigned access) {
    if (!acl_is_one_word(pattern)) return ACL_SYNTAX_ERROR;
    if (!glob_is_acceptable(pattern)) return GLOB_REFUSAL;
    acl_patterns_add(set, pattern, access);
    return NULL;
}

#define AFTER_STAR_ERROR(things, items)                                                            \
    "Adding a pattern after the * pattern (or the 'all" things "' flag) is not valid and does "    \
    "not have any effect. Try 'reset" things "' to start with an empty list of " items

/* "~pattern", or "%RW~pattern" with one or both letters. */
static const char *add_key_pattern(PatternSet *keys, Str rule) {
    if (keys->allows_all) return AFTER_STAR_ERROR("keys", "patterns");
    if (rule.ptr[0] == '~') return add_pattern(keys, str_skip(rule, 1), ACCESS_BOTH);
    unsigned access = 0;
    for (rule = str_skip(rule, 1); rule.len > 0 && rule.ptr[0] != '~'; rule = str_skip(rule, 1)) {
        unsigned more = begins_with(rule, "Rr")   ? ACCESS_READ
                        : begins_with(rule, "Ww") ? ACCESS_WRITE
                                                  : 0;
        if (!more || access & more) return ACL_SYNTAX_ERROR;
        access |= more;
    }
    return access ? add_pattern(keys, str_skip(rule, MIN(rule.len, 1)), access) : ACL_SYNTAX_ERROR;
}

static const char *apply_to_selector(Selector *selector, Str rule) {
    PatternSet *keys = &selector->keys, *channels = &selector->channels;
    if (str_is(rule, "allkeys") || str_is(rule, "~*")) acl_patterns_reset(keys, true);
    else if (str_is(rule, "resetkeys")) acl_patterns_reset(keys, false);
    else if (str_is(rule, "allchannels") || str_is(rule, "&*")) acl_patterns_reset(channels, true);
    else if (str_is(rule, "resetchannels")) acl_patterns_reset(channels, false);
    else if (str_is(rule, "allcommands")) acl_command_set_reset(&selector->commands, true);
    else if (str_is(rule, "nocommands")) acl_command_set_reset(&selector->commands, false);
    else if (begins_with(rule, "~%")) return add_key_pattern(keys, rule);
    else if (begins_with(rule, "&"))
        return channels->allows_all ? AFTER_STAR_ERROR("channels", "channels")
                                    : add_pattern(channels, str_skip(rule, 1), ACCESS_BOTH);
    else if (begins_with(rule, "+-") && acl_is_one_word(rule))
        return acl_command_set_apply(&selector->commands, rule);
    else if (!str_is(rule, "alldbs")) return ACL_SYNTAX_ERROR; /* Valkey writes that for all */
    return NULL;
}

/* Read back between parentheses, it would end them early or lose its quotes. */
static bool would_be_misread(Str rule) {
    return closes(rule) || memchr(rule.ptr, '"', rule.len) || memchr(rule.ptr, '\'', rule.len);
}

/* "(rule rule ...)" */
static const char *apply_selector(Rules *rules, Str text) {
    Selector *selector = add_selector(rules);
    Line line = {0};
    const char *error =
        grammar_split_value(&line, (Str){text.ptr + 1, text.len - 2}) ? NULL : ACL_SYNTAX_ERROR;
    for (size_t i = 0; !error && i < line.count; i++)
        error = would_be_misread(line.words[i]) ? ACL_SYNTAX_ERROR
                                                : apply_to_selector(selector, line.words[i]);
    grammar_free_line(&line);
    return error;
}

/* ---- The rules of a user ---- */

/* ">password" and "#digest" add, and "<password" and "!digest" remove. */
static const char *change_passwords(Passwords *passwords, Str rule) {
    PasswordDigest digest;
    if (begins_with(rule, "><")) digest = acl_password_digest(str_skip(rule, 1));
    else if (!acl_password_parse_digest(str_skip(rule, 1), &digest))
        return "The password hash must be exactly 64 characters and contain only lowercase "
               "hexadecimal characters";
    if (begins_with(rule, ">#")) acl_passwords_add(passwords, digest);
    else if (!acl_passwords_remove(passwords, digest))
        return "The password you are trying to remove from the user does not exist";
    return NULL;
}

static void start_afresh(Rules *rules) {
    acl_rules_free(rules);
    *rules = acl_rules_closed();
}

static const char *apply(Rules *rules, Str rule) {
    if (str_is(rule, "on") || str_is(rule, "off")) rules->is_on = str_is(rule, "on");
    else if (str_is(rule, "sanitize-payload")) rules->skips_sanitizing = false;
    else if (str_is(rule, "skip-sanitize-payload")) rules->skips_sanitizing = true;
    else if (str_is(rule, "nopass")) acl_passwords_reset(&rules->passwords, true);
    else if (str_is(rule, "resetpass")) acl_passwords_reset(&rules->passwords, false);
    else if (str_is(rule, "clearselectors")) keep_selectors(rules, 1);
    else if (str_is(rule, "reset")) start_afresh(rules);
    else if (begins_with(rule, "><#!")) return change_passwords(&rules->passwords, rule);
    else if (begins_with(rule, "(")) return apply_selector(rules, rule);
    else if (rule.len > 0) return apply_to_selector(rules->selectors, rule);
    return NULL;
}

/* Shows the rule up to where a password might begin. */
static bool blame(RuleError *error, size_t index, Str rule, const char *cause) {
    *error = (RuleError){.cause = cause, .position = index + 1};
    rule = str_head(rule, RULE_ECHO_MAX);
    for (size_t i = 0; i < rule.len; i++) {
        buf_append_char(&error->rule, rule.ptr[i]);
        bool begins_word = i == 0 || begins_with(str_skip(rule, i - 1), "( ");
        if (!begins_word || !begins_with(str_skip(rule, i), "><#!")) continue;
        buf_append(&error->rule, STR(SECRET_MASK));
        break;
    }
    return false;
}

/* One past the last word of the rule that begins at `first`, or 0 if it has no end. */
static size_t end_of_rule(const Str *words, size_t count, size_t first) {
    if (!begins_with(words[first], "(")) return first + 1;
    for (size_t i = first; i < count; i++)
        if (closes(words[i])) return i + 1;
    return 0;
}

bool acl_rules_apply(Rules *rules, const Str *words, size_t count, RuleError *error) {
    for (size_t first = 0, end; first < count; first = end)
        if (!(end = end_of_rule(words, count, first)))
            return blame(error, first, words[first], NULL);

    Buf rule = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < count;) {
        size_t first = at;
        rule.len = 0;
        for (size_t end = end_of_rule(words, count, at); at < end; at++) {
            if (rule.len > 0) buf_append_char(&rule, ' ');
            buf_append(&rule, words[at]);
        }
        const char *cause = apply(rules, buf_str(&rule));
        ok = !cause || blame(error, first, buf_str(&rule), cause);
    }
    buf_free(&rule);
    return ok;
}

/* ---- Describing ---- */

void acl_rules_explain(RuleError *error, Buf *out) {
    const char *rule = buf_cstr(&error->rule);
    if (error->cause) buf_printf(out, "Error in ACL SETUSER modifier '%s': %s", rule, error->cause);
    else buf_printf(out, "Unmatched parenthesis in acl selector starting at '%s'.", rule);
    buf_free(&error->rule);
}

bool acl_rules_allow_channel(const Rules *rules, Str name, bool is_pattern) {
    for (size_t i = 0; i < rules->selector_count; i++)
        if (acl_patterns_allow_channel(&rules->selectors[i].channels, name, is_pattern))
            return true;
    return false;
}

bool acl_rules_allow_everything(const Rules *rules) {
    const Selector *root = rules->selectors;
    return root->keys.allows_all && root->channels.allows_all &&
           acl_command_set_is_full(&root->commands);
}

size_t acl_rules_flags(const Rules *rules, const char **flags) {
    size_t count = 0;
    flags[count++] = rules->is_on ? "on" : "off";
    if (rules->passwords.takes_any) flags[count++] = "nopass";
    flags[count++] = rules->skips_sanitizing ? "skip-sanitize-payload" : "sanitize-payload";
    return count;
}

static void describe_selector(const Selector *selector, bool must_parse, Buf *out) {
    acl_patterns_describe(&selector->keys, '~', must_parse, out);
    if (!selector->channels.allows_all) buf_append(out, STR(" resetchannels"));
    acl_patterns_describe(&selector->channels, '&', false, out);
    acl_command_set_describe(&selector->commands, out);
}

void acl_rules_describe(const Rules *rules, bool must_parse, Buf *out) {
    const char *flags[RULES_MAX_FLAGS];
    for (size_t i = 0, count = acl_rules_flags(rules, flags); i < count; i++)
        buf_printf(out, " %s", flags[i]);
    for (size_t i = 0; i < rules->passwords.count; i++) {
        buf_append(out, STR(" #"));
        acl_password_write_hex(out, rules->passwords.all[i].bytes, PASSWORD_DIGEST_BYTES);
    }
    describe_selector(rules->selectors, must_parse, out);
    for (size_t i = 1; i < rules->selector_count; i++) {
        buf_append_char(out, ' ');
        size_t start = out->len;
        describe_selector(&rules->selectors[i], must_parse, out);
        out->ptr[start] = '('; /* in place of the space before its first rule */
        buf_append_char(out, ')');
    }
}

bool acl_rules_equal(const Rules *a, const Rules *b) {
    Buf left = {0}, right = {0};
    acl_rules_describe(a, true, &left);
    acl_rules_describe(b, true, &right);
    bool same = str_equal(buf_str(&left), buf_str(&right));
    buf_free(&left);
    buf_free(&right);
    return same;
}

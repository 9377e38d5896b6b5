/* The input is an ACL file, or after a first byte of 0, the arguments of ACL SETUSER, one a line.
 * Whatever is accepted must be written as a line that gives a user with the same rights. */
#include "base/glob.h"
#include "config/grammar.h"
#include "exec/acl/file.h"
#include "fuzz.h"

static void check_patterns(const PatternSet *a, const PatternSet *b) {
    ASSERT(a->allows_all == b->allows_all && a->count == b->count);
    for (size_t i = 0; i < a->count; i++)
        ASSERT(str_equal(a->all[i].text, b->all[i].text) && a->all[i].access == b->all[i].access);
}

/* The shortcuts for a pattern's shape must agree with the glob. */
static void check_matching(const PatternSet *set) {
    for (size_t i = 0; i < MIN(set->count, 4); i++) {
        Str name = set->all[i].text;
        if (name.len == 0) continue;
        bool matches = false;
        for (size_t j = 0; j < set->count; j++)
            matches |= set->all[j].access & ACCESS_READ && glob_match(set->all[j].text, name);
        ASSERT(acl_patterns_match(set, name, ACCESS_READ) == matches);
    }
}

/* Each "command|word" in the input is tried, since a rule may allow only that first argument. */
static void check_commands(const CommandSet *a, const CommandSet *b, const Line *words) {
    ASSERT(memcmp(a->allowed, b->allowed, sizeof a->allowed) == 0);
    for (const Str *word = words->words; word < words->words + words->count; word++) {
        const char *bar = memchr(word->ptr + 1, '|', word->len - 1);
        if (!bar) continue;
        size_t len = (size_t)(bar - word->ptr);
        Str argv[] = {{word->ptr + 1, len - 1}, str_skip(*word, len + 1)};
        const Command *command = command_find(argv[0]);
        ASSERT(!command || acl_command_set_allows(a, command, argv, 2) ==
                               acl_command_set_allows(b, command, argv, 2));
    }
}

static void check_same(const Rules *a, const Rules *b, const Line *words) {
    ASSERT(acl_rules_equal(a, b));
    ASSERT(a->is_on == b->is_on && a->passwords.takes_any == b->passwords.takes_any);
    ASSERT(a->passwords.count == b->passwords.count && a->selector_count == b->selector_count);
    for (size_t i = 0; i < a->selector_count; i++) {
        check_patterns(&a->selectors[i].keys, &b->selectors[i].keys);
        check_patterns(&a->selectors[i].channels, &b->selectors[i].channels);
        check_commands(&a->selectors[i].commands, &b->selectors[i].commands, words);
    }
}

static void check_user(const User *user, const Line *words) {
    Buf text = {0}, error = {0};
    UserTable again = {0};
    acl_file_write_user(&text, user, true);
    ASSERT(acl_file_parse("again", buf_str(&text), &again, &error));
    ASSERT(again.count == 1 && str_equal(again.all[0]->name, user->name));
    check_same(&user->rules, &again.all[0]->rules, words);
    check_matching(&user->rules.selectors->keys);

    Rules copy = acl_rules_copy(&user->rules);
    acl_command_set_review(&copy.selectors->commands);
    check_same(&user->rules, &copy, words);
    acl_rules_free(&copy);
    acl_table_free(&again);
    buf_free(&text);
    buf_free(&error);
}

/* Leaves out empty words. */
static Line split(Str text, Str separators) {
    Line line = {0};
    for (size_t start = 0, at = 0; at <= text.len; at++) {
        if (at < text.len && !memchr(separators.ptr, text.ptr[at], separators.len)) continue;
        if (at > start) grammar_add_word(&line, (Str){text.ptr + start, at - start});
        start = at + 1;
    }
    return line;
}

static bool set_user(Str text, UserTable *table, Buf *error) {
    Line arguments = split(text, STR("\n"));
    User *user = acl_table_add(table, STR("someone"), acl_rules_closed());
    RuleError fault;
    bool ok = acl_rules_apply(&user->rules, arguments.words, arguments.count, &fault);
    if (!ok) acl_rules_explain(&fault, error);
    grammar_free_line(&arguments);
    return ok;
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    Str input = {(const char *)data, size};
    UserTable table = {0};
    Buf error = {0};
    bool ok = data[0] == 0 ? set_user(str_skip(input, 1), &table, &error)
                           : acl_file_parse("input", input, &table, &error);
    ASSERT(ok == (error.len == 0));
    Line words = split(input, STR("\n ()"));
    for (size_t i = 0; ok && i < table.count; i++) check_user(table.all[i], &words);
    grammar_free_line(&words);
    acl_table_free(&table);
    buf_free(&error);
    return 0;
}

/* The directives that are accepted with a warning, and the one case in which that is not enough:
 * ACL rules that keep strangers out, on a server that has no `requirepass` to do so instead. */
#include "config/directive.h"

#include <errno.h>

#include "base/file.h"
#include "base/log.h"
#include "config/grammar.h"
#include "config/inert.h"
#include "config/value.h"

enum { USER, RENAME_COMMAND, LOADMODULE, SENTINEL, DIRECTIVE_COUNT };

static const Directive directives[] = {
    [USER] = {"user", 1, SIZE_MAX, INERT_NO_ACLS},
    [RENAME_COMMAND] = {"rename-command", 2, 2, "Every command stays available by its own name."},
    [LOADMODULE] = {"loadmodule", 1, SIZE_MAX, "No module is loaded."},
    [SENTINEL] = {"sentinel", 0, SIZE_MAX, "This is a data server, and monitors nothing."},
};

enum { MAX_ACL_FILE_BYTES = 64 * MIB };

static bool ignored[DIRECTIVE_COUNT];
static bool default_user_is_guarded;

const Directive *directive_at(size_t index) {
    return index < DIRECTIVE_COUNT ? &directives[index] : NULL;
}

/* "module.setting", or a setting of a module that comes with Redis 8. */
static bool is_module_setting(Str name) {
    static const char *const prefixes[] = {"search-", "ts-", "bf-", "cf-"};
    if (grammar_name_in(name).len < name.len) return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (str_is(str_head(name, strlen(prefixes[i])), prefixes[i])) return true;
    return memchr(name.ptr, '.', name.len);
}

const Directive *directive_find(Str name) {
    for (size_t i = 0; i < DIRECTIVE_COUNT; i++)
        if (str_is(name, directives[i].name)) return &directives[i];
    return ignored[LOADMODULE] && is_module_setting(name) ? &directives[LOADMODULE] : NULL;
}

/* Whether the rules let anybody in, to do anything to any key, as those do that Redis's CONFIG
 * REWRITE puts in every file. A rule that is not known here counts as a restriction. */
static bool rules_are_open(const Str *rules, size_t count) {
    enum { ON = 1, NO_PASSWORD = 2, KEYS = 4, COMMANDS = 8 };
    static const struct {
        const char *rule;
        unsigned grants;
    } known[] = {
        {"on", ON},        {"nopass", NO_PASSWORD}, {"~*", KEYS},
        {"allkeys", KEYS}, {"+@all", COMMANDS},     {"allcommands", COMMANDS},
        {"&*", 0},         {"allchannels", 0},      {"resetchannels", 0},
        {"alldbs", 0},     {"sanitize-payload", 0}, {"skip-sanitize-payload", 0},
    };
    unsigned granted = 0;
    for (size_t i = 0; i < count; i++) {
        size_t k = 0;
        while (k < COUNT_OF(known) && !str_is(rules[i], known[k].rule)) k++;
        if (k == COUNT_OF(known)) return false;
        granted |= known[k].grants;
    }
    return granted == (ON | NO_PASSWORD | KEYS | COMMANDS);
}

/* Returns whether the words after `user` ask for anything. */
static bool note_user(const Str *words, size_t count) {
    if (!str_equal(words[0], STR("default"))) return true;
    if (rules_are_open(words + 1, count - 1)) return false;
    default_user_is_guarded = true;
    return true;
}

bool directive_accept(const Directive *directive, const Str *arguments, size_t count, Buf *error) {
    if (count < directive->min_arguments || count > directive->max_arguments)
        return value_refuse(error, "wrong number of arguments");
    if (directive != &directives[USER] || note_user(arguments, count))
        ignored[directive - directives] = true;
    return true;
}

static bool note_acl_file(const char *path, Buf *error) {
    Buf contents = {0};
    Line line = {0};
    bool ok = file_read(path, MAX_ACL_FILE_BYTES, &contents) ||
              value_refuse(error, "aclfile: cannot read %s: %s", path, strerror(errno));
    Str text;
    Str ending;
    for (Str rest = buf_str(&contents); ok && grammar_next_line(&rest, &text, &ending);) {
        /* An ACL file has no quoting, so a line with a stray quote is valid, and its words up to
         * that quote have been split. Any other line that makes no sense might hide a rule. */
        bool whole = grammar_split_line(&line, text);
        if (whole && line.count == 0) continue;
        if (line.count < 2 || !str_is(line.words[0], "user")) default_user_is_guarded = true;
        else note_user(line.words + 1, whole ? line.count - 1 : 1);
    }
    grammar_free_line(&line);
    buf_free(&contents);
    return ok;
}

/* The value of a setting, or "" if no subsystem has declared it. */
static Str setting_text(const char *name, Buf *out) {
    const SettingEntry *entry = registry_find(str_from(name));
    return entry ? value_format(entry->row, out) : STR("");
}

bool directive_check_safety(Buf *error) {
    Buf value = {0};
    bool ok = true;
    if (setting_text("requirepass", &value).len == 0) {
        if (setting_text("aclfile", &value).len > 0) ok = note_acl_file(buf_cstr(&value), error);
        if (ok && default_user_is_guarded)
            ok = value_refuse(error, "'user default' is restricted by ACL rules, which Shrike does "
                                     "not enforce, so anybody could connect and do anything. Set "
                                     "'requirepass', or remove the rules.");
    }
    buf_free(&value);
    return ok;
}

void directive_log_warnings(void) {
    for (size_t i = 0; i < DIRECTIVE_COUNT; i++)
        if (ignored[i])
            log_warning("WARNING: '%s' lines have no effect. %s", directives[i].name,
                        directives[i].consequence);
}

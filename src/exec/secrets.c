/* Which arguments are secret. A malformed request holds a password as likely as a valid one, so the
 * rules go by position and by the words just before, and never parse the whole. */
#include "exec/secrets.h"

#include "config/registry.h"
#include "exec/extension.h"

static bool follows(const Str *argv, size_t index, size_t distance, const char *keyword) {
    return index > distance && str_is(argv[index - distance], keyword);
}

/* A misspelt name may have been meant for a secret setting. */
static bool may_be_secret_setting(Str name) {
    const SettingEntry *entry = registry_find(name);
    return !entry || entry->row->flags & SETTING_SECRET;
}

static bool is_secret(Str name, const Str *argv, size_t index) {
    if (str_is(name, "auth")) return true;
    if (str_is(name, "hello"))
        return follows(argv, index, 1, "auth") || follows(argv, index, 2, "auth");
    if (str_is(name, "migrate"))
        return follows(argv, index, 1, "auth") || follows(argv, index, 1, "auth2") ||
               follows(argv, index, 2, "auth2");
    if (str_is(name, "sentinel"))
        return follows(argv, index, 1, "auth-pass") || follows(argv, index, 1, "sentinel-pass");
    if (index < 2) return false;
    if (str_is(name, "acl"))
        return str_is(argv[1], "setuser") || str_is(argv[1], "getuser") ||
               str_is(argv[1], "deluser");
    return str_is(name, "config") && str_is(argv[1], "set") && index % 2 &&
           may_be_secret_setting(argv[index - 1]);
}

/* Where a request that is held in another begins, or 0. */
static size_t inner_start(Str name, Str subcommand) {
    if (str_is(name, "acl")) return str_is(subcommand, "dryrun") ? 3 : 0;
    bool finds_keys = str_is(subcommand, "getkeys") || str_is(subcommand, "getkeysandflags");
    return str_is(name, "command") && finds_keys ? 2 : 0;
}

Str secrets_screen(const Command *command, const Str *argv, size_t argc, size_t index) {
    ASSERT(index < argc);
    Str name = command ? str_from(command_top(command)->row.name) : argv[0];
    if (index == 0) return argv[0];
    if (command && command->extension && command->extension->hides(command, index))
        return STR(SECRET_MASK);
    size_t start = inner_start(name, argv[1]);
    if (index <= start) return argv[index];
    if (start) name = argv[start];
    return is_secret(name, argv + start, index - start) ? STR(SECRET_MASK) : argv[index];
}

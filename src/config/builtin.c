/* The working settings that belong to no other subsystem. */
#include "config/builtin.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/mem.h"
#include "config/inert.h"
#include "config/load.h"
#include "config/value.h"

enum { PROTECTED_NO, PROTECTED_YES, PROTECTED_LOCAL };
static int protected_access;

bool builtin_allows_protected(bool is_local) {
    return protected_access == PROTECTED_YES || (protected_access == PROTECTED_LOCAL && is_local);
}

/* Takes effect at once, as in Redis, so the lines after it see the new directory. */
static bool parse_dir(const Str *words, UNUSED size_t count, Buf *error) {
    if (memchr(words[0].ptr, '\0', words[0].len))
        return value_refuse(error, "%s", strerror(EINVAL));
    char *path = mem_strdup(words[0]);
    bool ok = chdir(path) == 0 || value_refuse(error, "%s", strerror(errno));
    mem_free(path);
    return ok;
}

static void format_dir(Buf *out) {
    char path[PATH_MAX];
    if (getcwd(path, sizeof path)) buf_append(out, str_from(path));
}

static const Setting settings[] = {
    {.name = "dir",
     .type = SETTING_CUSTOM,
     .flags = SETTING_PROTECTED,
     .parse = parse_dir,
     .format = format_dir,
     .summary = "The working directory, from which relative paths start. Unless set, it is where "
                "the server was started."},
    {.name = "enable-protected-configs",
     .type = SETTING_ENUM,
     .value = &protected_access,
     .initial = "no",
     .flags = SETTING_IMMUTABLE,
     .choices = (const char *const[]){"no", "yes", "local", NULL},
     .summary = "Who may change a protected setting: nobody, anybody, or clients on this machine."},
};

void config_register_builtin(void) {
    config_register(settings, COUNT_OF(settings));
    inert_register();
}

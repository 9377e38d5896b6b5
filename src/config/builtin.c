/* The working settings that belong to no other subsystem. */
#include "config/builtin.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "config/inert.h"
#include "config/load.h"
#include "config/value.h"

enum { PROTECTED_NO, PROTECTED_YES, PROTECTED_LOCAL };
static int protected_access;
static bool (*dir_may_change)(Buf *error);

bool builtin_allows_protected(bool is_local) {
    return protected_access == PROTECTED_YES || (protected_access == PROTECTED_LOCAL && is_local);
}

void builtin_guard_dir(bool (*may_change)(Buf *error)) { dir_may_change = may_change; }

static bool is_elsewhere(const char *path) {
    struct stat here, there;
    return stat(".", &here) == 0 && stat(path, &there) == 0 && S_ISDIR(there.st_mode) &&
           (here.st_dev != there.st_dev || here.st_ino != there.st_ino);
}

/* Takes effect at once, as in Redis, so the lines after it see the new directory. */
static bool parse_dir(const Str *words, UNUSED size_t count, Buf *error) {
    if (memchr(words[0].ptr, '\0', words[0].len))
        return value_refuse(error, "%s", strerror(EINVAL));
    char *path = mem_strdup(words[0]);
    bool ok = (!dir_may_change || !is_elsewhere(path) || dir_may_change(error)) &&
              (chdir(path) == 0 || value_refuse(error, "%s", strerror(errno)));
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
     .flags = SETTING_PROTECTED | SETTING_AFTER_LOADING,
     .parse = parse_dir,
     .format = format_dir,
     .summary = "The working directory, which holds the data files. Unless set, it is where the "
                "server was started. It cannot change while the log is on or a snapshot runs."},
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

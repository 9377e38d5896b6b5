/* An empty variable counts as unset. */
#include "tools/cli/home.h"

#include <stdlib.h>

bool home_find(const char *variable, const char *name, Buf *path) {
    const char *chosen = getenv(variable), *home = getenv("HOME");
    if (chosen && *chosen) buf_append(path, str_from(chosen));
    else if (home && *home) buf_printf(path, "%s/%s", home, name);
    return path->len > 0 && !str_equal(buf_str(path), STR("/dev/null"));
}

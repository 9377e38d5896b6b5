/* Reading the affinity mask, and the CPU quota in both versions of cgroups. */
#include "base/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum { FILE_MAX_BYTES = 64 * KIB };

/* Appends the file and a space, or nothing if it cannot be read. */
static void read_control(Buf *text, const char *folder, const char *name) {
    Buf path = {0};
    buf_printf(&path, "%s/%s", folder, name);
    Buf contents = {0};
    if (file_read(buf_cstr(&path), FILE_MAX_BYTES, &contents))
        buf_printf(text, "%s ", buf_cstr(&contents));
    buf_free(&contents);
    buf_free(&path);
}

/* Version 2 has the quota and its period in one file, and version 1 in two. No quota is "max" in
 * the first, and -1 in the second. */
static int quota_of(const char *folder) {
    Buf text = {0};
    read_control(&text, folder, "cpu.max");
    read_control(&text, folder, "cpu.cfs_quota_us");
    read_control(&text, folder, "cpu.cfs_period_us");
    char *rest;
    long long quota = strtoll(buf_cstr(&text), &rest, 10), period = strtoll(rest, NULL, 10);
    buf_free(&text);
    return quota > 0 && period > 0 ? (int)MIN(MAX(quota / period, 1), INT_MAX) : INT_MAX;
}

/* A container may see its own group at the mount, under whatever name: so folders may be missing.
 */
static int quota_along(const char *mount, const char *hierarchy, const char *group) {
    Buf folder = {0};
    buf_printf(&folder, "%s/%s", mount, hierarchy);
    size_t root_len = folder.len;
    buf_append(&folder, str_from(group));
    int cores = INT_MAX;
    for (;;) {
        cores = MIN(cores, quota_of(buf_cstr(&folder)));
        const char *slash = strrchr(folder.ptr + root_len, '/');
        if (!slash) break;
        folder.len = (size_t)(slash - folder.ptr);
    }
    buf_free(&folder);
    return cores;
}

/* Each line is "id:controllers:group". Version 2's has no controllers, and lies at the mount. */
int cores_in_quota(const char *memberships, const char *mount) {
    Buf text = {0};
    int cores = INT_MAX;
    if (file_read(memberships, FILE_MAX_BYTES, &text)) {
        for (char *lines = (char *)buf_cstr(&text), *line; (line = strsep(&lines, "\n"));) {
            strsep(&line, ":");
            const char *controllers = strsep(&line, ":");
            if (line && (!*controllers || strstr(controllers, "cpu")))
                cores = MIN(cores, quota_along(mount, controllers, line));
        }
    }
    buf_free(&text);
    return cores;
}

int cores_usable(void) {
    int cores = (int)sysconf(_SC_NPROCESSORS_ONLN);
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
    return MIN(cores, cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

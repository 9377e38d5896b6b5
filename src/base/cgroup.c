/* Reading the control files of a cgroup and its ancestors. */
#include "base/cgroup.h"

#include <stdlib.h>

#include "base/file.h"

enum { FILE_MAX_BYTES = 64 * KIB };

/* Returns the limit that one group's folder sets. */
typedef int64_t LimitReader(const char *folder);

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
static int64_t cores_of(const char *folder) {
    Buf text = {0};
    read_control(&text, folder, "cpu.max");
    read_control(&text, folder, "cpu.cfs_quota_us");
    read_control(&text, folder, "cpu.cfs_period_us");
    char *rest;
    int64_t quota = strtoll(buf_cstr(&text), &rest, 10), period = strtoll(rest, NULL, 10);
    buf_free(&text);
    return quota > 0 && period > 0 ? MAX(quota / period, 1) : INT64_MAX;
}

/* No limit is "max" in version 2, and a huge number in version 1. */
static int64_t memory_of(const char *folder) {
    Buf text = {0};
    read_control(&text, folder, "memory.max");
    read_control(&text, folder, "memory.limit_in_bytes");
    int64_t bytes = strtoll(buf_cstr(&text), NULL, 10);
    buf_free(&text);
    return bytes > 0 ? bytes : INT64_MAX;
}

/* A container may see its own group at the mount, under whatever name: so folders may be missing.
 */
static int64_t tightest_along(const char *mount, const char *hierarchy, const char *group,
                              LimitReader *read_limit) {
    Buf folder = {0};
    buf_printf(&folder, "%s/%s", mount, hierarchy);
    size_t root_len = folder.len;
    buf_append(&folder, str_from(group));
    int64_t least = INT64_MAX;
    for (;;) {
        int64_t limit = read_limit(buf_cstr(&folder));
        least = MIN(least, limit);
        const char *slash = strrchr(folder.ptr + root_len, '/');
        if (!slash) break;
        folder.len = (size_t)(slash - folder.ptr);
    }
    buf_free(&folder);
    return least;
}

/* Each line is "id:controllers:group". Version 2's has no controllers, and lies at the mount. */
static int64_t tightest(CgroupPaths paths, const char *controller, LimitReader *read_limit) {
    Buf text = {0};
    int64_t least = INT64_MAX;
    if (file_read(paths.memberships, FILE_MAX_BYTES, &text)) {
        for (char *lines = (char *)buf_cstr(&text), *line; (line = strsep(&lines, "\n"));) {
            strsep(&line, ":");
            const char *controllers = strsep(&line, ":");
            if (!line || (*controllers && !strstr(controllers, controller))) continue;
            int64_t limit = tightest_along(paths.mount, controllers, line, read_limit);
            least = MIN(least, limit);
        }
    }
    buf_free(&text);
    return least;
}

int64_t cgroup_cores(CgroupPaths paths) { return tightest(paths, "cpu", cores_of); }

int64_t cgroup_memory_bytes(CgroupPaths paths) { return tightest(paths, "memory", memory_of); }

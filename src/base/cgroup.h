/* The limits of the process's control group, in both versions of cgroups. Each is the tightest of
 * the group and its ancestors, or INT64_MAX if there is none. */
#pragma once

#include "base/core.h"

typedef struct {
    const char *memberships, *mount;
} CgroupPaths;

#define CGROUP_OWN ((CgroupPaths){"/proc/self/cgroup", "/sys/fs/cgroup"})

/* The whole cores in its quota. */
int64_t cgroup_cores(CgroupPaths paths);
int64_t cgroup_memory_bytes(CgroupPaths paths);

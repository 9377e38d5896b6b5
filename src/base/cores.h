/* How many cores the process can keep busy. */
#pragma once

/* The fewer of those that its affinity allows, and the whole ones in its cgroup's quota. */
int cores_usable(void);

/* The tightest quota of a cgroup and its ancestors, in whole cores, or INT_MAX if there is none.
 * `memberships` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
int cores_in_quota(const char *memberships, const char *mount);

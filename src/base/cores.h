/* How many cores the process can keep busy. */
#pragma once

/* The fewer of those that its affinity allows, and the whole ones in its cgroup's quota. */
int cores_usable(void);

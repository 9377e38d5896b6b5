/* Reading the affinity mask and the CPU quota. */
#include "base/cores.h"

#include <sched.h>
#include <unistd.h>

#include "base/cgroup.h"

int cores_usable(void) {
    int64_t cores = sysconf(_SC_NPROCESSORS_ONLN), quota = cgroup_cores(CGROUP_OWN);
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
    return (int)MIN(cores, quota);
}

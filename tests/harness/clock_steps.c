/* Preloaded into a server, to step its clocks and no one else's. The file that CLOCK_STEPS names
 * holds two 64-bit counts of seconds, to add to the wall clock and to the monotonic one. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *steps;

__attribute__((constructor)) static void map_steps(void) {
    const char *path = getenv("CLOCK_STEPS");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    steps = mmap(NULL, 2 * sizeof *steps, PROT_READ, MAP_SHARED, fd, 0);
    if (steps == MAP_FAILED) abort();
    close(fd);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (steps && clock == CLOCK_REALTIME) now->tv_sec += steps[0];
    if (steps && clock == CLOCK_MONOTONIC) now->tv_sec += steps[1];
    return result;
}

/* Preloaded into a server, this records the most CPU time that its loop has spent between two
 * polls, in the eight bytes of the file that PASS_METER names. Zeroing them starts a new
 * measurement. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

static volatile int64_t *longest_ns;

__attribute__((constructor)) static void map_file(void) {
    const char *path = getenv("PASS_METER");
    if (!path) abort();
    longest_ns = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    if (longest_ns == MAP_FAILED) abort();
}

static int64_t thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout_ms) {
    static int64_t woke_ns;
    int64_t took_ns = thread_cpu_ns() - woke_ns;
    if (woke_ns && took_ns > *longest_ns) *longest_ns = took_ns;
    int count = epoll_pwait(poller, events, capacity, timeout_ms, NULL);
    woke_ns = thread_cpu_ns();
    return count;
}

/* The clocks. */
#include "base/clock.h"

#include <time.h>

enum { CALIBRATION_US = 200 };

static int64_t frozen_ms, steady_ms, steady_lead_ms, expiry_ms;
static bool expiry_is_suspended, is_held;

static int64_t read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_monotonic_us(void) { return read_us(CLOCK_MONOTONIC); }

int64_t clock_wall_us(void) { return read_us(CLOCK_REALTIME); }

int64_t clock_thread_cpu_us(void) { return read_us(CLOCK_THREAD_CPUTIME_ID); }

int64_t clock_now_ms(void) { return frozen_ms; }

int64_t clock_steady_ms(void) { return steady_ms; }

int64_t clock_expiry_ms(void) { return expiry_ms; }

void clock_suspend_expiry(bool suspended) {
    expiry_is_suspended = suspended;
    expiry_ms = suspended ? 0 : frozen_ms;
}

void clock_hold(bool held) { is_held = held; }

/* The monotonic clock is read at most once a millisecond. */
void clock_advance(void) {
    if (UNLIKELY(is_held)) return;
    int64_t now_ms = clock_wall_us() / 1000;
    if (LIKELY(now_ms == frozen_ms)) return;
    frozen_ms = now_ms;
    int64_t monotonic_ms = clock_monotonic_us() / 1000;
    if (!steady_ms) steady_lead_ms = now_ms - monotonic_ms;
    steady_ms = monotonic_ms + steady_lead_ms;
    if (!expiry_is_suspended) expiry_ms = now_ms;
}

double clock_ticks_per_us(void) {
    static int64_t origin_us;
    static uint64_t origin_ticks;
    if (!origin_us) {
        origin_us = clock_monotonic_us();
        origin_ticks = clock_ticks();
    }
    int64_t elapsed_us;
    do elapsed_us = clock_monotonic_us() - origin_us;
    while (elapsed_us < CALIBRATION_US);
    return (double)(clock_ticks() - origin_ticks) / (double)elapsed_us;
}

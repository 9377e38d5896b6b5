/* The clocks: monotonic for intervals, the wall clock for deadlines, and the cycle counter for
 * timing what is too short to be worth a clock call. */
#pragma once

#include "base/core.h"

int64_t clock_monotonic_us(void);
int64_t clock_wall_us(void);
int64_t clock_thread_cpu_us(void);

/* The frozen wall clock, which stands still between calls of clock_advance so that a command sees
 * one instant. For the executor's thread only. */
int64_t clock_now_ms(void);
void clock_advance(void);
/* Meanwhile clock_advance does nothing. */
void clock_hold(bool held);
/* Frozen likewise, and begins at the date, but follows no step of the wall clock. For ages. */
int64_t clock_steady_ms(void);

/* The time that deadlines are judged by: clock_now_ms, or 0 while expiry is suspended. Replaying
 * effects suspends it, since whatever expired the first time was deleted by an effect of its own.
 */
int64_t clock_expiry_ms(void);
void clock_suspend_expiry(bool suspended);

/* A counter that rises at a steady but arbitrary rate. */
static inline uint64_t clock_ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)clock_monotonic_us();
#endif
}

/* The counter's rate, measured over the life of the process. */
double clock_ticks_per_us(void);

/* One turn of background work, short enough that no client notices it. */
typedef struct {
    int64_t end_us;
} Slice;

enum { SLICE_US = 250 };

#define SLICE_ENDLESS ((Slice){INT64_MAX})

static inline Slice slice_begin(void) { return (Slice){clock_monotonic_us() + SLICE_US}; }
static inline bool slice_is_over(Slice slice) { return clock_monotonic_us() >= slice.end_us; }

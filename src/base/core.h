/* What every file needs from the compiler: assertions, branch hints and small generic helpers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
/* Inlines all that the function calls, short of what is NOINLINE. For the few hottest paths. */
#define FLATTEN __attribute__((flatten))
#define COLD __attribute__((cold, noinline))
#define UNUSED __attribute__((unused))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { KIB = 1 << 10, MIB = 1 << 20, GIB = 1 << 30, CACHE_LINE = 64 };

/* Prefetching. The empty statement counts as an effect: without it gcc takes a function that only
 * prefetches for a pure one, and drops its calls. */
ALWAYS_INLINE void cache_load(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

ALWAYS_INLINE void cache_load_to_write(const void *address) {
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
}

/* Logs the message and aborts. For broken invariants, never for bad input. */
_Noreturn COLD PRINTF_LIKE(1) void panic(const char *format, ...);

#define ASSERT(condition)                                                                          \
    (LIKELY(condition) ? (void)0 : panic("%s:%d: '%s' is false", __FILE__, __LINE__, #condition))

/* Debug builds, which include every sanitizer build, also make the costly checks. */
#ifdef SHRIKE_DEBUG
enum { DEBUG_BUILD = true };
#else
enum { DEBUG_BUILD = false };
#endif
#define DEBUG_ASSERT(condition) ASSERT(!DEBUG_BUILD || (condition))

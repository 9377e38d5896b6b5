/* The API's small services: the log, clocks, chance, versions and a module's options. */
#include "module/services/basics.h"

#include "base/log.h"
#include "base/random.h"
#include "base/version.h"
#include "event/latency.h"
#include "module/context.h"
#include "module/parts.h"

/* ---- The log ---- */

void module_log(const Module *module, const char *level, const char *format, va_list arguments) {
    static const char *const names[] = {
        [LEVEL_DEBUG] = REDISMODULE_LOGLEVEL_DEBUG,
        [LEVEL_VERBOSE] = REDISMODULE_LOGLEVEL_VERBOSE,
        [LEVEL_NOTICE] = REDISMODULE_LOGLEVEL_NOTICE,
        [LEVEL_WARNING] = REDISMODULE_LOGLEVEL_WARNING,
    };
    LogLevel found = LEVEL_VERBOSE;
    for (LogLevel each = 0; each < COUNT_OF(names); each++)
        if (strcasecmp(level, names[each]) == 0) found = each;
    char text[LOG_MAX_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);
    log_at(found, "<%s> %s", module && module->name ? module->name : "module", text);
}

static void write_log(RedisModuleCtx *ctx, const char *level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    module_log(ctx ? ctx->module : NULL, level, format, arguments);
    va_end(arguments);
}

static void fail_assertion(const char *condition, const char *file, int line) {
    panic("In a module, %s:%d: '%s' is false", file, line, condition);
}

static void latency_add_sample(const char *event, mstime_t duration_ms) {
    latency_report(event, MIN(MAX(duration_ms, 0), INT64_MAX / 1000) * 1000);
}

/* ---- Time and chance ---- */

static mstime_t milliseconds(void) { return clock_wall_us() / 1000; }
static ustime_t microseconds(void) { return clock_wall_us(); }
static ustime_t cached_microseconds(void) { return clock_now_ms() * 1000; }
static uint64_t monotonic_microseconds(void) { return (uint64_t)clock_monotonic_us(); }

static void get_random_bytes(unsigned char *out, size_t len) { random_secret(out, len); }

/* ---- Versions and options ---- */

static int get_server_version(void) { return REDIS_VERSION_NUMBER; }
static int get_type_method_version(void) { return REDISMODULE_TYPE_METHOD_VERSION; }
static int get_module_options_all(void) { return _REDISMODULE_OPTIONS_FLAGS_NEXT - 1; }

static void set_module_options(RedisModuleCtx *ctx, int options) {
    ctx->module->options = (unsigned)options;
}

void module_register_basics(void) {
    static const ApiRow rows[] = {
        API(Log, write_log),
        API(_Assert, fail_assertion),
        API(LatencyAddSample, latency_add_sample),
        API(Milliseconds, milliseconds),
        API(Microseconds, microseconds),
        API(CachedMicroseconds, cached_microseconds),
        API(MonotonicMicroseconds, monotonic_microseconds),
        API(GetRandomBytes, get_random_bytes),
        API(GetRandomHexChars, random_secret_hex),
        API(GetServerVersion, get_server_version),
        API(GetTypeMethodVersion, get_type_method_version),
        API(GetModuleOptionsAll, get_module_options_all),
        API(SetModuleOptions, set_module_options),
    };
    api_register(rows, COUNT_OF(rows));
}

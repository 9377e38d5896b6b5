/* The server's log, in Redis's line format. Safe from any thread. */
#pragma once

#include "base/core.h"

typedef enum { LEVEL_DEBUG, LEVEL_VERBOSE, LEVEL_NOTICE, LEVEL_WARNING, LEVEL_NOTHING } LogLevel;

/* Writes one line. Control characters are escaped, so users' text cannot forge another. */
PRINTF_LIKE(2) void log_at(LogLevel level, const char *format, ...);

#define log_debug(...) log_at(LEVEL_DEBUG, __VA_ARGS__)
#define log_verbose(...) log_at(LEVEL_VERBOSE, __VA_ARGS__)
#define log_notice(...) log_at(LEVEL_NOTICE, __VA_ARGS__)
#define log_warning(...) log_at(LEVEL_WARNING, __VA_ARGS__)

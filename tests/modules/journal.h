/* A module's notes on the callbacks that it has had, which a test then asks for. */
#pragma once

#include <stdarg.h>

#include "support.h"

enum { JOURNAL_LINES = 256, JOURNAL_WIDTH = 256 };

static char journal[JOURNAL_LINES][JOURNAL_WIDTH];
static int journal_count;

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...) {
    if (journal_count == JOURNAL_LINES) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(journal[journal_count++], JOURNAL_WIDTH, format, arguments);
    va_end(arguments);
}

/* Returns the notes so far, and forgets them. */
COMMAND(take_journal) {
    RedisModule_ReplyWithArray(ctx, journal_count);
    for (int i = 0; i < journal_count; i++) RedisModule_ReplyWithCString(ctx, journal[i]);
    journal_count = 0;
    return REDISMODULE_OK;
}

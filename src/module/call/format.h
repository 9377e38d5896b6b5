/* A command as Call and Replicate are given it: a name, a format, and the format's arguments. */
#pragma once

#include "module/string.h"

/* The letters that take no argument, in the order of their bits. */
#define FORMAT_FLAG_LETTERS "!AR30CSWMEDK"

typedef enum {
    FORMAT_REPLICATE = 1 << 0,
    FORMAT_NOT_TO_LOG = 1 << 1,
    FORMAT_NOT_TO_REPLICAS = 1 << 2,
    FORMAT_RESP3 = 1 << 3,
    FORMAT_CALLERS_RESP = 1 << 4,
    FORMAT_AS_USER = 1 << 5,
    FORMAT_AS_SCRIPT = 1 << 6,
    FORMAT_NO_WRITES = 1 << 7,
    FORMAT_MINDS_MEMORY = 1 << 8,
    FORMAT_REFUSAL_AS_REPLY = 1 << 9,
    FORMAT_DRY_RUN = 1 << 10,
    FORMAT_MAY_BLOCK = 1 << 11,
} FormatFlag;

enum { FORMAT_FEW_WORDS = 16, FORMAT_ROOM_BYTES = 512 };

/* It must not be copied, and borrows the strings that it was given. */
typedef struct {
    Str *argv;
    size_t argc;
    unsigned flags;

    /* Private. */
    size_t capacity, room_used;
    struct Overflow *overflow;
    Str few[FORMAT_FEW_WORDS];
    char room[FORMAT_ROOM_BYTES];
} Formatted;

/* Returns false for an unknown letter. Only a success needs format_free. */
MUST_USE bool format_parse(Formatted *out, const char *name, const char *format, va_list arguments);
void format_free(Formatted *formatted);

static inline Readers format_withheld(unsigned flags) {
    return (flags & FORMAT_NOT_TO_LOG ? READERS_LOG : 0) |
           (flags & FORMAT_NOT_TO_REPLICAS ? READERS_REPLICAS : 0);
}

/* A growable byte buffer that owns its memory. A zeroed Buf is empty and ready. */
#pragma once

#include <stdarg.h>

#include "base/str.h"

typedef struct {
    char *ptr;
    size_t len, capacity;
} Buf;

/* Makes room for `extra` more bytes, and returns where they go. The caller advances `len`. */
char *buf_reserve(Buf *buf, size_t extra);

void buf_append(Buf *buf, Str bytes);
void buf_append_char(Buf *buf, char byte);
PRINTF_LIKE(2) void buf_printf(Buf *buf, const char *format, ...);
void buf_vprintf(Buf *buf, const char *format, va_list arguments);

/* Views of the contents, valid until the next change. */
static inline Str buf_str(const Buf *buf) { return (Str){buf->ptr ? buf->ptr : "", buf->len}; }
const char *buf_cstr(Buf *buf);

/* Leaves the buffer empty and ready. */
void buf_free(Buf *buf);

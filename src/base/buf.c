/* The growable byte buffer. */
#include "base/buf.h"

#include <stdio.h>

#include "base/mem.h"

char *buf_reserve(Buf *buf, size_t extra) {
    if (!buf->ptr || buf->capacity - buf->len < extra) {
        ASSERT(extra < SIZE_MAX / 2 - buf->len);
        buf->capacity = MAX(buf->len + extra, buf->capacity + buf->capacity / 2);
        buf->ptr = mem_realloc(buf->ptr, buf->capacity);
    }
    return buf->ptr + buf->len;
}

void buf_append(Buf *buf, Str bytes) {
    if (bytes.len == 0) return;
    memcpy(buf_reserve(buf, bytes.len), bytes.ptr, bytes.len);
    buf->len += bytes.len;
}

void buf_append_char(Buf *buf, char byte) { buf_append(buf, (Str){&byte, 1}); }

void buf_vprintf(Buf *buf, const char *format, va_list arguments) {
    for (size_t room = 128;;) {
        va_list attempt;
        va_copy(attempt, arguments);
        int len = vsnprintf(buf_reserve(buf, room), room, format, attempt);
        va_end(attempt);
        ASSERT(len >= 0);
        if ((size_t)len < room) {
            buf->len += (size_t)len;
            return;
        }
        room = (size_t)len + 1;
    }
}

void buf_printf(Buf *buf, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

const char *buf_cstr(Buf *buf) {
    *buf_reserve(buf, 1) = '\0';
    return buf->ptr;
}

void buf_free(Buf *buf) {
    mem_free(buf->ptr);
    *buf = (Buf){0};
}

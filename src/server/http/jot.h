/* Writing JSON. A name is NULL in an array, and at the top. Commas take care of themselves. */
#pragma once

#include "base/buf.h"

/* `bracket` is one of "{[" and "}]". */
void jot_open(Buf *out, const char *name, char bracket);
void jot_close(Buf *out, char bracket);

void jot_null(Buf *out, const char *name);
/* One that is not finite is written as null. */
void jot_number(Buf *out, const char *name, double value);
/* Each byte becomes the character with that code, so any bytes can be carried. */
void jot_bytes(Buf *out, const char *name, Str bytes);

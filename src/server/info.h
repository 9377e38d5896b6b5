/* The INFO command, which prints the registered statistics by section. */
#pragma once

#include "base/buf.h"

void info_register(void);

/* Appends the text that INFO gives for these arguments. */
void info_write(Buf *out, const Str *words, size_t count);

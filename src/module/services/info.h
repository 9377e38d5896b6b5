/* INFO, both ways: the sections that modules add to it, and their reading of it. */
#pragma once

#include "base/buf.h"

/* Appends the text that INFO gives for these arguments. */
typedef void InfoWriter(Buf *out, const Str *words, size_t count);

/* The modules' part of that. */
InfoWriter module_info_write;
/* Names the function for the whole. */
void module_info_read_from(InfoWriter *write);

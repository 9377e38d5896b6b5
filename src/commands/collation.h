/* The alphabetical order of the locale that `locale-collate` names. */
#pragma once

#include "base/buf.h"

void collation_register(void);

/* Replaces each text with one whose order byte by byte is the original's in the locale. As in
 * Redis, a text counts only up to a NUL. New bytes go in `storage`, which must be empty; a text
 * whose `ptr` is NULL stays so. */
void collation_transform(Str *texts, size_t count, Buf *storage);

/* What the loader tells CONFIG REWRITE. */
#pragma once

#include "base/str.h"

enum { MAX_CONFIG_FILE_BYTES = 16 * MIB };

/* Notes that the config file holds `text`, and gives every setting its present value. */
void rewrite_note_file(Str text);

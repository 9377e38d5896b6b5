/* What a script declares about itself, and the first line in which it does so. */
#pragma once

#include "base/buf.h"

/* In the order in which FUNCTION LIST gives them. */
typedef enum {
    SCRIPT_NO_WRITES = 1 << 0,
    SCRIPT_ALLOW_OOM = 1 << 1,
    SCRIPT_ALLOW_STALE = 1 << 2,
    SCRIPT_NO_CLUSTER = 1 << 3,
    SCRIPT_ALLOW_CROSS_SLOT_KEYS = 1 << 4,
    /* It has no shebang, so it is refused nothing before it tries. */
    SCRIPT_UNDECLARED = 1 << 5,
} ScriptFlag;

/* Returns 0 for an unknown name. */
ScriptFlag flags_find(Str name);
const char *flags_name(ScriptFlag flag);

/* Whether a shebang's quotes are all closed. `room` is as long as the line. */
bool flags_line_is_balanced(Str line, char *room);

/* Reads the shebang of a script for EVAL, if it has one, and takes it off `source`. The line break
 * stays, so that lines keep their numbers. A failure writes the cause. */
MUST_USE bool flags_take_shebang(Str *source, unsigned *flags, Buf *error);

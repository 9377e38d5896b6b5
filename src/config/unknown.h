/* What to tell someone whose directive does not exist. */
#pragma once

#include "base/buf.h"

/* Names it and the nearest that does. Whatever follows the name in the same word is left out, since
 * in "requirepass=hunter2" that is a secret. */
void unknown_explain(Str word, Buf *error);

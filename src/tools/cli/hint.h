/* What may follow the words that have been typed. */
#pragma once

#include "base/buf.h"

/* Appends the text that goes right after `typed`, or nothing. It needs the command table.
 *
 *     "SET k v NX "    gives "[GET] [EX seconds | ...]"
 *     "HSET k f v f2"  gives " value [field value] ..." */
void hint_write(Buf *out, Str typed);

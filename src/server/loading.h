/* Loading the data: at start, and again for DEBUG RELOAD and DEBUG LOADAOF. */
#pragma once

#include "base/buf.h"

/* These two run inside a command. They block, serve no client meanwhile, and on failure write the
 * cause. A file that cannot be loaded leaves the data as it was. */

/* Loads the dump file as it is now, in place of the data, or beside it if `keeps_data`. A log that
 * is on is begun anew from the result. */
MUST_USE bool loading_reload_dump(bool keeps_data, Buf *error);
/* Flushes the log, and replaces the data with what its files hold. */
MUST_USE bool loading_reload_log(Buf *error);

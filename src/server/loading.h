/* Loading the data: at start, and again for DEBUG RELOAD and DEBUG LOADAOF. All of this blocks, and
 * on failure writes the cause. */
#pragma once

#include "base/buf.h"

void loading_register(void);

typedef enum { LOAD_DONE, LOAD_FAILED, LOAD_ABANDONED } LoadResult;

/* Both add a file's data to the databases. `pause` is as for progress_begin, and the clients that
 * it serves get -LOADING. */
MUST_USE LoadResult loading_load_dump(bool (*pause)(void), Buf *error);
MUST_USE LoadResult loading_load_log(bool (*pause)(void), Buf *error);

bool loading_is_under_way(void);

/* ---- Inside a command. No client is served meanwhile. ---- */

/* Loads the dump file as it is now, in place of the data, or beside it if `keeps_data`. A damaged
 * file changes nothing. A log that is on is begun anew from the result. A key that is in both
 * is an error, unless it `merges`, when the file's wins. */
MUST_USE bool loading_reload_dump(bool keeps_data, bool merges, Buf *error);
/* Flushes the log, and replaces the data with what its files hold. If they prove damaged, the data
 * is gone and the process ends, so that nothing is saved over them. */
MUST_USE bool loading_reload_log(Buf *error);

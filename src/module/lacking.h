/* The functions of the API that Shrike lacks. Modules do not check that a name has resolved, so
 * each has a stand-in that says so in the log, and fails as its contract allows. */
#pragma once

#include "module/api.h"

/* NULL unless it is one of them. */
ApiFunction *lacking_find(const char *name);

/* Their names, in Markdown. */
void lacking_write_manual(Buf *out);

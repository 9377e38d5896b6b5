/* The locks that this server holds on its dump and its log, in the working directory. A claim that
 * fails writes the cause and the remedy, sets errno as lock_take does, and changes nothing. */
#pragma once

#include "base/buf.h"

/* Gives up the dump claimed before, once no snapshot can be writing that. */
MUST_USE bool claim_dump(const char *name, Buf *error);

/* Makes the folder if need be. */
MUST_USE bool claim_log(Buf *error);
bool claim_holds_log(void);
bool claim_log_is_anothers(void);

/* Gives up the claim on a log that is no longer in the working directory. */
void claim_leave_log_behind(void);
void claim_nothing(void);

/* What a command may ask of memory, and refusing one that the process has no room for. */
#pragma once

#include "exec/call.h"

#define DEMAND_OOM_ERROR "OOM command not allowed when the server is short of memory."

/* The value, its effect, the log's batch and the replicas' history. */
enum { DEMAND_REQUEST_COPIES = 4 };

/* The bytes of its arguments, as an effect would hold them. */
size_t demand_request_bytes(const Call *call);

/* Whether a command may take so many bytes. It may have keys evicted, after the command. */
bool demand_allows(const Call *call, size_t bytes);
/* Whether there is room for a command that may add to the data, and for the queue that it runs. */
bool demand_is_met(const Call *call, size_t queued_bytes);
/* Whether a script, transaction or module that is under way may run this command too. */
bool demand_is_met_midway(const Call *call);

/* For a handler that is to make a string of `len` bytes out of one of `old_len`. Has replied with
 * an error if it returns false. */
MUST_USE bool demand_check_growth(Call *call, size_t old_len, size_t len);
/* The same for a row with SOURCES_PART, that is to store so many of its source's members. */
MUST_USE bool demand_check_part(Call *call, size_t count, size_t whole_count);

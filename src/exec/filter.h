/* Modules may see a request, and change it, before it is checked. */
#pragma once

#include "base/buf.h"
#include "exec/call.h"

/* Returns whether it has changed the call's arguments and command. They then lie in `room`, which
 * was empty, and which the caller frees. */
typedef bool CallFilter(Call *call, Buf *room);

/* Sets CONDITION_FILTERED, until it is NULL again. */
void filter_set(CallFilter *filter);

/* For every route but a replay: a client's requests, a script's and a module's. */
CallFilter filter_apply;

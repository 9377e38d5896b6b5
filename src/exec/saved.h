/* Copies of requests that must outlive their batch, one after another in a buffer. */
#pragma once

#include "base/buf.h"
#include "exec/client.h"

/* Copies the call's command and, unless `argv` gives as many others, its arguments. */
void saved_append(Buf *saved, const Call *call, const Str *argv);

/* Makes a call for the client of the request at `*offset`, and moves that past it. The call is good
 * until the buffer changes. */
Call saved_take(const Buf *saved, size_t *offset, Client *client);

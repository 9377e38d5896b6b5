/* Who has made a request, and what they may see. A viewer is a client that is in no list and runs
 * no command, so that ACL and its log treat it as they do any other. */
#pragma once

#include "exec/client.h"
#include "server/http/exchange.h"

/* Declares http-hostnames. */
void viewer_register(void);

/* A failure has been answered. Either way, end with acl_forget. */
MUST_USE bool viewer_log_in(Exchange *exchange, Client *viewer);

/* Whether the viewer could run a command, given as "slowlog|get", on `key` unless that is NULL. One
 * that has been renamed is nobody's. */
bool viewer_may_run(const Client *viewer, const char *command, const Str *key);
/* The same for one without keys, but a refusal is put in ACL LOG and answered. */
MUST_USE bool viewer_require(Exchange *exchange, Client *viewer, const char *command);

/* Whether the viewer may read a key of that length, of which only the head may be known. */
bool viewer_may_read(const Client *viewer, Str head, size_t name_len);

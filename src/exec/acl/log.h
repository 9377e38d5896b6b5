/* The record of refusals: ACL LOG, and the counts in INFO. */
#pragma once

#include "exec/client.h"

/* Of several selectors' reasons for refusing a request, the greatest is given. */
typedef enum {
    DENIED_NOTHING,
    DENIED_COMMAND,
    DENIED_KEY,
    DENIED_CHANNEL,
    DENIED_PASSWORD,
    DENIED_CERTIFICATE,
    DENIAL_KINDS,
} DenialKind;

/* Declares acllog-max-len and the statistics. */
void acl_log_register(void);

/* `object` is the command, key or channel at fault. */
void acl_log_add(const Client *client, DenialKind kind, bool in_script, Str user, Str object);

/* The same with the context that ACL LOG is to give, which is not copied. `client` may be NULL. */
void acl_log_add_in(const char *context, const Client *client, DenialKind kind, Str user,
                    Str object);

/* The newest entries first. */
void acl_log_reply(Reply *reply, size_t most);
void acl_log_clear(void);

/* INFO's figures on clients. They are kept up as clients change, so INFO visits none of them. */
#pragma once

#include "exec/client.h"

void client_stats_register(void);

/* Notes the sizes of its buffers. */
void client_stats_sample(const Client *client);

/* Call when it has begun or ceased to be blocked, or has become a replica. */
void client_stats_recount(Client *client);
/* Call as it is closed. */
void client_stats_forget(Client *client);

enum { CLIENT_STATS_SPELL_MS = 128 };
void client_stats_move_to_now(const Client *client);

/* The only way in which `active_ms` may change. */
static inline void client_stats_note_activity(Client *client) {
    int64_t now_ms = clock_steady_ms();
    if (UNLIKELY((now_ms ^ client->active_ms) >= CLIENT_STATS_SPELL_MS))
        client_stats_move_to_now(client);
    client->active_ms = now_ms;
}

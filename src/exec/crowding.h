/* Which client to close when all of them together hold too much: the largest that is not exempt. */
#pragma once

#include "exec/client.h"

/* CLIENT NO-EVICT. What an exempt client holds does not count against the others either. */
void crowding_exempt(Client *client, bool exempt);
bool crowding_is_exempt(const Client *client);
size_t crowding_exempt_bytes(void);

/* To within an eighth of its size, in constant time on average. NULL if all are exempt. */
Client *crowding_largest(void);

/* Whether it has been asked for that lately. Only then need it hear of clients that have grown. */
bool crowding_is_ranking(void);
void crowding_note_growth(Client *client);

/* Call when the client is closed. */
void crowding_forget(Client *client);

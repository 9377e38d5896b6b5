/* The state machine's inputs: time passing, sockets' news, and the outcome of a save.
 *
 * Each of its parts calls only those above it:
 *
 *   place, events, aliases
 *   contact      dials and pings
 *   services     makes and frees what the model holds
 *   survey       reads INFO, and corrects servers
 *   ballot       agrees on a failure, and elects
 *   hello        finds peers and newer news
 *   succession   runs the failover
 *   state_text   is what gets saved */
#pragma once

#include "resp/response.h"
#include "sentinel/model.h"

/* Reads the host's clock. The functions below do so themselves. */
void sentinel_wake(Sentinel *sentinel);

/* A round, about ten times a second, does whatever has fallen due. Each step tends one service, and
 * returns false if there was none left. */
void sentinel_begin_round(Sentinel *sentinel);
bool sentinel_step(Sentinel *sentinel);

void sentinel_on_opened(Contact *contact, const char *own_ip);
/* `tag` is the one that the command was sent with, or 0 if there was none. */
void sentinel_on_reply(Contact *contact, uint64_t tag, const Response *reply);
void sentinel_on_lost(Contact *contact, const char *cause);

/* The state, as it was at that version, is now safe on disk, or could not be made so. */
void sentinel_on_saved(Sentinel *sentinel, uint64_t version, bool is_saved);

/* A history is the stream of changes that a primary has made, under a random id. A server's data is
 * named by an id and an offset, which counts the stream's bytes. After a failover the history goes
 * on under a new id, and the former one stays good for the part that they share. */
#pragma once

#include "base/str.h"

enum { HISTORY_ID_LEN = 40 };

/* A place in a history, and the database that the stream has selected there, or -1 if the stream
 * will name one before it needs it. */
typedef struct {
    char id[HISTORY_ID_LEN + 1];
    int64_t offset;
    int db;
} HistoryPoint;

/* Declares the backlog's size, and INFO's lines from master_replid on. */
void history_register(void);

/* Where this server stands, counting every effect so far. */
HistoryPoint history_now(void);
/* The former id, and the first offset that it is not good for, as INFO gives them. */
HistoryPoint history_former(void);

/* The offset that covers all effects up to this offset of store/effects.h, such as a
 * client's `wrote_at`. It may be a later one than need be. */
int64_t history_offset_covering(uint64_t effect_offset);

/* ---- For the link to a primary ----
 *
 * Each drops the replicas that must hear of the change. None is for use amid a transaction. */

/* This server becomes a replica: its own effects and pings no longer enter the stream. */
void history_follow(void);
/* It becomes a primary: the history goes on under a new id. */
void history_lead(void);

/* The data is now that of `point`, after a full sync or a restart. The backlog begins here. */
void history_adopt(HistoryPoint point);
/* The primary has answered a PSYNC with +CONTINUE and this id, which may be a new one. */
void history_continue_as(Str id);
/* The data may no longer be that of any history, so the next sync must be a full one. */
void history_disown(void);
/* Whether a PSYNC from history_now is worth trying. */
bool history_is_resumable(void);

/* The primary's bytes, as they came, once they are applied. They end between two commands and
 * outside a transaction, with `db` selected. */
void history_extend(Str bytes, int db);

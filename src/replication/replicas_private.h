/* What the files that serve replicas share. Each calls only those that come before it here. */
#pragma once

#include "replication/replicas.h"

/* ---- replicas.c: who they are ---- */

void replicas_register(void);
void replicas_start(Loop *loop);
/* repl-spool-max-size. */
uint64_t replicas_spool_limit(void);

/* The client's, which is made on demand, and listed only once it asks to sync. */
Replica *replicas_of(Client *client);
/* Lists it as waiting. From here on the client is sent nothing but what sending.c has for it. */
void replicas_enlist(Replica *replica);
void replicas_put_online(Replica *replica);
void replicas_note_change(void);

/* Closes its link and unlists it, and logs the cause if there is one. No other is touched. */
void replicas_drop(Replica *replica, const char *cause);
void replicas_drop_all(void);

/* ---- full_sync.c: their snapshots ---- */

void full_sync_register(void);
void full_sync_start(void);
void full_sync_stop(void);

/* A replica has begun to wait. */
void full_sync_request(void);
/* Whether its RDB is still being made, and whether what there is of it may be sent. */
bool full_sync_is_walking(const Replica *replica);
bool full_sync_may_send(Replica *replica);
/* If it has had all of it, puts it online, or drops it if that was all it wanted. */
void full_sync_end_if_sent(Replica *replica);
/* Lets a walk go on that has waited for its replicas or for the disk, if it may, or ends one that
 * is in the log's way. */
void full_sync_review_walk(void);

size_t full_sync_memory(void);
uint64_t full_sync_disk_bytes(void);

/* ---- sending.c: their bytes ---- */

void sending_register(void);
void sending_start(Loop *loop);
/* Sends every replica what it may have, as far as that needs no waiting. */
void sending_flush(void);

/* ---- sync_commands.c: what they ask for ---- */

void sync_commands_register(void);

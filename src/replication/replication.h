/* Replication, as the rest of the server sees it. */
#pragma once

#include "event/loop.h"

/* Declares the commands, settings and statistics of the whole folder. */
void replication_register(void);
/* Call once the data is loaded. It follows the primary that the config names, if any. */
void replication_start(Loop *loop);
/* May be called without replication_start. */
void replication_stop(void);

bool replication_is_replica(void);

/* What REPLICAOF does. Both may be called from a command, a timer or a file handler, and before
 * replication_start, when they only settle the role. Amid a transaction, a slow script or the
 * loading of a full sync, the change is completed when that is over. */
void replication_follow(const char *host, int port);
void replication_lead(void);

/* For FAILOVER: follows, and asks that server to become the primary. `done` is called from the loop
 * once it has agreed or refused, unless the role is changed again first. While it cannot be reached
 * the attempts go on. After a refusal this server is still a replica, until replication_lead. */
void replication_follow_successor(const char *host, int port, void (*done)(bool has_agreed));
/* Until it is NULL again, REPLICAOF gets this error, which is not copied. */
void replication_lock_role(const char *error);

/* Registers a function that is called when this server has become a replica or a primary. */
void replication_on_role_change(void (*changed)(void));

/* The data has been changed with no effects to say how, so it is that of no history. */
void replication_disown_data(void);

/* How far this server has got in its history, as other servers compare it. */
int64_t replication_offset(void);

/* For a replica: whether it is following the stream, and how long it has not heard from its
 * primary, or been without the link. That is INT64_MAX if it has never been in step with it. */
bool replication_link_is_up(void);
int64_t replication_silence_ms(void);

/* From now on the role is the caller's to choose: REPLICAOF and FAILOVER get Redis's errors for
 * cluster mode, and CONFIG REWRITE leaves out `replicaof`. */
void replication_leave_to_cluster(void);

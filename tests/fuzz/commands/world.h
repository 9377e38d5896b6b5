/* A server whose clients, poller and clocks are make-believe. All else is real: requests take the
 * usual way, from the loop's read handler to its send. Every reply is checked as it leaves. */
#pragma once

#include "base/str.h"
#include "event/loop.h"

enum { WORLD_CLIENTS = 4 };

void world_start(Loop *loop);

/* Has a client, which connects if need be, send a command. Returns once the server is idle. */
void world_send(size_t client, const Str *argv, size_t argc);
void world_hang_up(size_t client);
/* 0 if it has yet to connect. */
uint64_t world_client_id(size_t client);

/* Lets time pass. */
void world_wait(int64_t ms);
/* Steps the wall clock alone. */
void world_jump(int64_t ms);
/* How long each reading of the monotonic clock takes, which decides how much fits in a slice. */
void world_set_pace(int64_t us);

/* Hangs up on everyone, and lets the server finish its work. The wall clock goes to the latest time
 * that it has shown, since a stream forgets old messages' ids with no effect to say so. */
void world_quiet(void);
/* Puts the wall clock back to WORLD_EPOCH. */
void world_rewind(void);

#define WORLD_EPOCH 1700000000 /* in seconds */

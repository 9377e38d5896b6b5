/* The clients' request and reply handlers, and the work between loop passes that joins them. */
#pragma once

#include "exec/client.h"

void traffic_start(Loop *loop);
/* Sends what can be sent without waiting. */
void traffic_stop(void);

/* Sets errno on failure. */
MUST_USE bool traffic_add(Client *client);
void traffic_remove(Client *client);
/* Gives an I/O thread the socket of a client that is watched only for reading. */
void traffic_lend(Client *client, int thread);
/* The LoopEvents that its socket is watched for. */
unsigned traffic_watched(const Client *client);

/* Lifts a reason to halt, and gives the client a turn in the next pass. */
void traffic_wake(Client *client, ClientHalt reason);

/* Halts the client until the terms of store/durable.h next change, or traffic_end_stall. */
void traffic_stall(Client *client);
void traffic_end_stall(void);
/* Halts it until traffic_end_pause, after which such clients have their turns in the same order. */
void traffic_pause(Client *client);
void traffic_end_pause(void);

/* An interlude answers other clients, mostly with `refusal`, from within a command of `runner` that
 * is taking too long. No timer runs, the clock stands still, and no client is freed. It must end
 * before that command returns. A pass serves whoever is ready, and does not wait. */
void traffic_begin_interlude(Client *runner, const char *refusal);
void traffic_interlude_pass(void);
void traffic_end_interlude(Client *runner);

/* Sends the client's output before the loop sleeps. */
void traffic_send_soon(Client *client);
/* The same for output that is about to begin, but not before the end of the pass. */
void traffic_send_late(Client *client);
/* Call before the client's output takes another block. */
void traffic_note_output(Client *client);

/* The clients' request and reply handlers, and the work between loop passes that joins them. */
#pragma once

#include "exec/client.h"

void traffic_start(Loop *loop);
/* Sends what can be sent without waiting. */
void traffic_stop(void);

/* Sets errno on failure. */
MUST_USE bool traffic_add(Client *client);
void traffic_remove(Client *client);

/* Lifts a reason to halt, and gives the client a turn in the next pass. */
void traffic_wake(Client *client, ClientHalt reason);

/* Halts the client until the terms of store/durable.h next change. */
void traffic_stall(Client *client);

/* Sends the client's output before the loop sleeps. */
void traffic_send_soon(Client *client);
/* Call before the client's output takes another block. */
void traffic_note_output(Client *client);

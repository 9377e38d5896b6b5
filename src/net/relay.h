/* A connection whose socket an I/O thread reads and writes. To the executor the relay is that
 * socket: it has input waiting or not, takes so much output and no more, and can be watched for
 * both. So the request path is the same with threads and without. Everything here is for the
 * executor.
 *
 * Threads are numbered from 1, since the executor is 0. */
#pragma once

#include "net/io_thread.h"

typedef struct Relay Relay;

enum { RELAY_MAX_THREADS = 255, RELAY_WINDOW_BYTES = 256 * KIB };

/* `returned` hears of a connection that is the executor's again, and whether its watches have come
 * back with it. It may close the connection. */
void relay_start(Loop *loop, InputNoter *note, void (*returned)(Connection *connection, bool ok));
/* Waits for the threads to close their sockets. Every relay must have been closed. */
void relay_stop(void);

/* Starts one more. Sets errno on failure. */
MUST_USE bool relay_add_thread(void);
int relay_thread_count(void);
/* The sockets that threads have yet to close, and whose descriptors are still taken. */
size_t relay_closing_count(void);

typedef struct {
    uint64_t connections, reads, writes, busy_ticks;
} ThreadFigures;

ThreadFigures relay_figures(int thread);
void relay_reset_figures(void);

/* ---- Each loop pass ---- */

/* Calls the handlers of the relays that are ready, once each. */
void relay_call_handlers(void);
/* Hands the threads their orders. Notes that relay_receive has given out end here. */
void relay_flush(void);

/* ---- One connection ---- */

/* Sets `connection->relay`. The socket must have nothing half sent, and no watch in the loop. */
void relay_lend(Connection *connection, int thread);
/* Asks for the socket back. It comes once the thread has sent what it holds. Calls may repeat. */
void relay_recall(Relay *relay);
int relay_thread(const Relay *relay);

/* These are as their namesakes in event/loop.h and net/connection.h, except that a write handler is
 * called once for each relay_watch. */
void relay_watch(Relay *relay, LoopEvent event, FileHandler *handler, void *context);
void relay_unwatch(Relay *relay, unsigned events);
unsigned relay_watched(const Relay *relay);
/* Call only from the read handler. `notes` are the thread's on the whole of the input, or empty. */
IoResult relay_receive(Relay *relay, Room *room, Str *notes);
IoResult relay_send(Relay *relay, Output *output, size_t most_bytes);
void relay_trim(Relay *relay);
void relay_close(Relay *relay);

/* Whether closing it now could lose output. It is writable once that is no longer so. */
bool relay_has_unsent(const Relay *relay);

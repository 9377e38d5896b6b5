/* The acceptor: listens where the settings say, and hands each new connection on. */
#pragma once

#include "event/loop.h"
#include "net/address.h"

/* Takes over a connected, non-blocking socket. One from the TLS port has yet to shake hands. */
typedef void AcceptHandler(int fd, const Address *peer, bool is_tls);

/* Declares the listeners' settings and statistics. */
void listener_register(void);

/* Logs the cause of a failure, which having nowhere to listen is too. `must_wait` leaves a
 * connection in the backlog until the next pass, so it must not hold for long. */
MUST_USE bool listener_start(Loop *loop, AcceptHandler *on_accept, bool (*must_wait)(void));

/* Also listens for the cluster's bus, on the same addresses. `choose_port` is asked now and when
 * they or the other ports change, and refuses that by returning 0. Logs the cause of a failure. */
MUST_USE bool listener_open_bus(int (*choose_port)(void), AcceptHandler *on_accept);

/* Says who serves `http-port`. Call before listener_start. `prepare` is asked whenever the port is
 * to be open, and refuses that by logging the cause and returning false. */
void listener_serve_http(bool (*prepare)(void), AcceptHandler *on_accept);
bool listener_has_http(void);

/* What `port` or `tls-port` says, and where the bus listens. 0 is nowhere. */
int listener_port(bool is_tls);
int listener_bus_port(void);

/* Closes whatever is open or shaking hands, and removes the Unix socket's file. */
void listener_stop(void);

/* Logs where the server listens, in the words that scripts wait for. */
void listener_log_ready(void);

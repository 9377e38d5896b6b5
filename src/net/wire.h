/* A connection to a peer that is no client, which it makes or takes over, and drives from the loop.
 *
 * Handlers are called only from the loop, never from the functions here. They may close any wire.
 */
#pragma once

#include "net/dial.h"

typedef struct Wire Wire;

typedef struct {
    /* Optional: a dialled wire is connected, and has shaken hands. */
    void (*opened)(Wire *wire);
    /* There is more in `connection.input`. It takes off what it has used, and bounds the rest. */
    void (*received)(Wire *wire);
    /* Optional: the output, which had to wait for the socket, is all sent. */
    void (*drained)(Wire *wire);
    /* It could not be opened, has failed, or has been closed by the peer. It is freed on return. */
    void (*lost)(Wire *wire, const char *cause);
} WireHandlers;

#define WIRE_CLOSED_BY_PEER "closed by the peer" /* one of the causes */

struct Wire {
    Connection connection; /* its descriptor is -1 until it is open */
    Output output;         /* may be written to before it is open */
    const WireHandlers *handlers;
    void *context;
};

/* The caller decides how long to wait for `opened`. */
Wire *wire_dial(Loop *loop, Endpoint to, const WireHandlers *handlers, void *context);
/* Takes over an open connection. */
Wire *wire_adopt(Loop *loop, Connection connection, const WireHandlers *handlers, void *context);

static inline bool wire_is_open(const Wire *wire) { return wire->connection.fd >= 0; }

/* Sends the output: now if the socket takes it, and otherwise as soon as it will. */
void wire_flush(Wire *wire);

/* Drops what is unsent, and frees the wire. No handler is called afterwards. */
void wire_close(Wire *wire);
/* The same for an open wire, but its connection, with the unused input, becomes the caller's. */
Connection wire_release(Wire *wire);

/* A client's line: its socket in the executor's loop, or the relay that stands for the socket while
 * an I/O thread has it. This is the one place where the request path tells them apart. */
#pragma once

#include "exec/client.h"
#include "net/relay.h"

/* Sets errno on failure. */
MUST_USE static inline bool line_watch(Loop *loop, Client *client, LoopEvent event,
                                       FileHandler *handler) {
    Relay *relay = client->connection.relay;
    if (!relay) return loop_watch(loop, client->connection.fd, event, handler, client);
    relay_watch(relay, event, handler, client);
    return true;
}

static inline void line_unwatch(Loop *loop, const Client *client, unsigned events) {
    Relay *relay = client->connection.relay;
    if (relay) relay_unwatch(relay, events);
    else loop_unwatch(loop, client->connection.fd, events);
}

static inline unsigned line_watched(const Loop *loop, const Client *client) {
    const Relay *relay = client->connection.relay;
    return relay ? relay_watched(relay) : loop_watched(loop, client->connection.fd);
}

static inline IoResult line_receive(Client *client, Room *room) {
    Relay *relay = client->connection.relay;
    return relay ? relay_receive(relay, room, &client->preparsed)
                 : connection_receive(&client->connection, room);
}

static inline IoResult line_send(Client *client, size_t most_bytes) {
    Relay *relay = client->connection.relay;
    return relay ? relay_send(relay, &client->reply.output, most_bytes)
                 : connection_send(&client->connection, &client->reply.output, most_bytes);
}

/* Whether closing it now could lose what has been sent. */
static inline bool line_has_unsent(const Client *client) {
    return client->connection.relay && relay_has_unsent(client->connection.relay);
}

static inline void line_trim(Client *client) {
    connection_trim(&client->connection);
    if (client->connection.relay) relay_trim(client->connection.relay);
}

static inline void line_close(Client *client) {
    if (client->connection.relay) relay_close(client->connection.relay);
    else connection_close(&client->connection);
}

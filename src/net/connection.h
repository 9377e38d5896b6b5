/* A connected socket, and the bytes on their way in and out of it. */
#pragma once

#include "base/buf.h"
#include "net/io.h"
#include "resp/output.h"

typedef struct {
    int fd;
    bool is_unix;
    bool is_uncounted;     /* its traffic is left out of the totals */
    struct TlsStream *tls; /* owned, or NULL. All else here is the plain text within it */
    struct Relay *relay;   /* if set, an I/O thread has the socket and `tls`: see net/relay.h */

    /* Received and not yet consumed. It lies in `kept`, or for a while in a borrowed buffer. */
    Str input;
    Buf kept; /* its `len` is unused */

    uint64_t received_bytes, sent_bytes;
    size_t relayed_bytes; /* the memory in which its I/O thread holds what the socket has refused */
} Connection;

enum { CONNECTION_READ_BYTES = 64 * KIB, CONNECTION_ROOM_BYTES = 2 * CONNECTION_READ_BYTES };

/* Adds to `input`, in `room` if it can, which must hold CONNECTION_ROOM_BYTES. Call
 * connection_keep_input before the room is reused or the connection receives again. The last of
 * the input may come with IO_ENDED. */
IoResult connection_receive(Connection *connection, Room *room);

/* Moves what is left of the input to the connection's own memory, or frees that if none is left. */
void connection_keep_input(Connection *connection);

/* Gives back memory that an idle connection does not need. */
void connection_trim(Connection *connection);

/* Sends a bounded amount, and `most_bytes` at most. IO_BLOCKED means that some is left. Bytes that
 * one call was allowed to send must stay in the output, and be allowed in the next. */
IoResult connection_send(Connection *connection, Output *output, size_t most_bytes);

/* The same for bytes that lie elsewhere. */
IoResult connection_send_bytes(Connection *connection, Str bytes, size_t *sent);

/* The input stays valid until connection_free, since a running command may point into it. */
void connection_close(Connection *connection);
void connection_free(Connection *connection);

/* The memory held for input, and for output that has left its queue: by one connection, and by all.
 */
size_t connection_buffer_bytes(const Connection *connection);
size_t connection_total_buffer_bytes(void);

/* ---- For net/relay.h ---- */

/* Returns the connection as the thread sees it. */
Connection connection_lend(Connection *connection, struct Relay *relay);
void connection_take_back(Connection *connection);
void connection_set_relayed_bytes(Connection *connection, size_t bytes);
/* As if they had been received, CONNECTION_READ_BYTES at most, or sent. */
void connection_add_input(Connection *connection, Room *room, Str bytes);
void connection_count_output(Connection *connection, size_t len);

/* ---- Statistics ---- */

typedef struct {
    uint64_t input_bytes, output_bytes, reads, writes;
    size_t buffer_bytes;
} ConnectionTotals;

const ConnectionTotals *connection_totals(void);
/* For a thread that uses connections of its own while the executor runs. */
void connection_count_apart(ConnectionTotals *own);

void connection_register_stats(void);

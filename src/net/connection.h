/* A connected socket, and the bytes on their way in and out of it. */
#pragma once

#include "base/buf.h"
#include "resp/output.h"

typedef struct {
    int fd;
    bool is_unix;

    /* Received and not yet consumed. It lies in `kept`, or for a while in a borrowed buffer. */
    Str input;
    Buf kept; /* its `len` is unused */

    uint64_t received_bytes, sent_bytes;
} Connection;

typedef enum { IO_DONE, IO_BLOCKED, IO_ENDED, IO_FAILED } IoResult;

/* Room lent for receiving, which shrinks as it is used. */
typedef struct {
    char *at;
    size_t len;
} Room;

enum { CONNECTION_READ_BYTES = 64 * KIB, CONNECTION_ROOM_BYTES = 2 * CONNECTION_READ_BYTES };

/* Adds to `input`, in `room` if it can, which must hold CONNECTION_ROOM_BYTES. Call
 * connection_keep_input before the room is reused or the connection receives again. */
IoResult connection_receive(Connection *connection, Room *room);

/* Moves what is left of the input to the connection's own memory, or frees that if none is left. */
void connection_keep_input(Connection *connection);

/* Gives back memory that the input does not fill. */
void connection_trim_input(Connection *connection);

/* Sends a bounded amount, and `most_bytes` at most. IO_BLOCKED means that some is left. */
IoResult connection_send(Connection *connection, Output *output, size_t most_bytes);

/* The input stays valid until connection_free, since a running command may point into it. */
void connection_close(Connection *connection);
void connection_free(Connection *connection);

/* The memory that all connections hold for input. */
size_t connection_total_input_bytes(void);

void connection_register_stats(void);

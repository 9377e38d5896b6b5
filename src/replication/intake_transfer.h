/* The RDB of a full sync, taken out of its frame as it comes from the socket. These calls wait as
 * intake_wait.h does. */
#pragma once

#include "net/connection.h"
#include "persist/arrival.h"
#include "persist/rdb/read.h"

enum { TRANSFER_MARK_LEN = 40 };

/* The owner sets `connection`, `copy` and `heard_us`, and zeroes the rest. */
typedef struct {
    Connection connection;
    Arrival *copy; /* optional: gets each byte that the source gives */

    RdbSource source;
    uint64_t total_bytes; /* 0 if the primary has not said */
    uint64_t given_bytes;
    int64_t heard_us;
    Buf failure; /* of the link or the frame; if it is empty, the fault lies elsewhere */

    /* Private. */
    bool has_mark, is_end_in_sight;
    char mark[TRANSFER_MARK_LEN];
    size_t clear_bytes; /* at the front of the input, known to belong to the RDB */
    char *buffer;
    Output output;
} Transfer;

/* Waits for the frame to begin. Then `source` gives its contents. */
MUST_USE bool transfer_open(Transfer *transfer);
/* Whether the frame ends after exactly so many bytes, which the source has given. The input is
 * then what follows the frame. */
MUST_USE bool transfer_ends_at(Transfer *transfer, uint64_t size);

/* Tells the primary that this server is alive. It does not wait. */
void transfer_send_newline(Transfer *transfer);

/* Frees all but the connection. */
void transfer_free(Transfer *transfer);

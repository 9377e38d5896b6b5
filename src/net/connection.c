/* Receiving and sending on a connected socket. */
#include "net/connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/stats.h"

enum {
    COPY_BACK_MAX = 16 * KIB, /* kept input up to this size rejoins the borrowed buffer */
    LONG_READ_BYTES = MIB,
    SEND_MAX_PARTS = 32,
};

static size_t total_input_bytes;
static struct { uint64_t input_bytes, output_bytes, reads, writes; } totals;

static IoResult failure(void) { return errno == EAGAIN || errno == EINTR ? IO_BLOCKED : IO_FAILED; }

/* Moves the input to the front of the connection's own memory, resized to `capacity`. */
static void resize_kept(Connection *connection, size_t capacity) {
    Buf *kept = &connection->kept;
    Str input = connection->input;
    total_input_bytes += capacity - kept->capacity;
    if (!kept->ptr) {
        kept->ptr = memcpy(mem_alloc(capacity), input.ptr, input.len);
    } else {
        if (input.ptr != kept->ptr) memmove(kept->ptr, input.ptr, input.len);
        if (capacity != kept->capacity) kept->ptr = mem_realloc(kept->ptr, capacity);
    }
    kept->capacity = capacity;
    connection->input.ptr = kept->ptr;
}

static void free_kept(Connection *connection) {
    total_input_bytes -= connection->kept.capacity;
    buf_free(&connection->kept);
}

/* Returns the room after a long input, growing in proportion to what has really arrived. */
static Room room_in_kept(Connection *connection) {
    const Buf *kept = &connection->kept;
    size_t len = connection->input.len, offset = (size_t)(connection->input.ptr - kept->ptr);
    if (kept->capacity - offset - len < CONNECTION_READ_BYTES / 4) {
        resize_kept(connection, MAX(kept->capacity, len + len / 2 + CONNECTION_READ_BYTES));
        offset = 0;
    }
    return (Room){kept->ptr + offset + len, MIN(kept->capacity - offset - len, LONG_READ_BYTES)};
}

static Room room_in_borrowed(Connection *connection, const Room *room) {
    size_t len = connection->input.len;
    if (len > 0) {
        memcpy(room->at, connection->input.ptr, len);
        free_kept(connection);
    }
    connection->input.ptr = room->at;
    return (Room){room->at + len, CONNECTION_READ_BYTES};
}

IoResult connection_receive(Connection *connection, Room *room) {
    bool borrows = connection->input.len <= COPY_BACK_MAX;
    Room into = borrows ? room_in_borrowed(connection, room) : room_in_kept(connection);
    ssize_t got = recv(connection->fd, into.at, into.len, 0);
    totals.reads++;
    if (got > 0) {
        connection->input.len += (size_t)got;
        connection->received_bytes += (size_t)got;
        totals.input_bytes += (size_t)got;
    }
    if (borrows)
        *room = (Room){room->at + connection->input.len, room->len - connection->input.len};
    return got > 0 ? IO_DONE : got == 0 ? IO_ENDED : failure();
}

void connection_keep_input(Connection *connection) {
    if (connection->input.len == 0) {
        if (connection->kept.ptr) free_kept(connection);
    } else if (!connection->kept.ptr) {
        resize_kept(connection, connection->input.len);
    }
}

void connection_trim_input(Connection *connection) {
    if (connection->kept.capacity / 2 > connection->input.len)
        resize_kept(connection, connection->input.len);
}

/* Returns how many parts are left. */
static int shorten(struct iovec *parts, int count, size_t most_bytes) {
    int kept = 0;
    for (; kept < count && most_bytes > 0; kept++) {
        parts[kept].iov_len = MIN(parts[kept].iov_len, most_bytes);
        most_bytes -= parts[kept].iov_len;
    }
    return kept;
}

IoResult connection_send(Connection *connection, Output *output, size_t most_bytes) {
    struct iovec parts[SEND_MAX_PARTS];
    int count = output_peek(output, parts, SEND_MAX_PARTS);
    if (count == 0) return IO_DONE;
    if (UNLIKELY(most_bytes != SIZE_MAX) && (count = shorten(parts, count, most_bytes)) == 0)
        return IO_BLOCKED;
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t sent = count == 1 ? send(connection->fd, parts->iov_base, parts->iov_len, MSG_NOSIGNAL)
                              : sendmsg(connection->fd, &message, MSG_NOSIGNAL);
    totals.writes++;
    if (sent < 0) return failure();
    connection->sent_bytes += (size_t)sent;
    totals.output_bytes += (size_t)sent;
    output_consume(output, (size_t)sent);
    return output_is_empty(output) ? IO_DONE : IO_BLOCKED;
}

void connection_close(Connection *connection) {
    close(connection->fd);
    connection->fd = -1;
}

void connection_free(Connection *connection) { free_kept(connection); }

size_t connection_total_input_bytes(void) { return total_input_bytes; }

void connection_register_stats(void) {
    static const Stat rows[] = {
        {"Stats", "total_net_input_bytes", .counter = &totals.input_bytes},
        {"Stats", "total_net_output_bytes", .counter = &totals.output_bytes},
        {"Stats", "total_reads_processed", .counter = &totals.reads},
        {"Stats", "total_writes_processed", .counter = &totals.writes},
    };
    stats_register(rows, COUNT_OF(rows));
}

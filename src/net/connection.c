/* Receiving and sending on a connected socket. */
#include "net/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/stats.h"
#include "net/tls_stream.h"

enum {
    COPY_BACK_MAX = 16 * KIB, /* kept input up to this size rejoins the borrowed buffer */
    LONG_READ_BYTES = MIB,
    SEND_MAX_PARTS = 32,
};

static ConnectionTotals executor_totals;
static _Thread_local ConnectionTotals *totals = &executor_totals;

/* Moves the input to the front of the connection's own memory, resized to `capacity`. */
static void resize_kept(Connection *connection, size_t capacity) {
    Buf *kept = &connection->kept;
    Str input = connection->input;
    totals->buffer_bytes += capacity - kept->capacity;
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
    totals->buffer_bytes -= connection->kept.capacity;
    buf_free(&connection->kept);
}

/* Returns the room after a long input, growing in proportion to what has really arrived. */
static Room room_in_kept(Connection *connection, size_t least) {
    const Buf *kept = &connection->kept;
    size_t len = connection->input.len, offset = (size_t)(connection->input.ptr - kept->ptr);
    if (kept->capacity - offset - len < least) {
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

static IoResult receive_plain(const Connection *connection, Room into, size_t *got) {
    ssize_t len = recv(connection->fd, into.at, into.len, 0);
    *got = (size_t)MAX(len, 0);
    return len > 0 ? IO_DONE : len == 0 ? IO_ENDED : io_failure();
}

static IoResult receive_encrypted(const Connection *connection, Room into, size_t *got) {
    totals->buffer_bytes -= tls_stream_unsent_bytes(connection->tls);
    IoResult result = tls_stream_receive(connection->tls, into, got);
    totals->buffer_bytes += tls_stream_unsent_bytes(connection->tls);
    return result;
}

static bool borrows(const Connection *connection) { return connection->input.len <= COPY_BACK_MAX; }

static Room room_for_input(Connection *connection, const Room *room, size_t least) {
    return borrows(connection) ? room_in_borrowed(connection, room)
                               : room_in_kept(connection, least);
}

static void count_input(Connection *connection, Room *room, size_t got) {
    size_t len = connection->input.len + got;
    if (borrows(connection)) *room = (Room){room->at + len, room->len - len};
    connection->input.len = len;
    connection->received_bytes += got;
    if (UNLIKELY(connection->is_uncounted)) return;
    totals->input_bytes += got;
    totals->reads++;
}

IoResult connection_receive(Connection *connection, Room *room) {
    Room into = room_for_input(connection, room, TLS_ROOM_MIN);
    size_t got;
    IoResult result = UNLIKELY(connection->tls) ? receive_encrypted(connection, into, &got)
                                                : receive_plain(connection, into, &got);
    count_input(connection, room, got);
    return result;
}

void connection_add_input(Connection *connection, Room *room, Str bytes) {
    memcpy(room_for_input(connection, room, bytes.len).at, bytes.ptr, bytes.len);
    count_input(connection, room, bytes.len);
}

void connection_keep_input(Connection *connection) {
    if (connection->input.len == 0) {
        if (connection->kept.ptr) free_kept(connection);
    } else if (!connection->kept.ptr) {
        resize_kept(connection, connection->input.len);
    }
}

void connection_trim(Connection *connection) {
    if (connection->tls && !connection->relay) tls_stream_trim(connection->tls);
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

/* These three return as send does. */
static ssize_t send_plain(const Connection *connection, struct iovec *parts, int count) {
    if (count == 1) return send(connection->fd, parts->iov_base, parts->iov_len, MSG_NOSIGNAL);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    return sendmsg(connection->fd, &message, MSG_NOSIGNAL);
}

static ssize_t send_encrypted(const Connection *connection, const struct iovec *parts, int count) {
    size_t sent;
    totals->buffer_bytes -= tls_stream_unsent_bytes(connection->tls);
    bool ok = tls_stream_send(connection->tls, parts, count, &sent);
    totals->buffer_bytes += tls_stream_unsent_bytes(connection->tls);
    if (ok) return (ssize_t)sent;
    errno = EPIPE;
    return -1;
}

void connection_count_output(Connection *connection, size_t len) {
    connection->sent_bytes += len;
    if (UNLIKELY(connection->is_uncounted)) return;
    totals->output_bytes += len;
    totals->writes++;
}

ALWAYS_INLINE ssize_t send_parts(Connection *connection, struct iovec *parts, int count) {
    ssize_t sent = UNLIKELY(connection->tls) ? send_encrypted(connection, parts, count)
                                             : send_plain(connection, parts, count);
    connection_count_output(connection, (size_t)MAX(sent, 0));
    return sent;
}

IoResult connection_send_bytes(Connection *connection, Str bytes, size_t *sent) {
    ssize_t len = send_parts(connection, &(struct iovec){(char *)bytes.ptr, bytes.len}, 1);
    *sent = (size_t)MAX(len, 0);
    return len < 0 ? io_failure() : *sent == bytes.len ? IO_DONE : IO_BLOCKED;
}

IoResult connection_send(Connection *connection, Output *output, size_t most_bytes) {
    struct iovec parts[SEND_MAX_PARTS];
    int count = output_peek(output, parts, SEND_MAX_PARTS);
    if (count == 0) return IO_DONE;
    if (UNLIKELY(most_bytes != SIZE_MAX) && (count = shorten(parts, count, most_bytes)) == 0)
        return IO_BLOCKED;
    ssize_t sent = send_parts(connection, parts, count);
    if (sent < 0) return io_failure();
    output_consume(output, (size_t)sent);
    return output_is_empty(output) ? IO_DONE : IO_BLOCKED;
}

void connection_close(Connection *connection) {
    if (connection->tls) {
        totals->buffer_bytes -= tls_stream_unsent_bytes(connection->tls);
        tls_stream_end(connection->tls);
        tls_stream_free(connection->tls);
        connection->tls = NULL;
    }
    close(connection->fd);
    connection->fd = -1;
}

void connection_free(Connection *connection) { free_kept(connection); }

static size_t encrypted_bytes(const Connection *connection) {
    return connection->tls && !connection->relay ? tls_stream_unsent_bytes(connection->tls) : 0;
}

Connection connection_lend(Connection *connection, struct Relay *relay) {
    totals->buffer_bytes -= encrypted_bytes(connection);
    connection->relay = relay;
    return (Connection){connection->fd, .tls = connection->tls,
                        .sent_bytes = connection->sent_bytes};
}

void connection_take_back(Connection *connection) {
    connection->relay = NULL;
    totals->buffer_bytes += encrypted_bytes(connection);
}

void connection_set_relayed_bytes(Connection *connection, size_t bytes) {
    totals->buffer_bytes += bytes - connection->relayed_bytes;
    connection->relayed_bytes = bytes;
}

size_t connection_buffer_bytes(const Connection *connection) {
    return connection->kept.capacity + encrypted_bytes(connection) + connection->relayed_bytes;
}

const ConnectionTotals *connection_totals(void) { return totals; }

void connection_count_apart(ConnectionTotals *own) { totals = own; }

size_t connection_total_buffer_bytes(void) { return totals->buffer_bytes; }

void connection_register_stats(void) {
    static const Stat rows[] = {
        {"Stats", "total_net_input_bytes", .counter = &executor_totals.input_bytes},
        {"Stats", "total_net_output_bytes", .counter = &executor_totals.output_bytes},
        {"Stats", "total_reads_processed", .counter = &executor_totals.reads},
        {"Stats", "total_writes_processed", .counter = &executor_totals.writes},
    };
    stats_register(rows, COUNT_OF(rows));
}

/* A primary sends newlines while it prepares, and then one of these:
 *
 *     $LENGTH\r\n RDB
 *     $EOF:MARK\r\n RDB MARK
 *
 * The socket is read only when the reader wants more, so TCP slows the primary, and the end of a
 * connection is not seen before the bytes that came first. */
#include "replication/intake_transfer.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/words.h"
#include "config/value.h"
#include "replication/intake_wait.h"
#include "replication/timeout.h"

enum { LINE_MAX_BYTES = 512, LINE_SHOWN_BYTES = 128 };

/* ---- The socket ---- */

/* Adds to the input, or fails. */
static bool receive(Transfer *transfer) {
    Connection *connection = &transfer->connection;
    Buf *failure = &transfer->failure;
    size_t had = connection->input.len;
    wait_a_moment();
    while (!wait_is_called_off()) {
        connection_keep_input(connection);
        IoResult result =
            connection_receive(connection, &(Room){transfer->buffer, CONNECTION_ROOM_BYTES});
        if (connection->input.len > had) {
            transfer->heard_us = clock_monotonic_us();
            return true;
        }
        if (result == IO_ENDED) return value_refuse(failure, "the primary has closed the link");
        if (result == IO_FAILED) return value_refuse(failure, "the link has failed");
        if ((clock_monotonic_us() - transfer->heard_us) / 1000 > replication_timeout_ms())
            return value_refuse(failure,
                                "the primary has been silent for longer than repl-timeout");
        if (!wait_for_input(connection->fd)) return value_refuse(failure, "%s", strerror(errno));
    }
    return false;
}

static void consume(Transfer *transfer, size_t len) {
    transfer->connection.input = str_skip(transfer->connection.input, len);
}

/* A failure shows when the socket is next read. */
void transfer_send_newline(Transfer *transfer) {
    if (output_is_empty(&transfer->output)) output_write(&transfer->output, STR("\n"));
    connection_send(&transfer->connection, &transfer->output, SIZE_MAX);
}

/* ---- The contents ---- */

/* Works out how much of the input belongs to the RDB. Its last bytes may begin the mark. */
static void clear_input(Transfer *transfer) {
    Str input = transfer->connection.input;
    if (!transfer->has_mark) {
        uint64_t left = transfer->total_bytes - transfer->given_bytes;
        transfer->is_end_in_sight = left <= input.len;
        transfer->clear_bytes = MIN(left, input.len);
    } else if (input.len >= TRANSFER_MARK_LEN) {
        const char *mark = memmem(input.ptr, input.len, transfer->mark, TRANSFER_MARK_LEN);
        transfer->is_end_in_sight = mark != NULL;
        transfer->clear_bytes =
            mark ? (size_t)(mark - input.ptr) : input.len - (TRANSFER_MARK_LEN - 1);
    }
}

/* Waits until there are clear bytes, or the end has come. */
static bool await_contents(Transfer *transfer) {
    if (transfer->clear_bytes == 0) clear_input(transfer);
    while (transfer->clear_bytes == 0 && !transfer->is_end_in_sight) {
        if (!receive(transfer)) return false;
        clear_input(transfer);
    }
    return true;
}

static bool copy_out(Arrival *copy, Str bytes) {
    while (arrival_is_behind(copy) && !wait_is_called_off()) wait_for_news();
    arrival_append(copy, bytes);
    return !arrival_error(copy);
}

static ssize_t give(RdbSource *source, char *to, size_t room) {
    Transfer *transfer = CONTAINER_OF(source, Transfer, source);
    if (await_contents(transfer)) {
        Str bytes = str_head(transfer->connection.input, MIN(room, transfer->clear_bytes));
        if (bytes.len == 0) return 0;
        memcpy(to, bytes.ptr, bytes.len);
        consume(transfer, bytes.len);
        transfer->clear_bytes -= bytes.len;
        transfer->given_bytes += bytes.len;
        if (!transfer->copy || copy_out(transfer->copy, bytes)) return (ssize_t)bytes.len;
    }
    errno = EIO;
    return -1;
}

/* ---- The frame ---- */

/* The first that is not empty. It is valid until more is received. */
static bool take_line(Transfer *transfer, Str *line) {
    for (;;) {
        Str input = str_head(transfer->connection.input, LINE_MAX_BYTES);
        const char *end = input.len > 0 ? memchr(input.ptr, '\n', input.len) : NULL;
        if (end) {
            *line = str_head(input, (size_t)(end - input.ptr));
            consume(transfer, line->len + 1);
            line->len -= line->len > 0 && end[-1] == '\r';
            if (line->len > 0) return true;
        } else if (input.len == LINE_MAX_BYTES) {
            return value_refuse(&transfer->failure, "the primary has sent an overlong line");
        } else if (!receive(transfer)) {
            return false;
        }
    }
}

static bool parse_opening(Transfer *transfer, Str line) {
    Str prefix = STR("$EOF:");
    int64_t length;
    if (line.len == prefix.len + TRANSFER_MARK_LEN &&
        str_equal(str_head(line, prefix.len), prefix)) {
        transfer->has_mark = true;
        memcpy(transfer->mark, line.ptr + prefix.len, TRANSFER_MARK_LEN);
        return true;
    }
    if (line.ptr[0] == '$' && number_parse(str_skip(line, 1), &length) && length > 0) {
        transfer->total_bytes = (uint64_t)length;
        return true;
    }
    buf_printf(&transfer->failure, "instead of its data, the primary has sent ");
    words_quote_always(&transfer->failure, str_head(line, LINE_SHOWN_BYTES));
    return false;
}

bool transfer_open(Transfer *transfer) {
    transfer->buffer = mem_alloc(CONNECTION_ROOM_BYTES);
    /* A length is only a claim, on which the reader must not set memory aside. */
    transfer->source = (RdbSource){give, UINT64_MAX};
    Str line = STR("");
    return take_line(transfer, &line) && parse_opening(transfer, line);
}

bool transfer_ends_at(Transfer *transfer, uint64_t size) {
    if (transfer->given_bytes != size) return false;
    if (!transfer->has_mark) return size == transfer->total_bytes;
    if (!await_contents(transfer) || transfer->clear_bytes > 0) return false;
    consume(transfer, TRANSFER_MARK_LEN);
    return true;
}

void transfer_free(Transfer *transfer) {
    connection_keep_input(&transfer->connection);
    mem_free(transfer->buffer);
    output_clear(&transfer->output);
    buf_free(&transfer->failure);
}

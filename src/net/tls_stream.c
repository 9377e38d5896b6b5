/* Records to and from a socket.
 *
 * OpenSSL never touches the socket here. It reads from, and writes to, a buffer of the thread's, by
 * way of a BIO that never refuses a write. So any number of records take one recv or one send, and
 * no call to OpenSSL has to be repeated. Only what the socket refuses is kept by the stream. */
#include "net/tls_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/buf.h"
#include "base/mem.h"

enum {
    RECEIVE_BYTES = 128 * KIB,
    SEAL_BYTES = 128 * KIB, /* of text for one send, and so about the most that a stream keeps */
    SENDS_PER_CALL = 4,
    UNSENT_MAX = 2 * SEAL_BYTES,
};

struct TlsStream {
    SSL *ssl;
    int fd;
    bool is_broken;
    Buf unsent;
    size_t sealed_bytes; /* the caller's text that `unsent` stands for */
};

/* Nothing stays here between calls. */
typedef struct {
    Str incoming; /* the part of `received` that OpenSSL has yet to read */
    Buf outgoing;
    char received[RECEIVE_BYTES];
    char text[TLS_RECORD_BYTES]; /* for a record that is gathered from several parts */
} Wire;

static _Thread_local Wire *thread_wire;

static Wire *get_wire(void) {
    if (UNLIKELY(!thread_wire)) thread_wire = mem_zalloc(sizeof *thread_wire);
    return thread_wire;
}

/* ---- OpenSSL's side */

static int bio_read(BIO *bio, char *out, size_t capacity, size_t *len) {
    Wire *wire = get_wire();
    *len = MIN(capacity, wire->incoming.len);
    if (*len == 0) {
        BIO_set_retry_read(bio);
        return false;
    }
    memcpy(out, wire->incoming.ptr, *len);
    wire->incoming = str_skip(wire->incoming, *len);
    return true;
}

static int bio_write(UNUSED BIO *bio, const char *bytes, size_t len, size_t *written) {
    buf_append(&get_wire()->outgoing, (Str){bytes, len});
    *written = len;
    return true;
}

static long bio_control(UNUSED BIO *bio, int command, UNUSED long number, UNUSED void *pointer) {
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *bio_method;

static void make_bio_method(void) {
    bio_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "wire");
    ASSERT(bio_method);
    BIO_meth_set_read_ex(bio_method, bio_read);
    BIO_meth_set_write_ex(bio_method, bio_write);
    BIO_meth_set_ctrl(bio_method, bio_control);
}

static void note_broken(TlsStream *stream) {
    stream->is_broken = true;
    ERR_clear_error();
}

/* ---- Sending */

/* Sends the records that waited and then the new ones, and keeps the rest. */
static bool flush(TlsStream *stream, Wire *wire) {
    Buf *unsent = &stream->unsent;
    Str records = buf_str(&wire->outgoing);
    wire->outgoing.len = 0;
    if (UNLIKELY(unsent->len > 0)) {
        buf_append(unsent, records);
        records = buf_str(unsent);
    }
    ssize_t sent = send(stream->fd, records.ptr, records.len, MSG_NOSIGNAL);
    if (UNLIKELY(sent < 0) && io_failure() == IO_FAILED) {
        stream->is_broken = true;
        return false;
    }
    records = str_skip(records, (size_t)MAX(sent, 0));
    if (UNLIKELY(records.len + unsent->len > 0)) {
        Buf rest = {0};
        if (records.len > 0) buf_append(&rest, records);
        buf_free(unsent);
        *unsent = rest;
    }
    return true;
}

/* A position in a list of parts. */
typedef struct {
    const struct iovec *part, *end;
    size_t offset;
} Cursor;

/* Takes up to `most` bytes of one part. */
static Str take(Cursor *cursor, size_t most) {
    Str piece = {(char *)cursor->part->iov_base + cursor->offset,
                 MIN(cursor->part->iov_len - cursor->offset, most)};
    cursor->offset += piece.len;
    if (cursor->offset == cursor->part->iov_len)
        *cursor = (Cursor){cursor->part + 1, cursor->end, 0};
    return piece;
}

/* Only the last record is short. */
static Str take_record(Cursor *cursor, Wire *wire) {
    Str piece = take(cursor, TLS_RECORD_BYTES);
    if (piece.len == TLS_RECORD_BYTES || cursor->part == cursor->end) return piece;
    for (size_t len = 0;; piece = take(cursor, TLS_RECORD_BYTES - len)) {
        memcpy(wire->text + len, piece.ptr, piece.len);
        len += piece.len;
        if (len == TLS_RECORD_BYTES || cursor->part == cursor->end) return (Str){wire->text, len};
    }
}

static bool seal(TlsStream *stream, Cursor *cursor, Wire *wire) {
    while (cursor->part < cursor->end && stream->sealed_bytes < SEAL_BYTES) {
        Str text = take_record(cursor, wire);
        size_t written;
        if (text.len > 0 && UNLIKELY(!SSL_write_ex(stream->ssl, text.ptr, text.len, &written))) {
            wire->outgoing.len = 0;
            note_broken(stream);
            return false;
        }
        stream->sealed_bytes += text.len;
    }
    return true;
}

bool tls_stream_send(TlsStream *stream, const struct iovec *parts, int count, size_t *sent) {
    if (UNLIKELY(stream->is_broken)) return false;
    Wire *wire = get_wire();
    Cursor cursor = {parts, parts + count, 0};
    for (size_t left = stream->sealed_bytes; left > 0 && cursor.part < cursor.end;)
        left -= take(&cursor, left).len;

    *sent = 0;
    for (int i = 0; i < SENDS_PER_CALL; i++) {
        if (stream->sealed_bytes == 0 && !seal(stream, &cursor, wire)) return false;
        if (!flush(stream, wire)) return false;
        if (stream->unsent.len > 0) break;
        *sent += stream->sealed_bytes;
        stream->sealed_bytes = 0;
        if (cursor.part == cursor.end) break;
    }
    return true;
}

void tls_stream_end(TlsStream *stream) {
    if (stream->is_broken || stream->unsent.len > 0) return;
    if (SSL_shutdown(stream->ssl) < 0) ERR_clear_error();
    flush(stream, get_wire());
}

/* ---- Receiving */

/* A bad record ends the input as close_notify does, so that the text before it is not lost. */
static IoResult unseal(TlsStream *stream, Wire *wire, Room room, size_t *received) {
    while (wire->incoming.len > 0) {
        size_t len;
        if (LIKELY(SSL_read_ex(stream->ssl, room.at + *received, room.len - *received, &len))) {
            *received += len;
            continue;
        }
        int cause = SSL_get_error(stream->ssl, 0);
        if (cause == SSL_ERROR_WANT_READ) continue;
        if (cause != SSL_ERROR_ZERO_RETURN) note_broken(stream);
        wire->incoming.len = 0;
        return IO_ENDED;
    }
    DEBUG_ASSERT(SSL_pending(stream->ssl) == 0);
    return *received > 0 ? IO_DONE : IO_BLOCKED;
}

IoResult tls_stream_receive(TlsStream *stream, Room room, size_t *received) {
    Wire *wire = get_wire();
    *received = 0;
    /* All of it must fit, with the record that OpenSSL may hold most of from the last time. */
    ssize_t got =
        recv(stream->fd, wire->received, MIN(room.len - TLS_RECORD_BYTES, RECEIVE_BYTES), 0);
    if (got <= 0) return got == 0 ? IO_ENDED : io_failure();
    wire->incoming = (Str){wire->received, (size_t)got};
    IoResult result = unseal(stream, wire, room, received);

    /* OpenSSL has answered with an alert. A peer that provokes many must also read them. */
    if (UNLIKELY(wire->outgoing.len > 0) && flush(stream, wire) && stream->unsent.len > UNSENT_MAX)
        return IO_FAILED;
    return result;
}

/* ---- Life and memory */

TlsStream *tls_stream_create(SSL *ssl, int fd) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_bio_method);
    BIO *bio = BIO_new(bio_method);
    ASSERT(bio);
    BIO_set_init(bio, true);
    SSL_set_bio(ssl, bio, bio);

    TlsStream *stream = mem_alloc(sizeof *stream);
    *stream = (TlsStream){.ssl = ssl, .fd = fd};
    tls_stream_trim(stream);
    return stream;
}

void tls_stream_free(TlsStream *stream) {
    SSL_free(stream->ssl);
    buf_free(&stream->unsent);
    mem_free(stream);
}

size_t tls_stream_unsent_bytes(const TlsStream *stream) { return stream->unsent.capacity; }

/* Only between records: before 3.0.14, OpenSSL would free one that has partly arrived. */
void tls_stream_trim(TlsStream *stream) {
    if (strcmp(SSL_rstate_string(stream->ssl), "RH") == 0) SSL_free_buffers(stream->ssl);
}

const SSL *tls_stream_ssl(const TlsStream *stream) { return stream->ssl; }

/* A TLS connection whose handshake is over, made to behave as its socket would without TLS:
 *
 * - Whatever can be decrypted is handed over at once, so there is more to receive only when the
 *   socket is readable.
 * - Text counts as sent only once its records have gone into the socket, so there is more to send
 *   only while the caller still has text.
 *
 * Streams share no state. Any thread may use one, if no other does meanwhile. */
#pragma once

#include <openssl/types.h>
#include <sys/uio.h>

#include "net/io.h"

typedef struct TlsStream TlsStream;

enum { TLS_RECORD_BYTES = 16 * KIB, TLS_ROOM_MIN = 2 * TLS_RECORD_BYTES };

/* Takes over `ssl`, from either end's handshake. The socket stays the caller's to close. */
TlsStream *tls_stream_create(SSL *ssl, int fd);
void tls_stream_free(TlsStream *stream);

/* Tells the peer that nothing more will come, if that needs no waiting. */
void tls_stream_end(TlsStream *stream);

/* The room must hold TLS_ROOM_MIN bytes. There may be text even if the result is IO_ENDED. */
IoResult tls_stream_receive(TlsStream *stream, Room room, size_t *received);

/* Sends a bounded amount from the front of the parts, and nothing beyond them. Unless it fails, the
 * next call's parts must go on from the first byte that was not `sent`, and reach as far. */
MUST_USE bool tls_stream_send(TlsStream *stream, const struct iovec *parts, int count,
                              size_t *sent);

/* The memory held for records that the socket has yet to take. */
size_t tls_stream_unsent_bytes(const TlsStream *stream);

/* Gives back OpenSSL's buffers until they are next needed. */
void tls_stream_trim(TlsStream *stream);

const SSL *tls_stream_ssl(const TlsStream *stream);

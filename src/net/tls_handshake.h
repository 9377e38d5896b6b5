/* TLS handshakes, which run beside the loop. Everything here is for the loop's thread. */
#pragma once

#include "event/loop.h"
#include "net/address.h"
#include "net/tls_stream.h"

/* Takes over the socket and its stream. After a failure, which has been logged, `stream` is NULL
 * and the socket is closed. */
typedef void HandshakeHandler(int fd, TlsStream *stream, void *context);

/* Takes over a socket that a TLS listener has accepted. The handler may be called at once. */
void tls_handshake_accept(Loop *loop, int fd, const Address *peer, HandshakeHandler *handler,
                          void *context);

/* Gives up those that are under way, without a word to their handlers. For shutdown. */
void tls_handshake_stop(void);

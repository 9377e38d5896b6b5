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

/* The same for another server, which must show a certificate whatever tls-auth-clients says. */
void tls_handshake_accept_server(Loop *loop, int fd, const Address *peer, HandshakeHandler *handler,
                                 void *context);

typedef struct Handshake Handshake;

/* A client's own terms, in place of the server's. Its handshakes log nothing and do their
 * arithmetic on the loop, which may be that of any thread. */
typedef struct {
    SSL_CTX *context;
    const char *name; /* unless NULL, it stands for the host's */
    bool checks_name; /* the certificate must be for the host, and not merely sound */
} TlsClient;

/* Takes over a socket that has connected to `host`, whose name, if it is no number, is told to the
 * peer, since a proxy may route by it. `client` may be NULL. The handler is called from the loop,
 * never from here. Returns NULL, having closed the socket, if there is no context to dial with. */
Handshake *tls_handshake_dial(Loop *loop, int fd, const char *host, const TlsClient *client,
                              HandshakeHandler *handler, void *context);
/* For the handler, after a failure. */
const char *tls_handshake_cause(const Handshake *handshake);
/* Its handler is not called, and its socket is closed. */
void tls_handshake_abandon(Handshake *handshake);

/* Gives up those that are under way, without a word to their handlers. For shutdown. */
void tls_handshake_stop(void);

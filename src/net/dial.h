/* Making a connection: looking up the host, connecting, and shaking hands. */
#pragma once

#include "event/loop.h"
#include "net/connection.h"
#include "net/tls_handshake.h"

typedef struct {
    const char *host; /* a number, or a name, which a helper thread looks up; it is copied */
    int port;
    bool is_tls; /* with the dialling context of net/tls_context.h, or on these terms: */
    const TlsClient *tls_client; /* which must outlast the dial */
    const char *path;            /* unless NULL, a Unix socket to use instead */
    int family; /* unless AF_UNSPEC, a name's addresses of another family are passed over */
} Endpoint;

typedef struct Dial Dial;
/* Takes over the connection, or if that is NULL, hears the cause. The dial is gone by then. */
typedef void DialHandler(const Connection *connection, const char *cause, void *context);

/* Declares bind-source-addr. */
void dial_register(void);

/* Tries each address of the host in turn, and has no time limit. The handler is called from the
 * loop, never from here. Only the main thread may dial a name, or with the server's TLS context. */
Dial *dial_begin(Loop *loop, Endpoint to, DialHandler *handler, void *context);
void dial_cancel(Dial *dial);

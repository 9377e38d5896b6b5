/* The user that a client's certificate names. */
#pragma once

#include "base/buf.h"
#include "net/tls_stream.h"

/* Declares tls-auth-clients-user. */
void tls_user_register(void);

/* Fails if that setting is off, or the client showed no certificate with such a name. Of several
 * names it takes the first that `is_known`, or else the last. */
MUST_USE bool tls_user_name(const TlsStream *stream, bool (*is_known)(Str name), Buf *name);

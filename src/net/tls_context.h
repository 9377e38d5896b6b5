/* What TLS connections are made from: the certificates and choices that the settings name. */
#pragma once

#include <openssl/types.h>

#include "base/buf.h"

/* Declares the settings. A change to one reads the files anew, if the contexts are needed: for
 * links between servers, or because the TLS port `is_open`. */
void tls_context_register(bool (*is_open)(void));
bool tls_context_is_needed(void);

/* Reads the files anew. A failure is logged and written to `error`, and leaves the last context in
 * use. */
MUST_USE bool tls_context_load(Buf *error);
void tls_context_unload(void);

/* For accepted connections, or NULL. A connection keeps the context that it was made from. */
SSL_CTX *tls_context_for_accepting(void);

/* For dialled ones, which check the peer's certificate against the authorities. NULL unless
 * one of the two settings below is on. */
SSL_CTX *tls_context_for_dialling(void);

/* What tls-replication and tls-cluster say. */
bool tls_context_covers_replication(void);
bool tls_context_covers_cluster(void);

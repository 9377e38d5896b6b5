/* Building an OpenSSL context from files and lists, for either end of a connection. */
#pragma once

#include <openssl/types.h>

#include "base/buf.h"

/* A path or a list, which is unset if NULL or empty, and the setting or flag that errors blame. */
typedef struct {
    const char *name, *text;
} TlsOption;

static inline bool tls_option_is_set(TlsOption option) { return option.text && *option.text; }

typedef struct {
    TlsOption cert_file, key_file;
    TlsOption password; /* of the key. If it has no name, OpenSSL asks at the terminal */
    bool may_be_anonymous;
    TlsOption ca_file, ca_folder, protocols, ciphers, ciphersuites;
} TlsRecipe;

/* Each of these appends the cause of a failure to `error`. */

/* Returns a context, or NULL. It verifies no peer until the caller says so. */
SSL_CTX *tls_build(bool is_accepting, const TlsRecipe *recipe, Buf *error);
/* Without a file, it takes a standard group. */
MUST_USE bool tls_build_dh(SSL_CTX *context, TlsOption file, Buf *error);

/* Takes OpenSSL's errors off this thread's queue, and returns the reason for the first. */
const char *tls_take_error(void);

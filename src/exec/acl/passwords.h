/* A user's passwords, of which only the SHA-256 digests are kept. */
#pragma once

#include "base/buf.h"

enum { PASSWORD_DIGEST_BYTES = 32, PASSWORD_HEX_LEN = 2 * PASSWORD_DIGEST_BYTES };

typedef struct {
    uint8_t bytes[PASSWORD_DIGEST_BYTES];
} PasswordDigest;

/* A zeroed Passwords lets nobody in. */
typedef struct {
    bool takes_any; /* nopass. It then has no digests. */
    PasswordDigest *all;
    size_t count;
} Passwords;

PasswordDigest acl_password_digest(Str password);
/* Takes PASSWORD_HEX_LEN digits in lower case, and nothing else. */
MUST_USE bool acl_password_parse_digest(Str hex, PasswordDigest *digest);
void acl_password_write_hex(Buf *out, const uint8_t *bytes, size_t count);

void acl_passwords_add(Passwords *passwords, PasswordDigest digest);
/* Returns whether it was there. */
bool acl_passwords_remove(Passwords *passwords, PasswordDigest digest);
void acl_passwords_reset(Passwords *passwords, bool takes_any);
Passwords acl_passwords_copy(const Passwords *passwords);

/* Its time tells nothing of the passwords, nor which of them matched. */
bool acl_passwords_accept(const Passwords *passwords, Str guess);

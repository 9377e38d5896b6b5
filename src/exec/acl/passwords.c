/* Digests of passwords, in the order of their arrival. */
#include "exec/acl/passwords.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/mem.h"

static const char hex_digits[] = "0123456789abcdef";

PasswordDigest acl_password_digest(Str password) {
    PasswordDigest digest;
    ASSERT(SHA256((const uint8_t *)password.ptr, password.len, digest.bytes));
    return digest;
}

bool acl_password_parse_digest(Str hex, PasswordDigest *digest) {
    *digest = (PasswordDigest){0};
    if (hex.len != PASSWORD_HEX_LEN) return false;
    for (size_t i = 0; i < hex.len; i++) {
        const char *digit = hex.ptr[i] ? strchr(hex_digits, hex.ptr[i]) : NULL;
        if (!digit) return false;
        digest->bytes[i / 2] = (uint8_t)(digest->bytes[i / 2] << 4 | (digit - hex_digits));
    }
    return true;
}

void acl_password_write_hex(Buf *out, const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buf_append_char(out, hex_digits[bytes[i] >> 4]);
        buf_append_char(out, hex_digits[bytes[i] & 15]);
    }
}

/* One more than its index, or 0. It looks at every byte of every digest. */
static size_t position_of(const Passwords *passwords, const PasswordDigest *digest) {
    size_t position = 0;
    for (size_t i = 0; i < passwords->count; i++)
        position |= (i + 1) * (CRYPTO_memcmp(&passwords->all[i], digest, sizeof *digest) == 0);
    return position;
}

void acl_passwords_add(Passwords *passwords, PasswordDigest digest) {
    passwords->takes_any = false;
    if (position_of(passwords, &digest)) return;
    passwords->all = mem_resize_array(passwords->all, passwords->count + 1, sizeof digest);
    passwords->all[passwords->count++] = digest;
}

bool acl_passwords_remove(Passwords *passwords, PasswordDigest digest) {
    size_t position = position_of(passwords, &digest);
    if (!position) return false;
    PasswordDigest *next = passwords->all + position;
    memmove(next - 1, next, (passwords->count-- - position) * sizeof digest);
    return true;
}

void acl_passwords_reset(Passwords *passwords, bool takes_any) {
    mem_free(passwords->all);
    *passwords = (Passwords){.takes_any = takes_any};
}

Passwords acl_passwords_copy(const Passwords *passwords) {
    Passwords copy = *passwords;
    copy.all = copy.count > 0 ? mem_resize_array(NULL, copy.count, sizeof *copy.all) : NULL;
    for (size_t i = 0; i < copy.count; i++) copy.all[i] = passwords->all[i];
    return copy;
}

bool acl_passwords_accept(const Passwords *passwords, Str guess) {
    PasswordDigest digest = acl_password_digest(guess);
    return position_of(passwords, &digest) || passwords->takes_any;
}

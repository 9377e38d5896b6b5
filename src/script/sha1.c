/* OpenSSL's SHA-1. The algorithm is looked up once, since that costs more than a short digest. */
#include "script/sha1.h"

#include <openssl/evp.h>

void sha1_hex(char out[SHA1_HEX_LEN], Str bytes) {
    static EVP_MD *algorithm;
    if (!algorithm) algorithm = EVP_MD_fetch(NULL, "SHA1", NULL);
    unsigned char digest[SHA1_HEX_LEN / 2];
    if (!algorithm || !EVP_Digest(bytes.ptr, bytes.len, digest, NULL, algorithm, NULL))
        panic("OpenSSL has no SHA-1");
    for (size_t i = 0; i < SHA1_HEX_LEN; i++)
        out[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
}

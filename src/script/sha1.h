/* SHA-1, by which scripts are named. */
#pragma once

#include "base/str.h"

enum { SHA1_HEX_LEN = 40 };

/* Writes lower-case digits, and no terminator. */
void sha1_hex(char out[SHA1_HEX_LEN], Str bytes);

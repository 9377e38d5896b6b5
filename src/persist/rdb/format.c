/* The RDB format's checksum. */
#include "persist/rdb/format.h"

#include <isa-l/crc64.h>

/* ISA-L inverts the seed and the result, and Redis does neither. */
uint64_t rdb_checksum(uint64_t so_far, Str bytes) {
    return ~crc64_jones_refl(~so_far, (const unsigned char *)bytes.ptr, bytes.len);
}

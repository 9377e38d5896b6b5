/* The facts of the RDB format that its reader and its writer share. */
#pragma once

#include "base/str.h"

/* Redis and Valkey agree up to version 11. Beyond it they give the same numbers other meanings. */
typedef enum { DIALECT_REDIS, DIALECT_VALKEY } RdbDialect;

enum {
    RDB_HEADER_LEN = 9, /* "REDIS0014" or "VALKEY080" */
    RDB_OLDEST_WRITTEN = 10,
    RDB_LAST_COMMON = 11,
    RDB_NEWEST_REDIS = 14,
    RDB_NEWEST_VALKEY = 80,
};

/* Tells one dump from another. */
typedef struct {
    uint64_t size;
    uint64_t checksum; /* rdb_checksum of all but the last 8 bytes, whatever those hold */
} DumpIdentity;

/* Redis's CRC-64. Begin with 0. Safe from any thread. */
uint64_t rdb_checksum(uint64_t so_far, Str bytes);

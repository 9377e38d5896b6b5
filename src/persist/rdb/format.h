/* The facts of the RDB format that its reader and its writer share. */
#pragma once

#include "base/str.h"

/* Redis and Valkey agree up to version 11. Beyond it they give the same numbers other meanings. */
typedef enum { DIALECT_REDIS, DIALECT_VALKEY } RdbDialect;

enum {
    RDB_HEADER_LEN = 9, /* "REDIS0014" or "VALKEY080" */
    RDB_LISTPACK_HEADER_LEN = 6,
    RDB_OLDEST_WRITTEN = 10,
    RDB_LAST_COMMON = 11,
    RDB_NEWEST_REDIS = 14,
    RDB_OLDEST_VALKEY = 80,
    RDB_NEWEST_VALKEY = 80,
};

/* The byte that says how a key's value is laid out. Each comment gives the version that added it.
 */
typedef enum {
    RDB_TYPE_STRING = 0,
    RDB_TYPE_LIST = 1,
    RDB_TYPE_SET = 2,
    RDB_TYPE_ZSET_TEXT = 3, /* its scores are decimal text */
    RDB_TYPE_HASH = 4,
    RDB_TYPE_ZSET = 5, /* 8 */
    RDB_TYPE_MODULE_DRAFT = 6,
    RDB_TYPE_MODULE = 7,
    RDB_TYPE_HASH_ZIPMAP = 9,
    RDB_TYPE_LIST_ZIPLIST = 10,
    RDB_TYPE_SET_INTSET = 11,
    RDB_TYPE_ZSET_ZIPLIST = 12,
    RDB_TYPE_HASH_ZIPLIST = 13,
    RDB_TYPE_LIST_QUICKLIST = 14,   /* 7: ziplists */
    RDB_TYPE_STREAM_1 = 15,         /* 9 */
    RDB_TYPE_HASH_LISTPACK = 16,    /* 10 */
    RDB_TYPE_ZSET_LISTPACK = 17,    /* 10 */
    RDB_TYPE_LIST_QUICKLIST_2 = 18, /* 10: listpacks and plain items */
    RDB_TYPE_STREAM_2 = 19,         /* 10: counts of entries added and read */
    RDB_TYPE_SET_LISTPACK = 20,     /* 11 */
    RDB_TYPE_STREAM_3 = 21,         /* 11: consumers' active times */

    /* Redis's alone. The drafts come from release candidates, and lack the earliest deadline. */
    RDB_TYPE_HASH_TIMED_DRAFT = 22,
    RDB_TYPE_HASH_LISTPACK_TIMED_DRAFT = 23,
    RDB_TYPE_HASH_TIMED = 24,          /* 12 */
    RDB_TYPE_HASH_LISTPACK_TIMED = 25, /* 12 */
    RDB_TYPE_STREAM_4 = 26,            /* 13: idempotent producers */
    RDB_TYPE_STREAM_5 = 27,            /* 14: released entries */
    RDB_TYPE_ARRAY = 28,               /* 14 */

    /* Valkey's alone. */
    RDB_TYPE_VALKEY_HASH_TIMED = 22, /* 80 */
} RdbType;

/* What may stand in a file in the place of a type. */
typedef enum {
    RDB_OP_KEY_METADATA = 243,       /* Redis's alone */
    RDB_OP_VALKEY_SLOT_IMPORT = 243, /* Valkey's alone */
    RDB_OP_SLOT_INFO = 244,
    RDB_OP_FUNCTION = 245,
    RDB_OP_FUNCTION_DRAFT = 246,
    RDB_OP_MODULE_AUX = 247,
    RDB_OP_IDLE = 248,
    RDB_OP_FREQUENCY = 249,
    RDB_OP_AUX = 250,
    RDB_OP_RESIZE_DB = 251,
    RDB_OP_DEADLINE_MS = 252,
    RDB_OP_DEADLINE_S = 253,
    RDB_OP_SELECT_DB = 254,
    RDB_OP_END = 255,
} RdbOpcode;

/* The first byte of a length, or of a string that has none. Below RDB_LENGTH_14 it is the length.
 * Lengths are big-endian, and the integers that stand for strings little-endian. */
enum {
    RDB_LENGTH_14 = 0x40, /* plus the high 6 bits */
    RDB_LENGTH_32 = 0x80,
    RDB_LENGTH_64 = 0x81,
    RDB_STRING_INT8 = 0xc0,
    RDB_STRING_INT16 = 0xc1,
    RDB_STRING_INT32 = 0xc2,
    RDB_STRING_LZF = 0xc3,
};

/* The kinds of node in RDB_TYPE_LIST_QUICKLIST_2. */
enum { RDB_NODE_PLAIN = 1, RDB_NODE_PACKED = 2 };

/* The flags of an entry in a stream's listpack. */
enum { RDB_ENTRY_DELETED = 1, RDB_ENTRY_SAME_NAMES = 2 };

/* A DUMP payload is a type and a value, then 2 bytes of version and 8 of checksum. */
enum { RDB_CHECKSUM_LEN = 8, RDB_PAYLOAD_FOOTER_LEN = 2 + RDB_CHECKSUM_LEN };

/* Tells one dump from another. */
typedef struct {
    uint64_t size;
    uint64_t checksum; /* rdb_checksum of all but the last 8 bytes, whatever those hold */
} DumpIdentity;

/* Redis's CRC-64. Begin with 0. Safe from any thread. */
uint64_t rdb_checksum(uint64_t so_far, Str bytes);

/* Reading RDB files and DUMP payloads, of any version and either dialect. Nothing in them is
 * trusted: each value is checked and built anew. */
#pragma once

#include <sys/types.h>

#include "persist/rdb/format.h"
#include "types/custom.h"

/* ---- Files ---- */

typedef struct {
    uint64_t keys;    /* those loaded, or in a census, all */
    uint64_t timed;   /* those of them that have a deadline */
    uint64_t expired; /* those left out as past it, or in a census, those that would be */
} RdbCounts;

enum { RDB_CENSUS_DATABASES = 1024, RDB_CENSUS_CUSTOMS = 64 };

typedef struct {
    char name[CUSTOM_NAME_LEN + 1];
    uint64_t keys;
} CustomCount;

typedef struct {
    uint64_t by_type[TYPE_COUNT];
    CustomCount by_custom[RDB_CENSUS_CUSTOMS];       /* the first of modules' types that it meets */
    RdbCounts by_database[RDB_CENSUS_DATABASES + 1]; /* the last has all the higher numbers */
} RdbCensus;

typedef struct {
    /* Loads keys and fields whose deadline has passed, as the base of a log needs. */
    bool keeps_expired;
    /* The same if the file has a replication id: replicas have them too, until told otherwise. */
    bool keeps_expired_if_replicated;
    /* A key that exists gives way to the file's. Otherwise that is an error. */
    bool replaces;
    /* If set, the file is only verified, and summed up in this zeroed census. The store need not
     * have been started: hash_init and forms_register are enough. */
    RdbCensus *census;
    bool needs_no_modules; /* for a census: their data passes even if they are not loaded */
    /* Keys go to the databases of store/aside.h, and libraries are set aside too. */
    bool is_aside;
    /* Keys are not kept, but whatever would stop their load stops this, short of a module's
     * refusal. */
    bool rehearses;
    bool skips_libraries; /* which a rehearsal has loaded */
    /* Room is made for so many keys on the word of a hint, however few bytes are known to follow.
     */
    size_t believed_keys;
    /* Optional. Is called during long work that reads nothing, and returns whether to go on. */
    bool (*go_on)(void *context);
    /* Optional. Hears of every aux field. */
    void (*take_aux)(Str name, Str value, void *context);
    void *context;
} RdbReadOptions;

enum { RDB_REPL_ID_LEN = 40, RDB_ERROR_MAX = 512 };

typedef struct {
    int version;
    RdbDialect dialect;
    /* Its size is that of the RDB alone, and so the offset of whatever follows it. */
    DumpIdentity identity;
    bool has_checksum; /* if not, damage may have gone unseen */
    RdbCounts counts;
    uint64_t libraries;  /* of functions */
    uint64_t empty_keys; /* left out, as Redis does, since they had no member */

    /* The usual aux fields. Each is zero or empty if the file lacks it, but the offset is -1. */
    char writer[48]; /* "Redis 8.8.0", "Valkey 9.1.0" */
    int64_t created_s, used_memory;
    bool is_log_base;
    char repl_id[RDB_REPL_ID_LEN + 1];
    int64_t repl_offset, repl_stream_db;

    /* After a failure. `error` is one printable line with the cause, the offset and any key. */
    char error[RDB_ERROR_MAX];
    uint64_t error_offset;
    bool was_abandoned; /* at the wish of progress_advance */
} RdbReport;

/* Whether a file that begins with these bytes, RDB_HEADER_LEN if it has them, is meant as an RDB.
 */
bool rdb_has_signature(Str start);

/* Adds the keys of the RDB at the descriptor's position to the databases, through the gate. Offsets
 * count from that position. It reads ahead, so the position is undefined afterwards. A failure
 * leaves some of the keys loaded; a key that exists already is one. */
MUST_USE bool rdb_read(int fd, RdbReadOptions options, RdbReport *report);

/* The same from any source of bytes. `read` blocks, and returns as read(2) does. */
typedef struct RdbSource {
    ssize_t (*read)(struct RdbSource *source, char *to, size_t room);
    uint64_t most_bytes; /* that it can give, or UINT64_MAX if that is unknown */
} RdbSource;

MUST_USE bool rdb_read_from(RdbSource *source, RdbReadOptions options, RdbReport *report);

/* Declares the reader's settings. */
void rdb_read_register(void);

/* The RDB encoder. It appends to an output, never changes what it has written, and does no I/O.
 * Compression is a separate step, so that another thread can take it. */
#pragma once

#include "base/buf.h"
#include "persist/rdb/format.h"
#include "store/record.h"

/* ---- Outputs ---- */

typedef struct {
    Buf bytes;  /* valid RDB as they are; the caller may append its own */
    Buf places; /* where the strings worth compressing lie; empty if there are none */
    RdbDialect dialect;
    int version;     /* the oldest that holds all that has ever been written here */
    bool is_payload; /* it is made and read on the loop, where time counts for more than size */
    int db;          /* the one that was selected last */
} RdbOutput;

static inline RdbOutput rdb_output(RdbDialect dialect) {
    return (RdbOutput){.dialect = dialect, .version = RDB_OLDEST_WRITTEN};
}

/* Moves out what has been written, and leaves `out` empty, with its dialect and version. */
RdbOutput rdb_output_take(RdbOutput *out);

/* These two are safe from any thread. */
void rdb_output_free(RdbOutput *out);
/* Gives it its final bytes, which are never longer. It may trade its memory for `scratch`'s. */
void rdb_output_compress(RdbOutput *out, Buf *scratch);

/* Declares rdb-dialect and rdbcompression. */
void rdb_write_register(void);
/* What rdb-dialect says. */
RdbDialect rdb_chosen_dialect(void);
/* What rdbcompression says. */
bool rdb_compression_is_on(void);

/* How many values have ever been written without a part that their dialect cannot hold. */
uint64_t rdb_omission_count(void);

/* ---- The frame of a file ---- */

/* Both are safe from any thread. `version` is the highest of all the file's outputs. */
void rdb_format_header(char header[RDB_HEADER_LEN], RdbDialect dialect, int version);
void rdb_format_checksum(char trailer[RDB_CHECKSUM_LEN], uint64_t checksum);

/* What follows the header: who wrote the file, when, and whether it is the base of a log. */
void rdb_write_preamble(RdbOutput *out, bool is_log_base);
void rdb_write_aux(RdbOutput *out, Str name, Str value);
void rdb_write_aux_integer(RdbOutput *out, Str name, int64_t value);
/* A database may be selected any number of times. Its sizes are a hint, to be given once. */
void rdb_write_select(RdbOutput *out, int db);
void rdb_write_sizes(RdbOutput *out, size_t keys, size_t keys_with_deadlines);
/* The last byte before the checksum. */
void rdb_write_end(RdbOutput *out);

/* ---- Records ---- */

/* Whether writing it whole takes no more than some tens of microseconds. Takes constant time. One
 * that is not cheap is a string, or has a large form. */
bool rdb_record_is_cheap(const Record *record);

/* Its deadline, its idle time or frequency if eviction goes by that, and its type, key and value.
 * Any record will do, even one whose value is being written in pieces elsewhere. A module's value
 * that cannot be saved is left out. */
void rdb_write_record(RdbOutput *out, const Record *record);

/* All of a string's record but its value, which must come next (persist/snapshot/long_string.h). */
void rdb_write_string_prefix(RdbOutput *out, const Record *record);

/* Moves what `out` holds into a zeroed `payload`, with DUMP's footer. */
void rdb_write_as_payload(Buf *payload, RdbOutput *out);

/* Fills a zeroed `payload` as DUMP would. Returns false if the dialect cannot hold all of it, or if
 * it is a module's that cannot be saved. */
MUST_USE bool rdb_write_payload(Buf *payload, const Record *record, int db, RdbDialect dialect);

#define RDB_UNSAVED_ERROR "ERR This key's module has no way to save it"

/* ---- A large value, piece by piece ---- */

typedef struct RdbPieces RdbPieces;

/* Begins to write a record that has a large form, as it is at this instant. The record is not
 * needed afterwards. Until the end, the large form may change but must not be freed, and `out` must
 * stay where it is and be given nothing else. It grows in steps, and also inside any command that
 * changes the value. Between those it may be taken from. */
RdbPieces *rdb_pieces_begin(RdbOutput *out, const Record *record);
/* Takes some tens of microseconds. Returns false after the last, which frees `pieces`. */
bool rdb_pieces_step(RdbPieces *pieces);
void rdb_pieces_cancel(RdbPieces *pieces);

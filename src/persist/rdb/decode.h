/* Turning an RDB's values into Shrike's, for files and payloads alike. Private to the reader. */
#pragma once

#include "persist/rdb/blob.h"
#include "persist/rdb/custom.h"
#include "store/load.h"

typedef struct {
    RdbInput in;
    RdbDialect dialect;
    Deadline now;          /* parts of values whose deadline is before it are left out */
    LooseValue built;      /* its room serves one value after another */
    bool has_expired_part; /* the latest value had one */

    /* Values of modules' types. One that is skipped has no large form. */
    CustomUse custom_use;
    Whereabouts where;                     /* of the coming one */
    char custom_name[CUSTOM_NAME_LEN + 1]; /* the latest one's type */

    /* Metadata that modules have attached to keys. */
    char needed_metadata[5]; /* the name of a class that the coming key cannot do without, or "" */
    uint64_t dropped_metadata;
} Decoder;

/* As rdb-version-check says. */
bool decoder_accepts_version(RdbDialect dialect, int version);

/* The input is left to the caller to open, and is closed by decoder_free. */
void decoder_init(Decoder *decoder, RdbDialect dialect, Deadline now);
void decoder_free(Decoder *decoder);

/* Fills in the type and value of `loaded`. Returns false after a failure, or for a collection with
 * no members. Otherwise any large form is the caller's, and the bytes last until the next value or
 * the input's release. It releases the input itself, unless the type is RDB_TYPE_STRING. */
MUST_USE bool decode_value(Decoder *decoder, uint8_t type, Loaded *loaded);

/* Reads what follows RDB_OP_KEY_METADATA. */
void decode_metadata(Decoder *decoder);

/* ---- The decoders of collections, which build in `built` ---- */

/* Where and how a hash gives its fields' deadlines. */
typedef enum {
    UNTIMED,
    LENGTH_BEFORE, /* 0 for none */
    ITEM_AFTER,    /* 0 for none */
    WORD_AFTER,    /* -1 for none */
} Timing;

typedef struct Encoding {
    void (*decode)(Decoder *decoder, const struct Encoding *encoding);
    ValueType type;
    BlobKind blob; /* that holds the members; without one, they follow their count */
    bool has_text_scores;
    Timing timing;
    bool has_earliest; /* deadline first, from which those in lengths then count */
    int stream_version;
} Encoding;

typedef void Decode(Decoder *decoder, const Encoding *encoding);
Decode decode_list, decode_quicklist, decode_set, decode_intset, decode_zset, decode_hash;
Decode decode_stream;

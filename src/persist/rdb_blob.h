/* Reading the packed arrays that an RDB holds inside strings. Private to the reader. */
#pragma once

#include "persist/rdb_input.h"

typedef enum {
    BLOB_NONE,
    BLOB_LISTPACK,
    BLOB_ZIPLIST, /* its forerunner */
    BLOB_ZIPMAP,  /* older still; names and values count as an item each */
} BlobKind;

/* It lasts as the input's strings do, and reports its failures there. */
typedef struct {
    RdbInput *in;
    BlobKind kind;
    Cursor items;
    size_t left;          /* items */
    size_t previous_size; /* of the item before, or 0 */
} Blob;

/* Reads the input's next string as a blob. */
Blob blob_read(RdbInput *in, BlobKind kind);

/* Each takes the next item. It is a failure if there is none, or if it is not of that kind. */
Str blob_string(Blob *blob);
int64_t blob_integer(Blob *blob);
double blob_score(Blob *blob);

/* A score that is written as text. NaN is a failure. */
double input_parse_score(RdbInput *in, Str text);

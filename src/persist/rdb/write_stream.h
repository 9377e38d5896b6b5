/* Encoding a stream, for rdb/write.c alone. */
#pragma once

#include "persist/rdb/write.h"
#include "types/stream/stream.h"

bool rdb_stream_fits(const Stream *stream, RdbDialect dialect);
/* The oldest type that holds the stream, or the nearest that the dialect has, which is counted as
 * an omission. */
RdbType rdb_stream_type(const Stream *stream, RdbDialect dialect);

/* The steps write the value as it is at the beginning, whatever becomes of it afterwards. */
typedef struct StreamWriter StreamWriter;
StreamWriter *rdb_stream_begin(RdbOutput *out, const Stream *stream, RdbType type);
/* Returns false after the last. */
bool rdb_stream_step(StreamWriter *writer);
void rdb_stream_free(StreamWriter *writer);

/* The same in one go. */
void rdb_stream_write(RdbOutput *out, const Stream *stream, RdbType type);

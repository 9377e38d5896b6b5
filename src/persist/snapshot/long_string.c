/* An LZF stream has no header, and refers only backwards, so parts that are compressed on their own
 * join into one. Its length comes first in the file, and is filled in at the end. */
#include "persist/snapshot/long_string.h"

#include <lzf.h>

#include "persist/rdb/put.h"

enum {
    LITERALS_MAX = 32, /* after a byte that gives their number, less one */
    STREAM_LEN_AT = 2,
    PREFIX_LEN = 1 + 2 * RDB_LENGTH_MAX_LEN,
};

/* Returns nothing unless it gains a 16th, which is twice what a part of mere literals loses. */
static Str compress(Str part, Buf *scratch) {
    scratch->len = 0;
    scratch->len = lzf_compress(part.ptr, (unsigned)part.len, buf_reserve(scratch, part.len),
                                (unsigned)(part.len - part.len / 16));
    return buf_str(scratch);
}

static Str as_literals(Str part, Buf *scratch) {
    scratch->len = 0;
    while (part.len > 0) {
        size_t count = MIN(part.len, LITERALS_MAX);
        buf_append_char(scratch, (char)(count - 1));
        buf_append(scratch, str_head(part, count));
        part = str_skip(part, count);
    }
    return buf_str(scratch);
}

static void append_prefix(LongString *string, Staged *staged) {
    char prefix[PREFIX_LEN] = {(char)RDB_STRING_LZF, (char)RDB_LENGTH_64};
    char *at = string->compresses ? prefix + 1 + RDB_LENGTH_MAX_LEN : prefix;
    string->start = staged->size;
    staged_append(staged, (Str){prefix, (size_t)(rdb_format_length(at, string->len) - prefix)});
    string->stream_start = staged->size;
}

/* The first part decides for the whole. liblzf has lengths of 32 bits, which both the string and
 * its stream must fit if other servers are to read them. */
void long_string_append(LongString *string, Staged *staged, Str part, Buf *scratch) {
    if (string->len > UINT32_MAX - UINT32_MAX / 16) string->compresses = false;
    Str packed = string->compresses ? compress(part, scratch) : STR("");
    if (string->done == 0) {
        string->compresses = packed.len > 0;
        append_prefix(string, staged);
    }
    string->done += part.len;
    if (string->compresses) part = packed.len > 0 ? packed : as_literals(part, scratch);
    staged_append(staged, part);
    if (!string->compresses || string->done < string->len) return;
    uint64_t stream_len = __builtin_bswap64(staged->size - string->stream_start);
    staged_fill_in(staged, string->start + STREAM_LEN_AT,
                   (Str){(const char *)&stream_len, sizeof stream_len});
}

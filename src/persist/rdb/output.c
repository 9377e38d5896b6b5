/* The encoder's outputs: the strings in them, and the compression of those. */
#include <lzf.h>

#include "config/config.h"
#include "persist/rdb/put.h"

enum {
    LZF_PREFIX_MAX = 1 + 2 * RDB_LENGTH_MAX_LEN,
    LZF_LEAST_GAIN = 8, /* more than its prefix can add, so that no string grows */
    FAILURES_BEFORE_SKIPPING = 8,
    MOST_SKIPPED = 32,
    SAMPLE_BYTES = 4 * KIB,
};

static bool compresses;
static int chosen_dialect;

RdbOutput rdb_output_take(RdbOutput *out) {
    RdbOutput taken = *out;
    out->bytes = out->places = (Buf){0};
    return taken;
}

void rdb_output_free(RdbOutput *out) {
    buf_free(&out->bytes);
    buf_free(&out->places);
}

/* ---- Strings ---- */

static void put_integer(RdbOutput *out, int32_t value) {
    unsigned width = value == (int8_t)value ? 0 : value == (int16_t)value ? 1 : 2;
    char *at = rdb_room(out, 1 + sizeof value);
    *at = (char)(RDB_STRING_INT8 + width);
    memcpy(at + 1, &value, sizeof value);
    out->bytes.len += 1 + (1U << width);
}

NOINLINE void rdb_put_any_string(RdbOutput *out, Str text) {
    int64_t number;
    if (number_parse(text, &number) && number == (int32_t)number) {
        put_integer(out, (int32_t)number);
        return;
    }
    size_t start = out->bytes.len;
    rdb_put_verbatim(out, text);
    if (compresses && text.len >= RDB_COMPRESSED_MIN && text.len <= RDB_COMPRESSED_MAX) {
        RdbPlace place = {start, out->bytes.len, text.len};
        buf_append(&out->places, (Str){(const char *)&place, sizeof place});
    }
}

/* ---- Compression ---- */

/* Returns 0 unless it gains that much. */
static size_t compress(Str text, char *to, size_t least_gain) {
    return lzf_compress(text.ptr, (unsigned)text.len, to, (unsigned)(text.len - least_gain));
}

/* The start of a long string decides for the whole. Parts that are compressed on their own join. */
static size_t compress_if_promising(Str text, char *to) {
    if (text.len < (size_t)4 * SAMPLE_BYTES) return compress(text, to, LZF_LEAST_GAIN);
    size_t head = compress(str_head(text, SAMPLE_BYTES), to, SAMPLE_BYTES / 16);
    size_t rest = head ? compress(str_skip(text, SAMPLE_BYTES), to + head, 0) : 0;
    return rest ? head + rest : 0;
}

/* Appends `before` and then the compressed string, or returns false and appends nothing. */
static bool append_compressed(Buf *to, Str before, Str text) {
    char *start = buf_reserve(to, before.len + LZF_PREFIX_MAX + text.len), *at = start + before.len;
    char *body = at + LZF_PREFIX_MAX;
    size_t len = compress_if_promising(text, body);
    if (len == 0) return false;
    memcpy(start, before.ptr, before.len);
    *at++ = (char)RDB_STRING_LZF;
    at = rdb_format_length(rdb_format_length(at, len), text.len);
    memmove(at, body, len);
    to->len += (size_t)(at + len - start);
    return true;
}

/* LZF is slowest on what it cannot compress, at some 200 MB/s. So in a run of such strings, ever
 * fewer are tried, until one yields. */
void rdb_output_compress(RdbOutput *out, Buf *scratch) {
    const RdbPlace *places = (const RdbPlace *)out->places.ptr;
    size_t count = out->places.len / sizeof *places, copied = 0, failures = 0;
    Str bytes = buf_str(&out->bytes);
    scratch->len = 0;
    for (size_t i = 0; i < count; i += 1 + MIN(failures / FAILURES_BEFORE_SKIPPING, MOST_SKIPPED)) {
        RdbPlace place = places[i];
        Str before = str_skip(str_head(bytes, place.start), copied);
        if (append_compressed(scratch, before,
                              (Str){bytes.ptr + place.end - place.len, place.len})) {
            copied = place.end;
            failures = 0;
        } else {
            failures++;
        }
    }
    buf_free(&out->places);
    if (copied == 0) return;
    buf_append(scratch, str_skip(bytes, copied));
    Buf plain = out->bytes;
    out->bytes = *scratch;
    *scratch = plain;
}

/* ---- Settings ---- */

RdbDialect rdb_chosen_dialect(void) { return (RdbDialect)chosen_dialect; }

bool rdb_compression_is_on(void) { return compresses; }

void rdb_write_register(void) {
    static const char *const dialects[] = {
        [DIALECT_REDIS] = "redis", [DIALECT_VALKEY] = "valkey", NULL};
    static const Setting settings[] = {
        {"rdb-dialect", .type = SETTING_ENUM, .value = &chosen_dialect, .initial = "redis",
         .choices = dialects,
         .summary = "Whose format the dump and DUMP use for data on which the two disagree."},
        {"rdbcompression", .type = SETTING_BOOL, .value = &compresses, .initial = "yes",
         .summary = "Compresses long strings with LZF, in snapshots and in DUMP's payloads."},
    };
    config_register(settings, COUNT_OF(settings));
}

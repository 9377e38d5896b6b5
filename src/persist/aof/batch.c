/* The numbers are in hexadecimal. CHECK is the CRC of the line before it, so a length is never
 * believed wrongly. A line is known for ours by either of its ends, so no one damaged byte can turn
 * it into a comment. */
#include "persist/aof/batch.h"

#include <isa-l/crc.h>

#include "resp/encode.h"

enum { CRC_DIGITS = 8, MAX_DIGITS = 16, ENDING_LEN = 1 + CRC_DIGITS + 2 };

static const char digits[] = "0123456789abcdef";

uint32_t aof_batch_crc(uint32_t so_far, Str bytes) {
    uint32_t crc = ~so_far;
    while (bytes.len > 0) {
        Str piece = str_head(bytes, GIB); /* ISA-L takes an int */
        crc = crc32_iscsi((unsigned char *)piece.ptr, (int)piece.len, crc);
        bytes = str_skip(bytes, piece.len);
    }
    return ~crc;
}

uint64_t aof_batch_count_zeros(Str bytes) {
    enum { BLOCK = 128 }; /* a fixed count and a narrow sum let the compiler use vectors */
    const char *at = bytes.len ? memchr(bytes.ptr, 0, bytes.len) : NULL;
    if (!at) return 0;
    const char *end = bytes.ptr + bytes.len;
    uint64_t zeros = 0;
    for (; end - at >= BLOCK; at += BLOCK) {
        uint8_t in_block = 0;
        for (int i = 0; i < BLOCK; i++) in_block += at[i] == 0;
        zeros += in_block;
    }
    for (; at < end; at++) zeros += *at == 0;
    return zeros;
}

static char *write_hex(char *at, uint64_t number, int width) {
    while (width < MAX_DIGITS && number >> 4 * width) width++;
    while (width-- > 0) *at++ = digits[number >> 4 * width & 0xf];
    return at;
}

static char *write_field(char *at, uint64_t number, int width) {
    at = write_hex(at, number, width);
    *at = ':';
    return at + 1;
}

static size_t write_line(char *line, AofBatch batch) {
    Str prefix = STR(AOF_BATCH_PREFIX);
    str_copy(line, prefix);
    char *at = write_field(line + prefix.len, batch.length, 1);
    at = write_field(at, batch.crc, CRC_DIGITS);
    at = write_field(at, batch.zeros, 1);
    at = write_field(at, batch.unsynced, 1);
    at = write_hex(at, aof_batch_crc(0, (Str){line, (size_t)(at - line)}), CRC_DIGITS);
    return (size_t)(encode_line_end(at) - line);
}

size_t aof_batch_annotate(char line[AOF_BATCH_LINE_MAX], Str commands, uint64_t unsynced) {
    return write_line(line, (AofBatch){commands.len, aof_batch_crc(0, commands),
                                       aof_batch_count_zeros(commands), unsynced});
}

static bool is_digit(char byte) {
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
}

/* Takes some digits, and the byte after them. */
static uint64_t take_field(Str *text) {
    uint64_t number = 0;
    for (; text->len > 0 && is_digit(*text->ptr); *text = str_skip(*text, 1))
        number = number << 4 | (uint64_t)(*text->ptr - (*text->ptr <= '9' ? '0' : 'a' - 10));
    *text = str_skip(*text, MIN(text->len, 1));
    return number;
}

/* Redis's "#TS:" has ten digits, and so does not. */
static bool ends_like_ours(Str line) {
    if (line.len < ENDING_LEN) return false;
    Str ending = str_skip(line, line.len - ENDING_LEN);
    for (size_t i = 1; i <= CRC_DIGITS; i++)
        if (!is_digit(ending.ptr[i])) return false;
    return ending.ptr[0] == ':' && ending.ptr[1 + CRC_DIGITS] == '\r';
}

AofLineKind aof_batch_parse(Str line, AofBatch *batch) {
    Str prefix = STR(AOF_BATCH_PREFIX);
    if (!str_equal(str_head(line, prefix.len), prefix))
        return ends_like_ours(line) || memchr(line.ptr, 0, line.len) ? LINE_DAMAGED : LINE_COMMENT;

    Str fields = str_skip(line, prefix.len);
    batch->length = take_field(&fields);
    batch->crc = (uint32_t)take_field(&fields);
    batch->zeros = take_field(&fields);
    batch->unsynced = take_field(&fields);
    /* Writing it anew checks the punctuation and CHECK at once. */
    char proper[AOF_BATCH_LINE_MAX];
    return str_equal(line, (Str){proper, write_line(proper, *batch)}) ? LINE_BATCH : LINE_DAMAGED;
}

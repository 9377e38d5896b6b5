/* The grammar of the log's files. */
#include "persist/aof/entry.h"

enum { MAX_LINE = KIB /* as in Redis */, MAX_DIGITS = 18 };

#define MAX_BATCH_BYTES (UINT64_C(1) << 62) /* so that offsets cannot overflow */

#define THEIR_SELECT STR("*2\r\n$6\r\nSELECT\r\n")

/* Each step below returns whether it has passed over what it expects. If not, `state` says why. */
typedef struct {
    Str bytes;
    uint64_t at;
    AofEntryState state;
    const char *fault;
} Cursor;

static bool reject(Cursor *cursor, const char *fault) {
    cursor->state = ENTRY_FAULTY;
    cursor->fault = fault;
    return false;
}

ALWAYS_INLINE bool has_byte(Cursor *cursor) {
    if (LIKELY(cursor->at < cursor->bytes.len)) return true;
    cursor->state = ENTRY_UNFINISHED;
    cursor->at++;
    return false;
}

ALWAYS_INLINE char next_byte(const Cursor *cursor) { return cursor->bytes.ptr[cursor->at]; }

ALWAYS_INLINE bool pass_byte(Cursor *cursor, char byte) {
    if (!has_byte(cursor)) return false;
    if (UNLIKELY(next_byte(cursor) != byte)) return reject(cursor, "a command is malformed");
    cursor->at++;
    return true;
}

ALWAYS_INLINE bool pass_line_end(Cursor *cursor) {
    return pass_byte(cursor, '\r') && pass_byte(cursor, '\n');
}

/* A line such as "$13\r\n". */
ALWAYS_INLINE bool pass_header(Cursor *cursor, char type, uint64_t *number) {
    if (!pass_byte(cursor, type)) return false;
    *number = 0;
    for (int digits = 0; digits < MAX_DIGITS && (*number > 0 || digits == 0); digits++) {
        if (!has_byte(cursor)) return false;
        unsigned digit = (uint8_t)next_byte(cursor) - (unsigned)'0';
        if (digit > 9 && digits > 0) break;
        if (digit > 9) return reject(cursor, "a command is malformed");
        *number = *number * 10 + digit;
        cursor->at++;
    }
    return pass_line_end(cursor);
}

/* Sets `lone_word` if the command has no argument. */
static bool pass_command(Cursor *cursor, Str *lone_word) {
    uint64_t start = cursor->at, count, len;
    if (!pass_header(cursor, '*', &count)) return false;
    if (count == 0 || count > INT32_MAX) {
        cursor->at = start;
        return reject(cursor, "a command has an impossible number of arguments");
    }
    for (uint64_t i = 0; i < count; i++) {
        if (!pass_header(cursor, '$', &len)) return false;
        start = cursor->at;
        cursor->at += len;
        if (!pass_line_end(cursor)) return false;
    }
    *lone_word = count == 1 ? (Str){cursor->bytes.ptr + start, len} : STR("");
    return true;
}

/* A line that begins with '#'. */
static bool pass_line(Cursor *cursor, AofLineKind *kind, AofBatch *batch) {
    uint64_t start = cursor->at;
    for (;; cursor->at++) {
        if (!has_byte(cursor)) return false;
        char byte = next_byte(cursor);
        if (byte == '\n') break;
        if (!byte || cursor->at - start >= MAX_LINE ||
            (cursor->at > start && cursor->bytes.ptr[cursor->at - 1] == '\r'))
            return reject(cursor, "an annotation is damaged");
    }
    cursor->at++;
    *kind = aof_batch_parse((Str){cursor->bytes.ptr + start, cursor->at - start}, batch);
    if (*kind == LINE_COMMENT || (*kind == LINE_BATCH && batch->length < MAX_BATCH_BYTES))
        return true;
    cursor->at = start;
    return reject(cursor, "an annotation is damaged");
}

/* Anything but a batch, a MULTI or the end of the file may come before EXEC. */
static bool pass_rest_of_transaction(Cursor *cursor) {
    cursor->fault = "the file ends inside a transaction";
    for (Str word = STR(""); !str_is(word, "exec");) {
        uint64_t start = cursor->at;
        AofLineKind kind = LINE_COMMENT;
        if (!has_byte(cursor)) return false;
        if (next_byte(cursor) == '#' ? !pass_line(cursor, &kind, &(AofBatch){0})
                                     : !pass_command(cursor, &word))
            return false;
        if (kind == LINE_BATCH || str_is(word, "multi")) {
            cursor->at = start;
            return reject(cursor, "a transaction has no EXEC");
        }
    }
    return true;
}

static void pass_plain(Cursor *cursor) {
    Str word;
    cursor->fault = "the file ends inside a command";
    if (pass_command(cursor, &word) && str_is(word, "multi")) pass_rest_of_transaction(cursor);
}

static void pass_batch(Cursor *cursor, AofBatch batch) {
    Str commands = str_head(str_skip(cursor->bytes, cursor->at), batch.length);
    cursor->at += batch.length;
    cursor->fault = "the file ends inside a batch";
    if (commands.len < batch.length) cursor->state = ENTRY_UNFINISHED;
    else if (aof_batch_crc(0, commands) != batch.crc)
        reject(cursor, "a batch does not match its checksum");
}

AofEntryState aof_entry_verify(Str bytes, AofEntry *entry) {
    Cursor cursor = {bytes, .fault = "the file ends inside an annotation"};
    AofLineKind line;
    if (bytes.len == 0 || bytes.ptr[0] != '#') {
        entry->kind = ENTRY_PLAIN;
        pass_plain(&cursor);
    } else if (pass_line(&cursor, &line, &entry->batch) && line == LINE_BATCH) {
        entry->kind = ENTRY_BATCH;
        pass_batch(&cursor, entry->batch);
    } else {
        entry->kind = ENTRY_COMMENT;
    }
    entry->end = cursor.at;
    entry->fault = cursor.fault;
    return cursor.state;
}

bool aof_entry_is_annotation(Str bytes, AofEntry *entry) {
    Cursor cursor = {.bytes = str_head(bytes, AOF_BATCH_LINE_MAX)};
    AofLineKind line;
    if (!pass_line(&cursor, &line, &entry->batch) || line != LINE_BATCH) return false;
    entry->kind = ENTRY_BATCH;
    entry->end = cursor.at + entry->batch.length;
    return true;
}

uint64_t aof_entry_find_seam(Str commands, uint64_t length) {
    Cursor cursor = {.bytes = commands};
    uint64_t seam = 0;
    while (seam < length && has_byte(&cursor)) {
        Str word = STR("");
        if (str_equal(str_head(str_skip(commands, cursor.at), THEIR_SELECT.len), THEIR_SELECT))
            return seam;
        bool is_line = next_byte(&cursor) == '#';
        AofLineKind kind;
        if (is_line ? !pass_line(&cursor, &kind, &(AofBatch){0}) || kind == LINE_BATCH
                    : !pass_command(&cursor, &word))
            break;
        if (!is_line && !str_is(word, "multi")) seam = cursor.at;
    }
    return AOF_NO_SEAM;
}

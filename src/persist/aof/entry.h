/* The entries that a file of the log is a series of, each to be applied whole or not at all. */
#pragma once

#include "persist/aof/batch.h"
#include "resp/request.h"

typedef enum {
    ENTRY_BATCH,   /* an annotation and its commands */
    ENTRY_COMMENT, /* any other line that begins with '#' */
    ENTRY_PLAIN,   /* a command with no annotation, or all from such a MULTI to its EXEC */
} AofEntryKind;

typedef struct {
    AofEntryKind kind;
    /* For a sound entry, its length. For an unfinished one, a length that it has at least. For a
     * faulty one, where the first wrong byte lies, or if it is a batch, its length. */
    uint64_t end;
    const char *fault; /* what is wrong, or would be if no more bytes came */
    AofBatch batch;
} AofEntry;

typedef enum { ENTRY_SOUND, ENTRY_UNFINISHED, ENTRY_FAULTY } AofEntryState;

/* Verifies the entry that `bytes` begin with. It is a batch only once its annotation has proved
 * sound. Unlike the parser of requests, this takes no byte on trust. */
AofEntryState aof_entry_verify(Str bytes, AofEntry *entry);

/* Whether `bytes` begin with a sound annotation. If so, `entry` describes that batch, unverified.
 */
bool aof_entry_is_annotation(Str bytes, AofEntry *entry);

#define AOF_NO_SEAM UINT64_MAX

/* `commands` follow the annotation of a batch of this length. Returns where in it the writes of
 * Redis or Valkey begin. Those begin with a SELECT in capitals, which no batch has, after at most a
 * timestamp and a MULTI. */
uint64_t aof_entry_find_seam(Str commands, uint64_t length);

/* Takes the comments and annotations off the front of sound entries. */
static inline Str aof_entry_skip_lines(Str entries) {
    while (entries.len > 0 && UNLIKELY(entries.ptr[0] == '#')) {
        const char *end = memchr(entries.ptr, '\n', entries.len);
        entries = str_skip(entries, end ? (size_t)(end + 1 - entries.ptr) : entries.len);
    }
    return entries;
}

/* Takes the next command off them, and appends its arguments. Returns false if there is none, or if
 * a batch with a true checksum holds something else. */
static inline bool aof_entry_take_command(Str *entries, Arguments *arguments) {
    Str rest = *entries = aof_entry_skip_lines(*entries);
    size_t first = arguments->count;
    RequestLimits none = {.max_bulk_len = rest.len, .trusted = true};
    if (rest.len == 0 || rest.ptr[0] != '*' ||
        request_parse(&(RequestParser){0}, &rest, none, arguments) != REQUEST_READY ||
        arguments->count == first)
        return false;
    *entries = rest;
    return true;
}

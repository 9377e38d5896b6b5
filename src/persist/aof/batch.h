/* The line before each batch of commands in the log. Redis skips it as a comment.
 *
 *     #B:LENGTH:CRC:ZEROS:UNSYNCED:CHECK\r\n
 *
 * A batch is whole units of effects, and holds no comment: "#TS:" lines go between batches. */
#pragma once

#include "base/str.h"

enum { AOF_BATCH_LINE_MAX = 80 };

typedef struct {
    uint64_t length;
    uint32_t crc;
    uint64_t zeros; /* how many of its bytes are 0, which tells a hole from a value of zeros */
    uint64_t unsynced;
} AofBatch;

/* Writes the line that goes before `commands`, and returns its length. Safe from any thread.
 *
 * `unsynced` is how many bytes just before the line are not yet known to be on the disk. The reader
 * takes a hole for the work of a power failure only if no later line says that the place had been
 * synced. So too high a number is harmless, and too low a one may stop a start. An empty batch is
 * valid, and can record the last sync before a file is closed. */
size_t aof_batch_annotate(char line[AOF_BATCH_LINE_MAX], Str commands, uint64_t unsynced);

/* ---- Reading ---- */

#define AOF_BATCH_PREFIX "#B:"

typedef enum { LINE_BATCH, LINE_COMMENT, LINE_DAMAGED } AofLineKind;

/* `line` begins with '#' and ends with its first '\n'. Sets `batch` for LINE_BATCH. */
AofLineKind aof_batch_parse(Str line, AofBatch *batch);

/* CRC32C. Begin with 0. */
uint32_t aof_batch_crc(uint32_t so_far, Str bytes);
uint64_t aof_batch_count_zeros(Str bytes);

/* A process that dies can leave the last entry unfinished. A power failure can do more, since a
 * file's size and its blocks reach the disk in any order: any sector written since the last sync
 * may read as zeros, from its start or from where the file ended before. So zeros at the end are a
 * tear. Zeros with data after them are one only in the stretch that was never synced, and each
 * annotation says where that stretch began when it was written. Whatever else is wrong is damage,
 * and to cut it off would throw away writes that were safe. */
#include "persist/aof/tear.h"

enum { SECTOR_BYTES = 512 };

/* With nothing to show that Shrike wrote a file, only this much is taken for its first write. */
enum { FIRST_WRITE_MAX_BYTES = MIB };

static uint64_t end_of_zeros(AofWindow *file, uint64_t offset) {
    for (Str bytes; (bytes = aof_window_view(file, offset, 1)).len > 0; offset += bytes.len)
        for (size_t i = 0; i < bytes.len; i++)
            if (bytes.ptr[i]) return offset + i;
    return offset;
}

/* Whether zeros that begin in the first `len` bytes of an entry are of a lost sector's shape. */
static bool has_hole(AofWindow *file, uint64_t offset, uint64_t len) {
    Str bytes = aof_window_view(file, offset, len + SECTOR_BYTES);
    size_t run = 0;
    for (size_t i = 0; i < bytes.len && (i < len || run > 0); i++) {
        run = bytes.ptr[i] ? 0 : run + 1;
        if (run == SECTOR_BYTES || (run == i + 1 && (offset + run) % SECTOR_BYTES == 0))
            return true;
    }
    return false;
}

/* One flipped byte adds one zero at most, however many the values hold. */
static bool has_gained_zeros(AofWindow *file, uint64_t offset, const AofEntry *entry) {
    Str bytes = str_head(aof_window_view(file, offset, entry->end), entry->end);
    return entry->kind == ENTRY_BATCH && aof_batch_count_zeros(bytes) > entry->batch.zeros + 1;
}

/* What the rest of a file has to say of a place in the log. */
typedef enum { WITNESS_SILENT, WITNESS_UNSYNCED, WITNESS_SYNCED } Witness;

/* Moves `offset` to the next sound annotation, if there is one. */
static bool find_annotation(AofWindow *file, uint64_t *offset, AofEntry *entry) {
    Str prefix = STR(AOF_BATCH_PREFIX), bytes;
    while ((bytes = aof_window_view(file, *offset, AOF_BATCH_LINE_MAX)).len >= prefix.len) {
        const char *found = memmem(bytes.ptr, bytes.len, prefix.ptr, prefix.len);
        if (found == bytes.ptr && aof_entry_is_annotation(bytes, entry)) return true;
        *offset += found ? MAX((size_t)(found - bytes.ptr), 1) : bytes.len - (prefix.len - 1);
    }
    return false;
}

/* Only Redis writes those, and it would not have got past a hole to do so. */
static bool is_plain_command_at(AofWindow *file, uint64_t offset) {
    Str bytes = str_head(aof_window_view(file, offset, KIB), KIB);
    AofEntry entry;
    while (aof_entry_verify(bytes, &entry) == ENTRY_SOUND && entry.kind == ENTRY_COMMENT)
        bytes = str_skip(bytes, entry.end);
    return bytes.len > 0 && bytes.ptr[0] == '*';
}

/* Asks the batches from `place` on whether it had been synced when they were written. */
static Witness ask_batches(AofWindow *file, uint64_t place) {
    Witness witness = WITNESS_SILENT;
    uint64_t offset = place;
    for (AofEntry entry; find_annotation(file, &offset, &entry); witness = WITNESS_UNSYNCED) {
        if (offset - place > entry.batch.unsynced) return WITNESS_SYNCED;
        offset += entry.end;
        if (is_plain_command_at(file, offset)) return WITNESS_SYNCED;
    }
    return witness;
}

AofTear aof_tear_diagnose(AofWindow *file, uint64_t offset, const AofEntry *entry,
                          bool follows_batch) {
    bool is_batch = entry->kind == ENTRY_BATCH;
    /* A byte that is known not to be zero in a sound entry. */
    uint64_t telltale = offset + entry->end - is_batch;
    if (offset + entry->end > file->size) {
        /* Nothing vouches for the lengths in a plain command. */
        bool hides_batches = !is_batch && find_annotation(file, &offset, &(AofEntry){0});
        return hides_batches ? TEAR_NONE : TEAR_CUT_SHORT;
    }
    uint64_t zeros_end = end_of_zeros(file, telltale);
    if (zeros_end == file->size) return TEAR_ZEROS;

    if (zeros_end == telltale && !has_gained_zeros(file, offset, entry)) return TEAR_NONE;
    if (!has_hole(file, offset, telltale + 1 - offset)) return TEAR_NONE;
    Witness witness = ask_batches(file, offset);
    bool is_ours = follows_batch || (offset == 0 && file->size <= FIRST_WRITE_MAX_BYTES);
    return witness == WITNESS_UNSYNCED || (witness == WITNESS_SILENT && is_ours) ? TEAR_ZEROS
                                                                                 : TEAR_NONE;
}

static bool has_sound_command(AofWindow *file, uint64_t offset) {
    for (uint64_t wanted = 1;;) {
        Str bytes = aof_window_view(file, offset, wanted);
        AofEntry entry;
        AofEntryState state = aof_entry_verify(bytes, &entry);
        if (state == ENTRY_FAULTY || offset + entry.end > file->size) return false;
        if (state == ENTRY_UNFINISHED) wanted = MAX(entry.end, 2 * bytes.len);
        else if (entry.kind == ENTRY_COMMENT) offset += entry.end;
        else return true;
    }
}

bool aof_tear_find_seam(AofWindow *file, uint64_t offset, AofSeam *seam) {
    AofEntry entry;
    if (!aof_entry_is_annotation(aof_window_view(file, offset, AOF_BATCH_LINE_MAX), &entry))
        return false;
    seam->remains = offset + entry.end - entry.batch.length;
    Str commands = aof_window_view(file, seam->remains, entry.batch.length + SECTOR_BYTES);
    uint64_t len = aof_entry_find_seam(commands, entry.batch.length);
    seam->sequel = seam->remains + len;
    /* A cut must never fall on the seam, which would leave nothing to show that it was one. */
    return len != AOF_NO_SEAM && has_sound_command(file, seam->sequel);
}

bool aof_tear_is_blank(AofWindow *file) { return end_of_zeros(file, 0) == file->size; }

/* Going through the files of a log. Entries are verified for as far as the window reaches, and then
 * played together, so that prefetching works however small the batches are. */
#include "persist/aof/parts.h"

#include <errno.h>
#include <inttypes.h>

#include "base/mem.h"
#include "persist/progress.h"

void aof_parts_add(AofParts *parts, const char *path, bool is_base) {
    parts->items = mem_resize_array(parts->items, parts->count + 1, sizeof(AofPart));
    parts->items[parts->count++] = (AofPart){mem_strdup(str_from(path)), is_base};
}

void aof_parts_add_listed(AofParts *parts, const Manifest *manifest, const char *folder) {
    Buf path = {0};
    for (size_t i = 0; i < manifest_part_count(manifest); i++) {
        const ManifestFile *file = manifest_part(manifest, i);
        path.len = 0;
        buf_printf(&path, "%s/%s", folder, file->name);
        aof_parts_add(parts, buf_cstr(&path), file == &manifest->base);
    }
    buf_free(&path);
}

void aof_parts_free(AofParts *parts) {
    for (size_t i = 0; i < parts->count; i++) mem_free(parts->items[i].path);
    mem_free(parts->items);
    *parts = (AofParts){0};
}

/* ---- One file. Each function that returns false has noted the flaw. ---- */

typedef struct {
    AofWindow file;
    AofPlayer *player;
    AofFinding *finding; /* whose offset is how far the file has been played */
    bool follows_batch;
} Reading;

static bool note(AofFinding *finding, AofFlaw flaw, const char *cause) {
    finding->flaw = flaw;
    finding->cause.len = 0;
    buf_append(&finding->cause, str_from(cause));
    return false;
}

static bool is_named_rdb(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".rdb") == 0;
}

static bool begin_file(Reading *reading, const AofPart *part) {
    AofPlayer *player = reading->player;
    AofFinding *finding = reading->finding;
    Str start = str_head(aof_window_view(&reading->file, 0, RDB_HEADER_LEN), RDB_HEADER_LEN);
    if (!rdb_has_signature(start)) {
        if (part->is_base && is_named_rdb(part->path))
            return note(finding, FLAW_BAD_BASE, "it does not begin as an RDB does");
        player->begin_file(player, part->path, NULL);
        return true;
    }
    RdbReport report;
    if (!rdb_read(reading->file.fd, player->rdb_options, &report)) {
        finding->offset = report.error_offset;
        return note(finding, report.was_abandoned ? FLAW_ABANDONED : FLAW_BAD_BASE, report.error);
    }
    finding->offset = report.identity.size;
    player->begin_file(player, part->path, &report);
    return true;
}

/* Returns the sound entries that `bytes` begin with, and describes the one after them. */
static Str verify(Reading *reading, Str bytes, AofEntry *next, AofEntryState *state) {
    Str rest = bytes;
    while ((*state = aof_entry_verify(rest, next)) == ENTRY_SOUND) {
        rest = str_skip(rest, next->end);
        if (next->kind != ENTRY_COMMENT) reading->follows_batch = next->kind == ENTRY_BATCH;
        reading->finding->batches += next->kind == ENTRY_BATCH;
    }
    return str_head(bytes, bytes.len - rest.len);
}

static bool play(Reading *reading, Str entries) {
    AofFinding *finding = reading->finding;
    Str rest = entries;
    bool played = reading->player->play(reading->player, &rest, &finding->cause);
    finding->offset += entries.len - rest.len;
    if (!played) finding->flaw = FLAW_COMMAND;
    return played &&
           (progress_advance(entries.len) || note(finding, FLAW_ABANDONED, "it was abandoned"));
}

static bool diagnose(Reading *reading, const AofEntry *entry) {
    AofFinding *finding = reading->finding;
    finding->tear =
        aof_tear_diagnose(&reading->file, finding->offset, entry, reading->follows_batch);
    if (finding->tear == TEAR_ZEROS)
        return note(finding, FLAW_TORN, "the last writes have been replaced by zeros");
    return note(finding, finding->tear ? FLAW_TORN : FLAW_DAMAGE, entry->fault);
}

/* Redis has run the remains, short of an unfinished transaction, and its writes build on them. */
static bool cross_seam(Reading *reading, AofSeam seam) {
    uint64_t len = seam.sequel - seam.remains;
    Str remains = str_head(aof_window_view(&reading->file, seam.remains, len), len);
    reading->finding->offset = seam.remains;
    if (!play(reading, verify(reading, remains, &(AofEntry){0}, &(AofEntryState){0}))) return false;
    reading->finding->offset = seam.sequel;
    return true;
}

static bool play_entries(Reading *reading) {
    AofWindow *file = &reading->file;
    const uint64_t *offset = &reading->finding->offset;
    for (uint64_t wanted = 1; *offset < file->size;) {
        Str bytes = aof_window_view(file, *offset, wanted);
        AofEntry next;
        AofEntryState state;
        Str entries = verify(reading, bytes, &next, &state);
        if (entries.len > 0 && !play(reading, entries)) return false;
        if (*offset == file->size) break;
        if (state == ENTRY_FAULTY || next.end > file->size - *offset) {
            AofSeam seam;
            if (!aof_tear_find_seam(file, *offset, &seam)) return diagnose(reading, &next);
            if (!cross_seam(reading, seam)) return false;
            wanted = 1;
            continue;
        }
        /* A plain entry is verified from its start each time, so the steps must grow. */
        wanted = next.kind == ENTRY_BATCH ? next.end : MAX(next.end, 2 * (bytes.len - entries.len));
    }
    return true;
}

static bool play_part(const AofPart *part, AofPlayer *player, AofFinding *finding) {
    Reading reading = {.player = player, .finding = finding};
    finding->offset = 0;
    if (!aof_window_open(&reading.file, part->path))
        return note(finding, FLAW_UNREADABLE, strerror(errno));
    bool is_sound = begin_file(&reading, part) && play_entries(&reading);
    if (reading.file.error) is_sound = note(finding, FLAW_UNREADABLE, strerror(reading.file.error));
    finding->tail_bytes = reading.file.size - MIN(finding->offset, reading.file.size);
    aof_window_close(&reading.file);
    return is_sound;
}

/* ---- The whole log ---- */

/* Redis's rewrite lists a new increment before the old one is synced, so the last increment that
 * holds anything may be torn. A base is synced before it is listed. */
static void weigh_later_parts(const AofParts *parts, AofFinding *finding) {
    for (size_t i = finding->part + 1; i < parts->count; i++) {
        AofWindow file;
        bool is_open = aof_window_open(&file, parts->items[i].path);
        if (finding->flaw == FLAW_TORN && (!is_open || parts->items[finding->part].is_base ||
                                           !aof_tear_is_blank(&file) || file.error)) {
            finding->flaw = FLAW_DAMAGE;
            finding->tear = TEAR_NONE;
        }
        if (!is_open) continue;
        finding->tail_bytes += file.size;
        aof_window_close(&file);
    }
}

AofFinding aof_parts_play(const AofParts *parts, AofPlayer *player) {
    AofFinding finding = {0};
    while (finding.part < parts->count && play_part(&parts->items[finding.part], player, &finding))
        finding.part++;
    weigh_later_parts(parts, &finding);
    return finding;
}

void aof_parts_describe(const AofParts *parts, const AofFinding *finding, Buf *out) {
    static const char *const states[] = {
        [FLAW_TORN] = "is torn",
        [FLAW_DAMAGE] = "is damaged",
        [FLAW_COMMAND] = "cannot be replayed",
    };
    buf_printf(out, "%s ", parts->items[finding->part].path);
    if (finding->flaw < COUNT_OF(states) && states[finding->flaw])
        buf_printf(out, "%s at offset %" PRIu64, states[finding->flaw], finding->offset);
    else buf_append(out, STR("cannot be read"));
    buf_printf(out, ": %.*s", STR_ARG(buf_str(&finding->cause)));
}

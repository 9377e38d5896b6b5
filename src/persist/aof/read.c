/* Finding a log, deciding what to do about a flaw in it, and taking over Redis 6's single file. */
#include "persist/aof/read.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "config/config.h"

static bool cuts_torn_tail;
static int64_t corrupt_tail_limit;

/* ---- Finding ---- */

typedef struct {
    const char *folder, *stem;
    AofLayout layout;
    Buf manifest_path;
    AofParts parts; /* none if the manifest is unreadable, */
    Buf error;      /* and then this says why */
} Log;

/* What cannot be looked at counts as being there, so that nobody begins a log in its place. */
static bool may_exist(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

/* Redis too writes the manifest before it moves the file, so either server can finish the move. */
static bool is_half_moved(const Log *log, const Manifest *manifest) {
    return log->parts.count == 1 && manifest->base.name &&
           strcmp(manifest->base.name, log->stem) == 0 && !may_exist(log->parts.items[0].path);
}

static bool has_single_file(const Log *log) {
    return may_exist(log->stem) && !file_is_special(log->stem);
}

static Log find(const char *folder, const char *stem) {
    Log log = {folder, stem, .layout = AOF_ABSENT};
    Manifest manifest = {0};
    buf_printf(&log.manifest_path, "%s/%s" MANIFEST_SUFFIX, folder, stem);
    if (may_exist(buf_cstr(&log.manifest_path))) {
        log.layout = AOF_MULTI_PART;
        if (manifest_read(&manifest, buf_cstr(&log.manifest_path), &log.error))
            aof_parts_add_listed(&log.parts, &manifest, folder);
    }
    if ((log.layout == AOF_ABSENT || is_half_moved(&log, &manifest)) && has_single_file(&log)) {
        log.layout = AOF_SINGLE_FILE;
        aof_parts_free(&log.parts);
        aof_parts_add(&log.parts, stem, true);
    }
    manifest_free(&manifest);
    return log;
}

static void forget(Log *log) {
    buf_free(&log->manifest_path);
    aof_parts_free(&log->parts);
    buf_free(&log->error);
}

AofLayout aof_find_parts(const char *folder, const char *stem, AofParts *parts) {
    Log log = find(folder, stem);
    *parts = log.parts;
    log.parts = (AofParts){0};
    forget(&log);
    return log.layout;
}

AofSurvey aof_survey(const char *folder, const char *stem) {
    Log log = find(folder, stem);
    AofSurvey survey = {.layout = log.layout};
    for (size_t i = 0; i < log.parts.count; i++) {
        struct stat status;
        if (stat(log.parts.items[i].path, &status) != 0 || status.st_size == 0) continue;
        survey.bytes += (uint64_t)status.st_size;
        survey.modified_us = MAX(survey.modified_us, aof_modified_us(&status));
    }
    forget(&log);
    return survey;
}

/* ---- Flaws ---- */

/* As in Redis, the limit is for what is malformed, and says nothing of a file that is cut short. */
static bool may_cut(const Log *log, const AofFinding *finding) {
    if (finding->flaw == FLAW_TORN && cuts_torn_tail) return true;
    bool is_corrupt = finding->flaw == FLAW_DAMAGE || finding->tear == TEAR_ZEROS;
    return is_corrupt && finding->part == log->parts.count - 1 &&
           finding->tail_bytes < (uint64_t)corrupt_tail_limit;
}

static void advise(Log *log, const AofFinding *finding, Buf *out) {
    const char *path = log->layout == AOF_SINGLE_FILE ? log->stem : buf_cstr(&log->manifest_path);
    switch (finding->flaw) {
    case FLAW_TORN:
    case FLAW_DAMAGE:
        buf_printf(out,
                   ". %s, or run 'shrike check %s --fix', which keeps a copy and gives up the "
                   "%" PRIu64 " bytes from there on",
                   finding->flaw == FLAW_TORN ? "Set aof-load-truncated to yes"
                                              : "Restore a backup",
                   path, finding->tail_bytes);
        break;
    case FLAW_COMMAND:
        buf_append(out, STR(". Start with the settings that the log was written under, or have "
                            "the server that wrote it rewrite it with BGREWRITEAOF"));
        break;
    default:
        buf_printf(out, ". Mend that or restore a backup; to start without the log, move %s away",
                   log->layout == AOF_SINGLE_FILE ? log->stem : log->folder);
    }
}

/* Returns whether the start may go on. */
static bool deal_with(Log *log, const AofFinding *finding, Buf *error) {
    Buf flaw = {0}, report = {0};
    aof_parts_describe(&log->parts, finding, &flaw);
    bool is_cut = false;
    if (!may_cut(log, finding)) {
        buf_append(error, buf_str(&flaw));
        advise(log, finding, error);
    } else if (aof_parts_cut(&log->parts, finding, KEEP_TAIL, &report)) {
        is_cut = true;
        log_warning("%s; %s", buf_cstr(&flaw), buf_cstr(&report));
    } else {
        buf_printf(error, "%s; %s. Make room there, or allow writing, and start again",
                   buf_cstr(&flaw), buf_cstr(&report));
    }
    buf_free(&flaw);
    buf_free(&report);
    return is_cut;
}

/* ---- Loading ---- */

static bool move_into_folder(Log *log, Buf *error) {
    Manifest manifest = {
        .base = {mem_strdup(str_from(log->stem)), 1, MANIFEST_NO_OFFSET, MANIFEST_NO_OFFSET}};
    Buf target = {0};
    buf_printf(&target, "%s/%s", log->folder, log->stem);
    bool is_free = !may_exist(buf_cstr(&target));
    bool is_moved = is_free && (mkdir(log->folder, S_IRWXU) == 0 || errno == EEXIST) &&
                    file_sync_folder_of(log->folder) &&
                    manifest_write(&manifest, buf_cstr(&log->manifest_path)) &&
                    rename(log->stem, buf_cstr(&target)) == 0 &&
                    file_sync_folder_of(buf_cstr(&target)) && file_sync_folder_of(log->stem);
    if (is_moved) log_notice("Moved %s to %s, as the base of the log", log->stem, target.ptr);
    else
        buf_printf(error, "%s cannot be moved to %s: %s. Mend that, and start again", log->stem,
                   target.ptr, strerror(is_free ? errno : EEXIST));
    buf_free(&target);
    manifest_free(&manifest);
    return is_moved;
}

static AofOutcome load(Log *log, AofPlayer *player, Buf *error) {
    if (log->parts.count == 0) {
        buf_printf(error, "%s cannot be used: %s. Correct it, or restore a backup",
                   buf_cstr(&log->manifest_path),
                   log->layout == AOF_ABSENT ? strerror(ENOENT) : buf_cstr(&log->error));
        return AOF_FAILED;
    }
    if (log->layout == AOF_MULTI_PART && has_single_file(log) && strcmp(log->folder, ".") != 0)
        log_warning("%s is not loaded, since %s has a log of its own", log->stem, log->folder);

    AofFinding finding = aof_parts_play(&log->parts, player);
    AofOutcome outcome = AOF_LOADED;
    if (finding.flaw == FLAW_ABANDONED) outcome = AOF_ABANDONED;
    else if ((finding.flaw && !deal_with(log, &finding, error)) ||
             (log->layout == AOF_SINGLE_FILE && !move_into_folder(log, error)))
        outcome = AOF_FAILED;
    buf_free(&finding.cause);
    return outcome;
}

AofOutcome aof_read(const char *folder, const char *stem, AofPlayer *player, Buf *error) {
    Log log = find(folder, stem);
    AofOutcome outcome = load(&log, player, error);
    forget(&log);
    return outcome;
}

void aof_read_register(void) {
    static const Setting settings[] = {
        {"aof-load-truncated", .type = SETTING_BOOL, .value = &cuts_torn_tail, .initial = "yes",
         .summary = "Whether a start cuts off what a crash has torn at the log's end, or stops."},
        {"aof-load-corrupt-tail-max-size", .type = SETTING_INTEGER, .value = &corrupt_tail_limit,
         .initial = "0", .max = INT64_MAX,
         .summary = "A start also cuts off damage in the log's last file, if that gives up fewer "
                    "than this many bytes."},
    };
    config_register(settings, COUNT_OF(settings));
}

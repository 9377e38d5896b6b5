/* A dump is checked as a log of one file that has no commands after its RDB. */
#include "tools/check.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "persist/aof/aof.h"
#include "persist/lock.h"
#include "server/server.h"
#include "tools/check_census.h"

typedef enum { STATUS_SOUND, STATUS_FLAWED, STATUS_NOT_DONE } Status;

static const char usage[] =
    "Usage: shrike check FILE [--fix] [--truncate-to-timestamp UNIX-TIME]\n"
    "\n"
    "FILE is a dump, a file of a log, a manifest, or a folder that has a manifest.\n"
    "--fix ends a log before its first flaw, and --truncate-to-timestamp before its first\n"
    "timestamp that is later. Each keeps a copy of the files that it shortens.\n"
    "\n"
    "The exit status is 0 if FILE is sound or has been made so, 1 if it is not, and 2 if it\n"
    "could not be read or changed.\n";

typedef struct {
    const char *path;
    bool fixes;
    int64_t until_s;

    Buf manifest_path; /* empty for a lone file */
    AofParts parts;
} Check;

static PRINTF_LIKE(1) Status give_up(const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "shrike check: %s\n", buf_cstr(&text));
    buf_free(&text);
    return STATUS_NOT_DONE;
}

static bool may_change(const Check *check) { return check->fixes || check->until_s != INT64_MAX; }

/* ---- Finding the files ---- */

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *folder_of(const char *path, Buf *folder) {
    size_t len = (size_t)(name_of(path) - path);
    buf_append(folder, len ? (Str){path, MAX(len - 1, 1)} : STR("."));
    return buf_cstr(folder);
}

static bool is_manifest_name(const char *name) {
    const char *extension = strrchr(name, '.');
    return extension && strcmp(extension, MANIFEST_SUFFIX) == 0;
}

static bool manifest_at_lists(const char *path, const char *name) {
    Manifest manifest = {0};
    Buf error = {0};
    bool is_read = manifest_read(&manifest, path, &error);
    manifest_forget_history(&manifest);
    bool lists = is_read && manifest_lists(&manifest, name);
    manifest_free(&manifest);
    buf_free(&error);
    return lists;
}

/* Counts a folder's manifests, or those that list `part` unless that is NULL, and notes the last.
 */
static size_t find_manifests(Check *check, const char *folder, const char *part) {
    DIR *listing = opendir(folder);
    if (!listing) return 0;
    size_t count = 0;
    for (const struct dirent *item; (item = readdir(listing));) {
        /* Redis drafts a manifest under the name temp-NAME. */
        if (!is_manifest_name(item->d_name) || strstr(item->d_name, "temp-") == item->d_name)
            continue;
        Buf path = {0};
        buf_printf(&path, "%s/%s", folder, item->d_name);
        if (!part || manifest_at_lists(buf_cstr(&path), part)) {
            check->manifest_path.len = 0;
            buf_append(&check->manifest_path, buf_str(&path));
            count++;
        }
        buf_free(&path);
    }
    closedir(listing);
    return count;
}

/* A file of a log is changed only as part of that log, since later files build on it. */
static Status find_log(Check *check) {
    struct stat status;
    if (stat(check->path, &status) != 0) return give_up("%s: %s", check->path, strerror(errno));
    Buf folder = {0};
    size_t count = 1;
    if (S_ISDIR(status.st_mode)) {
        buf_printf(&folder, "%s/%s", check->path, aof_folder());
        count = find_manifests(check, check->path, NULL);
        if (count == 0) count = find_manifests(check, buf_cstr(&folder), NULL);
    } else if (is_manifest_name(check->path)) {
        buf_append(&check->manifest_path, str_from(check->path));
    } else if (may_change(check)) {
        find_manifests(check, folder_of(check->path, &folder), name_of(check->path));
    }
    buf_free(&folder);
    if (count == 1) return STATUS_SOUND;
    return give_up("%s has %s", check->path, count ? "several manifests: name one" : "no manifest");
}

static Status list_parts(Check *check) {
    if (check->manifest_path.len == 0) {
        aof_parts_add(&check->parts, check->path, true);
        return STATUS_SOUND;
    }
    const char *path = buf_cstr(&check->manifest_path);
    Manifest manifest = {0};
    Buf error = {0}, folder = {0};
    bool is_read = manifest_read(&manifest, path, &error);
    if (is_read) aof_parts_add_listed(&check->parts, &manifest, folder_of(path, &folder));
    else printf("%s cannot be used: %s.\n", path, buf_cstr(&error));
    manifest_free(&manifest);
    buf_free(&error);
    buf_free(&folder);
    return is_read ? STATUS_SOUND : STATUS_FLAWED;
}

/* ---- The verdict ---- */

static Status cut(const Check *check, const AofFinding *finding) {
    Buf report = {0};
    Status status = STATUS_SOUND;
    if (aof_parts_cut(&check->parts, finding, KEEP_WHOLE, &report))
        printf("Done: %s.\nThe log now holds what is summed up above. It has lost the writes in "
               "the %" PRIu64 " bytes after that.\n",
               buf_cstr(&report), finding->tail_bytes);
    else status = give_up("%s", buf_cstr(&report));
    buf_free(&report);
    return status;
}

static Status conclude(const Check *check, const AofFinding *finding, bool is_log) {
    if (finding->flaw == FLAW_NONE) {
        printf("%s is sound.\n", check->path);
        return STATUS_SOUND;
    }
    Buf flaw = {0};
    aof_parts_describe(&check->parts, finding, &flaw);
    printf("%s.\n", buf_cstr(&flaw));
    buf_free(&flaw);

    if (finding->flaw == FLAW_UNREADABLE)
        return check->manifest_path.len ? STATUS_FLAWED : STATUS_NOT_DONE;
    if (!is_log || (finding->flaw != FLAW_TORN && finding->flaw != FLAW_DAMAGE)) {
        printf(is_log ? "--fix cannot repair that.\n"
                      : "It looks like neither a dump nor a log.\n");
        return STATUS_FLAWED;
    }
    if (check->fixes) return cut(check, finding);
    printf("%s the %" PRIu64 " bytes from there on.\n",
           finding->flaw == FLAW_TORN ? "A crash can leave that. A start, or --fix, cuts off"
                                      : "--fix would give up",
           finding->tail_bytes);
    return STATUS_FLAWED;
}

static Status examine(Check *check) {
    Status status = list_parts(check);
    if (status != STATUS_SOUND) return status;
    Census *census = census_create(check->until_s);
    AofFinding finding = aof_parts_play(&check->parts, census_player(census));
    bool has_reached_time = census_has_reached_time(census);
    bool is_log = !census_is_empty(census) || check->manifest_path.len > 0 ||
                  finding.flaw != FLAW_DAMAGE || strstr(name_of(check->path), ".aof");
    census_finish(census);
    status = has_reached_time ? cut(check, &finding) : conclude(check, &finding, is_log);
    buf_free(&finding.cause);
    return status;
}

/* A server that loads Redis 6's single file holds the lock of the log that it is to become. */
static bool is_being_taken_over(const char *path) {
    Buf manifest = {0};
    folder_of(path, &manifest);
    buf_printf(&manifest, "/%s/%s" MANIFEST_SUFFIX, aof_folder(), name_of(path));
    bool is_taken = lock_is_taken(buf_cstr(&manifest));
    buf_free(&manifest);
    return is_taken;
}

static Status examine_under_lock(Check *check) {
    const char *path = check->manifest_path.len ? buf_cstr(&check->manifest_path) : check->path;
    if (!may_change(check)) {
        if (check->manifest_path.len && lock_is_taken(path))
            printf("A server is using this log, so its files may change meanwhile.\n");
        return examine(check);
    }
    if (is_being_taken_over(path)) return give_up("nothing was changed: a server holds %s", path);
    Lock lock = {0};
    Buf error = {0};
    Status status = lock_take(&lock, path, &error)
                        ? examine(check)
                        : give_up("nothing was changed: %s", buf_cstr(&error));
    lock_release(&lock);
    buf_free(&error);
    return status;
}

static bool parse_arguments(Check *check, int argc, char **argv) {
    for (int i = 0; i < argc; i++) {
        Str argument = str_from(argv[i]);
        if (str_is(argument, "--fix")) {
            check->fixes = true;
        } else if (str_is(argument, "--truncate-to-timestamp")) {
            if (++i == argc || !number_parse(str_from(argv[i]), &check->until_s)) return false;
        } else if (check->path || argv[i][0] == '-') {
            return false;
        } else {
            check->path = argv[i];
        }
    }
    return check->path != NULL;
}

int check_main(int argc, char **argv) {
    server_register();
    Check check = {.until_s = INT64_MAX};
    if (!parse_arguments(&check, argc, argv)) {
        bool is_asked = argc == 1 && (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0);
        fputs(usage, is_asked ? stdout : stderr);
        return is_asked ? STATUS_SOUND : STATUS_NOT_DONE;
    }
    clock_advance();
    Status status = find_log(&check);
    if (status == STATUS_SOUND) status = examine_under_lock(&check);
    buf_free(&check.manifest_path);
    aof_parts_free(&check.parts);
    return status;
}

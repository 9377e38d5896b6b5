/* The settings of the append-only file. */
#include "persist/aof/settings.h"

#include "config/value.h"
#include "persist/dump_settings.h"
#include "persist/snapshot/snapshot.h"

static AofSettings settings;
static enum { WANTED_UNSAID, WANTED_NO, WANTED_YES } wanted;
static bool (*on_change)(Buf *error);

const AofSettings *aof_settings(void) { return &settings; }

const char *aof_folder(void) { return settings.folder.ptr; }

const char *aof_name(void) { return settings.name.ptr; }

/* `save ""` is how the config of a cache says that it wants no files. */
static bool is_wanted_if_unsaid(void) { return dump_has_rules(); }

bool aof_is_wanted(void) {
    return wanted == WANTED_UNSAID ? is_wanted_if_unsaid() : wanted == WANTED_YES;
}

void aof_settings_settle(void) { wanted = aof_is_wanted() ? WANTED_YES : WANTED_NO; }

FsyncPolicy aof_settings_fsync_now(void) {
    return settings.no_fsync_on_rewrite && snapshot_running() ? FSYNC_NO : settings.fsync;
}

void aof_describe_risk(Buf *out) {
    static const char *const at_power_failure[] = {
        [FSYNC_EVERYSEC] = "about the last second of them",
        [FSYNC_ALWAYS] = "none either",
        [FSYNC_NO] = "those that the system has yet to put on the disk",
    };
    buf_printf(out, "If the process dies, no acknowledged write is lost; if the power fails, %s",
               at_power_failure[settings.fsync]);
    if (settings.no_fsync_on_rewrite && settings.fsync != FSYNC_NO)
        buf_append(out, STR(", but more during a snapshot or rewrite"));
    buf_append_char(out, '.');
}

static bool parse_wanted(const Str *words, UNUSED size_t count, Buf *error) {
    bool yes;
    if (!value_parse(&(Setting){.type = SETTING_BOOL, .value = &yes}, words[0], error))
        return false;
    wanted = yes ? WANTED_YES : WANTED_NO;
    return true;
}

static void format_wanted(Buf *out) { buf_append(out, aof_is_wanted() ? STR("yes") : STR("no")); }

static bool wanted_needs_saying(void) { return aof_is_wanted() != is_wanted_if_unsaid(); }

static bool check_name(const Str *words, UNUSED size_t count, Buf *error) {
    return value_check_no_path(words[0], "appendfilename", "filename", error);
}

static bool check_folder(const Str *words, UNUSED size_t count, Buf *error) {
    return value_check_no_path(words[0], "appenddirname", "dirname", error);
}

static bool apply(Buf *error) { return on_change(error); }

static const Setting rows[] = {
    {.name = "appendonly",
     .type = SETTING_CUSTOM,
     .flags = SETTING_AFTER_LOADING,
     .parse = parse_wanted,
     .format = format_wanted,
     .apply = apply,
     .needs_saying = wanted_needs_saying,
     .summary = "Whether every write is logged to the append-only file: yes or no. Unless set, it "
                "is yes, but no if the config has `save \"\"`."},
    {.name = "appendfsync",
     .type = SETTING_ENUM,
     .value = &settings.fsync,
     .initial = "everysec",
     .choices = (const char *const[]){"everysec", "always", "no", NULL},
     .apply = apply,
     .summary = "When the log is forced to the disk: each second, before each reply, or when the "
                "system chooses."},
    {.name = "no-appendfsync-on-rewrite",
     .type = SETTING_BOOL,
     .value = &settings.no_fsync_on_rewrite,
     .initial = "no",
     .apply = apply,
     .summary = "Whether `appendfsync` counts as no while a snapshot or a rewrite runs."},
    {.name = "appenddirname",
     .type = SETTING_STRING,
     .flags = SETTING_IMMUTABLE,
     .value = &settings.folder,
     .initial = "appendonlydir",
     .parse = check_folder,
     .summary = "The folder of the log's files, inside `dir`."},
    {.name = "appendfilename",
     .type = SETTING_STRING,
     .flags = SETTING_IMMUTABLE,
     .value = &settings.name,
     .initial = "appendonly.aof",
     .parse = check_name,
     .summary = "What the names of the log's files begin with."},
    {.name = "auto-aof-rewrite-percentage",
     .type = SETTING_INTEGER,
     .value = &settings.rewrite_percentage,
     .initial = "100",
     .max = INT32_MAX,
     .summary = "The log is rewritten once it has grown by this much since the last rewrite or the "
                "start. 0 means never."},
    {.name = "auto-aof-rewrite-min-size",
     .type = SETTING_BYTES,
     .value = &settings.rewrite_min_bytes,
     .initial = "64mb",
     .max = INT64_MAX,
     .summary = "A log of up to this size is not rewritten for its growth."},
    {.name = "aof-timestamp-enabled",
     .type = SETTING_BOOL,
     .value = &settings.has_timestamps,
     .initial = "no",
     .summary = "Whether the log notes the time, in each second in which it is written."},
    {.name = "aof-disable-auto-gc",
     .type = SETTING_BOOL,
     .value = &settings.keeps_history,
     .initial = "no",
     .summary = "Whether the files that a rewrite has replaced are kept."},
};

void aof_settings_register(bool (*changed)(Buf *error)) {
    on_change = changed;
    config_register(rows, COUNT_OF(rows));
}

/* The settings of the log. */
#include "server/logging.h"

#include <errno.h>
#include <stdio.h>
#include <syslog.h>

#include "base/log.h"
#include "config/config.h"

static const char *const level_names[] = {
    [LEVEL_DEBUG] = "debug",     [LEVEL_VERBOSE] = "verbose", [LEVEL_NOTICE] = "notice",
    [LEVEL_WARNING] = "warning", [LEVEL_NOTHING] = "nothing", NULL,
};

static const char *const facility_names[] = {
    "user", "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7", NULL,
};
static const int facilities[COUNT_OF(facility_names) - 1] = {
    LOG_USER,   LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2, LOG_LOCAL3,
    LOG_LOCAL4, LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7,
};

static int level, syslog_facility;
static Buf file, syslog_ident;
static bool syslog_enabled;

static bool apply_level(UNUSED Buf *error) {
    log_set_level((LogLevel)level);
    return true;
}

static const Setting settings[] = {
    {.name = "loglevel",
     .type = SETTING_ENUM,
     .value = &level,
     .initial = "notice",
     .choices = level_names,
     .apply = apply_level,
     .summary = "The least important kind of line that is logged."},
    {.name = "logfile",
     .type = SETTING_STRING,
     .value = &file,
     .initial = "",
     .flags = SETTING_IMMUTABLE,
     .summary = "The file that the log is appended to. Empty means standard output."},
    {.name = "syslog-enabled",
     .type = SETTING_BOOL,
     .value = &syslog_enabled,
     .initial = "no",
     .flags = SETTING_IMMUTABLE,
     .summary = "Whether the log also goes to syslog."},
    {.name = "syslog-ident",
     .type = SETTING_STRING,
     .value = &syslog_ident,
     .initial = "redis",
     .flags = SETTING_IMMUTABLE,
     .summary = "The program name on lines sent to syslog."},
    {.name = "syslog-facility",
     .type = SETTING_ENUM,
     .value = &syslog_facility,
     .initial = "local0",
     .flags = SETTING_IMMUTABLE,
     .choices = facility_names,
     .summary = "The facility of lines sent to syslog."},
};

void logging_register_settings(void) { config_register(settings, COUNT_OF(settings)); }

bool logging_start(void) {
    if (!log_set_file(file.ptr)) {
        fprintf(stderr, "Can't open the log file '%s': %s\n", file.ptr, strerror(errno));
        return false;
    }
    if (syslog_enabled) log_enable_syslog(syslog_ident.ptr, facilities[syslog_facility]);
    return apply_level(NULL);
}

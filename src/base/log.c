/* The server's log. A line is put together on the stack and appended with one write, so threads
 * need no lock and running out of memory can still be reported. */
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"

enum { MAX_PREFIX = 64, MAX_ESCAPE = 4 };

static const struct {
    char mark;
    int syslog_priority;
} levels[] = {
    [LEVEL_DEBUG] = {'.', LOG_DEBUG},
    [LEVEL_VERBOSE] = {'-', LOG_INFO},
    [LEVEL_NOTICE] = {'*', LOG_NOTICE},
    [LEVEL_WARNING] = {'#', LOG_WARNING},
};

static _Atomic LogLevel least_level = LEVEL_NOTICE;
static _Atomic char role = 'M';
static char file_path[PATH_MAX];
static bool uses_syslog;

typedef struct {
    size_t len;
    char text[MAX_PREFIX + MAX_ESCAPE * LOG_MAX_MESSAGE];
} Line;

/* Always leaves a byte for the newline. */
static void line_append(Line *line, Str bytes) {
    bytes = str_head(bytes, sizeof line->text - 1 - line->len);
    memcpy(line->text + line->len, bytes.ptr, bytes.len);
    line->len += bytes.len;
}

static void line_append_number(Line *line, int64_t value) {
    char digits[NUMBER_MAX_LEN];
    line_append(line, (Str){digits, number_format(digits, value)});
}

static void line_append_escaped(Line *line, const char *text) {
    static const char hex[] = "0123456789abcdef";
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        char escape[MAX_ESCAPE] = {'\\', 'x', hex[byte >> 4], hex[byte & 15]};
        bool is_control = byte < ' ' || byte == 0x7f;
        line_append(line, is_control ? (Str){escape, sizeof escape} : (Str){text, 1});
    }
}

static int open_file(const char *path) {
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
}

/* A line that the file cannot take goes to standard error, which a service manager may keep. */
static void line_write(Line *line) {
    line->text[line->len] = '\n';
    int file = *file_path ? open_file(file_path) : -1;
    int fd = file >= 0 ? file : *file_path ? STDERR_FILENO : STDOUT_FILENO;
    for (Str left = {line->text, line->len + 1}; left.len > 0;) {
        ssize_t written = write(fd, left.ptr, left.len);
        if (written > 0) left = str_skip(left, (size_t)written);
        else if (written == 0 || errno != EINTR) break;
    }
    if (file >= 0) close(file);
}

static void write_message(LogLevel level, const char *format, va_list arguments) {
    int saved_errno = errno;
    char message[LOG_MAX_MESSAGE + 1];
    (void)vsnprintf(message, sizeof message, format, arguments);

    int64_t now_ms = clock_wall_us() / 1000;
    struct tm calendar;
    char date[32];
    localtime_r(&(time_t){now_ms / 1000}, &calendar);
    (void)strftime(date, sizeof date, "%d %b %Y %H:%M:%S", &calendar);

    Line line;
    int prefix_len = snprintf(line.text, MAX_PREFIX, "%d:%c %s.%03d %c ", (int)getpid(), role, date,
                              (int)(now_ms % 1000), levels[level].mark);
    line.len = (size_t)prefix_len;
    line_append_escaped(&line, message);
    line_write(&line);
    if (uses_syslog)
        syslog(levels[level].syslog_priority, "%.*s", (int)line.len - prefix_len,
               line.text + prefix_len);
    errno = saved_errno;
}

void log_at(LogLevel level, const char *format, ...) {
    if (level < least_level || level >= LEVEL_NOTHING) return;
    va_list arguments;
    va_start(arguments, format);
    write_message(level, format, arguments);
    va_end(arguments);
}

void panic(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_message(LEVEL_WARNING, format, arguments);
    va_end(arguments);
    abort();
}

void log_from_signal(const char *piece, ...) {
    int saved_errno = errno;
    Line line = {0};
    line_append_number(&line, getpid());
    line_append(&line, STR(":signal-handler ("));
    line_append_number(&line, clock_wall_us() / 1000000);
    line_append(&line, STR(") "));
    va_list pieces;
    va_start(pieces, piece);
    for (; piece; piece = va_arg(pieces, const char *)) line_append_escaped(&line, piece);
    va_end(pieces);
    line_write(&line);
    errno = saved_errno;
}

void log_set_level(LogLevel level) { least_level = level; }

void log_set_role(char letter) { role = letter; }

bool log_set_file(const char *path) {
    if (*path) {
        int fd = open_file(path); /* which also refuses a path too long for file_path */
        if (fd < 0) return false;
        close(fd);
    }
    (void)snprintf(file_path, sizeof file_path, "%s", path);
    return true;
}

void log_enable_syslog(const char *ident, int facility) {
    openlog(ident, LOG_PID | LOG_NDELAY, facility);
    uses_syslog = true;
}

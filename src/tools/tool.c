/* SIGINT sets a flag and writes to a pipe, so that it wakes the loop whenever it comes. */
#include "tools/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "event/task.h"
#include "tools/progress.h"

enum { FIRST_LOOP_CAPACITY = 64 };

static const char *own_name = "shrike";
static Loop *main_loop;
static int bell[2];
static atomic_bool is_interrupted;

static void on_bell(UNUSED Loop *loop, int fd, UNUSED void *context) {
    char rings[64];
    (void)!read(fd, rings, sizeof rings);
}

/* Otherwise the loop or a socket would get a closed one's number. Using it still fails. */
static void reserve_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void tool_start(const char *name) {
    reserve_standard_streams();
    own_name = name;
    log_set_level(LEVEL_NOTHING);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    main_loop = loop_create(FIRST_LOOP_CAPACITY);
    if (main_loop && task_start(main_loop) && pipe2(bell, O_NONBLOCK | O_CLOEXEC) == 0 &&
        loop_make_room(main_loop, bell[0]) &&
        loop_watch(main_loop, bell[0], LOOP_READABLE, on_bell, NULL))
        return;
    tool_complain("cannot start: %s", strerror(errno));
    exit(EXIT_FAILURE);
}

const char *tool_name(void) { return own_name; }

Loop *tool_loop(void) { return main_loop; }

bool tool_complain(const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    progress_hide();
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", own_name, tool_printable(&text));
    buf_free(&text);
    return false;
}

const char *tool_printable(Buf *text) {
    for (size_t i = 0; i < text->len; i++) {
        unsigned char byte = (unsigned char)text->ptr[i];
        if ((byte < ' ' && byte != '\n') || byte == 0x7f) text->ptr[i] = '?';
    }
    return buf_cstr(text);
}

/* A reader that has gone, such as `head`, wanted no more, and needs no message. */
int tool_finish(bool succeeded) {
    progress_stop();
    if (fflush(stdout) == 0 && !ferror(stdout)) return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
    if (errno != EPIPE) tool_complain("cannot write to standard output: %s", strerror(errno));
    return EXIT_FAILURE;
}

/* ---- Waiting */

static void on_interrupt(UNUSED int number) {
    int saved_errno = errno;
    is_interrupted = true;
    (void)!write(bell[1], "", 1);
    errno = saved_errno;
}

void tool_catch_interrupt(bool catches) {
    struct sigaction action = {.sa_handler = catches ? on_interrupt : SIG_DFL,
                               .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}

bool tool_is_interrupted(void) { return is_interrupted; }

void tool_forget_interrupt(void) { is_interrupted = false; }

static int64_t on_timeout(UNUSED Loop *loop, void *has_timed_out) {
    *(bool *)has_timed_out = true;
    return TIMER_DONE;
}

bool tool_wait(bool (*is_done)(void *context), void *context, int64_t timeout_ms) {
    bool has_timed_out = false, done;
    TimerId timer = 0;
    if (timeout_ms != TOOL_FOREVER)
        timer = loop_add_timer(main_loop, timeout_ms, on_timeout, &has_timed_out, NULL);
    while (!(done = is_done && is_done(context)) && !has_timed_out && !is_interrupted)
        loop_run_once(main_loop, LOOP_EVERYTHING);
    if (timer) loop_delete_timer(main_loop, timer);
    return done;
}

int64_t tool_timeout_ms(double seconds) {
    return seconds > 0 ? (int64_t)ceil(seconds * 1000) : TOOL_FOREVER;
}

bool tool_sleep(int64_t ms) {
    tool_wait(NULL, NULL, ms);
    return !is_interrupted;
}

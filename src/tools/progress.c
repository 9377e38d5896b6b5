/* The line is never as wide as the terminal, since one that has wrapped cannot be taken back. */
#include "tools/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/tool.h"

enum { REDRAW_MS = 250, LOG_EVERY_MS = 10 * 1000, USUAL_COLUMNS = 80, BAR_COLUMNS = 20 };

#define ERASE_REST "\x1b[K"

static struct {
    ProgressWriter *write;
    void *context;
    TimerId timer;
    bool is_on_terminal, is_shown;
} progress;

static size_t terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

static int64_t period_ms(void) { return progress.is_on_terminal ? REDRAW_MS : LOG_EVERY_MS; }

static int64_t redraw(UNUSED Loop *loop, UNUSED void *context) {
    Buf line = {0};
    progress.write(&line, progress.context);
    fflush(stdout);
    if (progress.is_on_terminal) {
        size_t most = terminal_columns() - 1;
        line.len = MIN(line.len, most);
        fprintf(stderr, "\r%s" ERASE_REST, tool_printable(&line));
        progress.is_shown = true;
    } else {
        fprintf(stderr, "%s\n", tool_printable(&line));
    }
    buf_free(&line);
    return period_ms();
}

void progress_start(ProgressWriter *write, void *context) {
    progress_stop();
    progress.write = write;
    progress.context = context;
    progress.is_on_terminal = isatty(STDERR_FILENO);
    progress.timer = loop_add_timer(tool_loop(), period_ms(), redraw, NULL, NULL);
}

void progress_hide(void) {
    if (progress.is_shown) fputs("\r" ERASE_REST, stderr);
    progress.is_shown = false;
}

void progress_stop(void) {
    progress_hide();
    if (progress.timer) loop_delete_timer(tool_loop(), progress.timer);
    progress.timer = 0;
}

void progress_write_bar(Buf *line, uint64_t done, uint64_t total) {
    int percent = done >= total ? 100 : (int)((double)done * 100 / (double)total);
    buf_append_char(line, '[');
    for (int i = 0; i < BAR_COLUMNS; i++)
        buf_append_char(line, i < percent * BAR_COLUMNS / 100 ? '#' : '.');
    buf_printf(line, "] %3d%%", percent);
}

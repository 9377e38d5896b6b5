/* libedit edits and draws the line, and asks this file for each key. While it waits for one, the
 * loop runs, news is printed, and the hint stands after the cursor. The hint is erased before the
 * key is handed over, so libedit never meets anything on the screen that it did not put there. */
#include "tools/cli/editor.h"

#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/cli/completion.h"
#include "tools/cli/help.h"
#include "tools/cli/hint.h"
#include "tools/cli/recall.h"
#include "tools/cli/stdin.h"
#include "tools/tool.h"

enum { USUAL_COLUMNS = 80 };

static struct {
    EditLine *editline;
    EditorHost host;
    Recall recall;
    FILE *screen;
    bool is_capable; /* of moving the cursor, and of colours */
    bool shows_hints;
    Buf prompt;
} editor;

static volatile sig_atomic_t was_disturbed; /* by a change of size, or by being suspended */

/* ---- The screen ---- */

static size_t screen_columns(void) {
    struct winsize size;
    return ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

/* In columns from the start of the prompt. */
static size_t cursor_offset(void) {
    const LineInfoW *line = el_wline(editor.editline);
    size_t offset = editor.prompt.len;
    for (const wchar_t *at = line->buffer; at < line->cursor; at++) {
        int width = wcwidth(*at);
        offset += width < 0 ? strlen("^X") : (size_t)width;
    }
    return offset;
}

static Str text_before_cursor(void) {
    const LineInfo *line = el_line(editor.editline);
    return (Str){line->buffer, (size_t)(line->cursor - line->buffer)};
}

static void erase_line(void) {
    size_t rows_up = cursor_offset() / screen_columns();
    if (editor.is_capable && rows_up > 0) fprintf(editor.screen, "\033[%zuA", rows_up);
    fputs(editor.is_capable ? "\r\033[J" : "\n", editor.screen);
    fflush(editor.screen);
}

static char *give_prompt(UNUSED EditLine *editline) {
    editor.prompt.len = 0;
    editor.host.write_prompt(&editor.prompt, editor.host.context);
    return (char *)buf_cstr(&editor.prompt);
}

/* Returns whether there is one. It keeps to the cursor's row. */
static bool draw_hint(void) {
    const LineInfoW *line = el_wline(editor.editline);
    if (!editor.shows_hints || !editor.is_capable || line->cursor != line->lastchar) return false;
    Buf hint = {0};
    hint_write(&hint, text_before_cursor());
    size_t columns = screen_columns();
    Str shown = str_head(buf_str(&hint), columns - cursor_offset() % columns - 1);
    if (shown.len > 0)
        fprintf(editor.screen, "\033[90m%.*s\033[0m\033[%zuD", STR_ARG(shown), shown.len);
    buf_free(&hint);
    return shown.len > 0;
}

/* ---- Keys ---- */

static void note_disturbance(UNUSED int number) { was_disturbed = true; }

static bool needs_attention(UNUSED void *context) {
    return was_disturbed || editor.host.has_news(editor.host.context);
}

/* A shell that has suspended the program gives the terminal back in its own modes. */
static void attend(void) {
    erase_line();
    if (was_disturbed) {
        was_disturbed = false;
        el_set(editor.editline, EL_PREP_TERM, 0);
        el_set(editor.editline, EL_PREP_TERM, 1);
        el_resize(editor.editline);
    }
    editor.host.print_news(editor.host.context);
    el_set(editor.editline, EL_REFRESH);
}

/* Returns false if it is interrupted. */
static bool await_key(void) {
    while (!stdin_is_ready()) {
        bool has_hint = draw_hint();
        fflush(editor.screen);
        bool goes_on = stdin_wait(needs_attention, NULL);
        if (has_hint) fputs("\033[K", editor.screen);
        if (!goes_on) return false;
        if (needs_attention(NULL)) attend();
    }
    return !tool_is_interrupted();
}

/* Returns 1, or 0 for no more keys. Bytes that are not UTF-8 are dropped. */
static int read_key(UNUSED EditLine *editline, wchar_t *key) {
    mbstate_t state = {0};
    for (char byte; await_key() && read(STDIN_FILENO, &byte, 1) == 1;) {
        size_t len = mbrtowc(key, &byte, 1, &state);
        if (len <= 1) return 1;
        if (len == (size_t)-1) state = (mbstate_t){0};
    }
    return 0;
}

static unsigned char complete(EditLine *editline, UNUSED int key) {
    Completion completion = completion_of(text_before_cursor(), screen_columns());
    unsigned char outcome = CC_REFRESH;
    if (completion.addition.len > 0) {
        el_insertstr(editline, buf_cstr(&completion.addition));
    } else if (completion.listing.len > 0) {
        erase_line();
        fputs(buf_cstr(&completion.listing), editor.screen);
        el_set(editline, EL_REFRESH);
    } else {
        outcome = CC_REFRESH_BEEP;
    }
    completion_free(&completion);
    return outcome;
}

/* ---- The editor ---- */

static void bind_keys(EditLine *editline) {
    static const char *const bindings[][2] = {
        {"^I", "complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    el_set(editline, EL_EDITOR, "emacs");
    el_wset(editline, EL_ADDFN, L"complete", L"Complete a command or a keyword", complete);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        el_set(editline, EL_BIND, bindings[i][0], bindings[i][1], NULL);
    el_source(editline, NULL);
}

/* With stdout in a file, the person still needs to see what they type. */
void editor_start(EditorHost host) {
    help_load_table();
    setlocale(LC_CTYPE, "C.UTF-8");
    const char *terminal = getenv("TERM");
    editor.host = host;
    editor.screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    editor.is_capable = terminal && *terminal && strcmp(terminal, "dumb") != 0;
    editor.recall = recall_open();
    editor.editline = el_init("shrike", stdin, editor.screen, stderr);
    el_set(editor.editline, EL_PROMPT, give_prompt);
    el_set(editor.editline, EL_HIST, history, editor.recall.lines);
    el_wset(editor.editline, EL_GETCFN, read_key);
    bind_keys(editor.editline);

    struct sigaction action = {.sa_handler = note_disturbance, .sa_flags = SA_RESTART};
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
}

void editor_stop(void) {
    el_end(editor.editline);
    recall_close(&editor.recall);
    buf_free(&editor.prompt);
}

EditorResult editor_read(bool shows_hints, Str *line) {
    editor.shows_hints = shows_hints;
    /* libedit would stop the echo only after the prompt, so a quick key could show twice. */
    el_set(editor.editline, EL_PREP_TERM, 1);
    const char *text = el_gets(editor.editline, &(int){0});
    if (text && !tool_is_interrupted()) {
        *line = (Str){text, strcspn(text, "\n")};
        recall_add(&editor.recall, *line);
        return EDITOR_LINE;
    }
    const LineInfoW *typed = el_wline(editor.editline);
    fputc('\n', editor.screen);
    if (!tool_is_interrupted()) return EDITOR_ENDED;
    return typed->lastchar > typed->buffer ? EDITOR_CANCELLED : EDITOR_INTERRUPTED;
}

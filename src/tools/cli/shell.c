/* A line is one of the shell's own commands, or else goes to the server. Both sources of lines wait
 * on the loop, so that messages are printed while no line comes. */
#include "tools/cli/shell.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/number.h"
#include "tools/cli/editor.h"
#include "tools/cli/help.h"
#include "tools/cli/home.h"
#include "tools/cli/print.h"
#include "tools/cli/stdin.h"

enum { SLOW_COMMAND_US = 500000, READ_BYTES = 64 * KIB, MAX_PREFERENCES_BYTES = 64 * KIB };

typedef struct {
    Talk *talk;
    bool (*restart)(void *context);
    void *context;
    bool shows_hints, is_over;
} Shell;

/* ---- A line ---- */

static TalkResult verdict(bool ok) { return ok ? TALK_DONE : TALK_REFUSED; }

static bool set_preference(Shell *shell, const Phrase *line) {
    bool is_set = line->argc == 2 && str_is(line->argv[0], ":set");
    if (!is_set || (!str_is(line->argv[1], "hints") && !str_is(line->argv[1], "nohints")))
        return tool_complain("the preferences are \":set hints\" and \":set nohints\"");
    shell->shows_hints = str_is(line->argv[1], "hints");
    return true;
}

static TalkResult connect_to(Talk *talk, Str host, Str port) {
    int64_t number;
    if (!number_parse(port, &number) || !target_move(&talk->target, host, number))
        return verdict(tool_complain("connect takes a host and a port"));
    talk_disconnect(talk);
    return talk_connect(talk) ? TALK_DONE : TALK_BROKEN;
}

static TalkResult ask_server(Talk *talk, const Phrase *line) {
    size_t skipped = phrase_prefix_len(line);
    int64_t times = 1;
    if (skipped && (!number_parse(line->argv[0], &times) || times < 1))
        return verdict(tool_complain("a command is repeated at least once"));

    int64_t began_us = clock_monotonic_us();
    TalkResult result = talk_run(talk, line->argv + skipped, line->argc - skipped, times);
    int64_t took_us = clock_monotonic_us() - began_us;
    if (tool_is_interrupted()) putchar('\n');
    if (talk->is_interactive && talk->options->style.format == FORMAT_TERMINAL &&
        took_us >= SLOW_COMMAND_US)
        printf("(%.2fs)\n", (double)took_us / 1e6);
    return result;
}

static TalkResult obey(Shell *shell, const Phrase *line) {
    if (line->argc == 0) return TALK_DONE;
    if (line->is_unbalanced) return verdict(tool_complain("the line's quotes do not match"));
    Str name = line->argv[0];
    if (name.len > 0 && name.ptr[0] == ':') return verdict(set_preference(shell, line));
    if (help_is_asked(name) && !shell->talk->standing.is_debugging)
        return verdict(help_print(line->argv + 1, line->argc - 1));
    if (str_is(name, "connect") && line->argc == 3)
        return connect_to(shell->talk, line->argv[1], line->argv[2]);
    if (str_is(name, "restart") && shell->restart) {
        talk_disconnect(shell->talk);
        putchar('\n');
        return verdict(shell->restart(shell->context));
    }

    if (str_is(name, "quit") || str_is(name, "exit")) {
        shell->is_over = true;
    } else if (str_is(name, "clear") && line->argc == 1) {
        fputs("\033[H\033[2J", stdout);
    } else {
        return ask_server(shell->talk, line);
    }
    return TALK_DONE;
}

/* The quoting rules would take a NUL for the end of the line, and drop the rest. */
static TalkResult run_line(Shell *shell, Str text) {
    if (memchr(text.ptr, '\0', text.len))
        return verdict(tool_complain("the line has a NUL byte: write it as \"\\x00\""));
    Phrase line = shell->talk->standing.is_debugging ? ldb_split(text) : phrase_split(text);
    TalkResult result = obey(shell, &line);
    phrase_free(&line);
    return result;
}

/* ---- From a file or a pipe ---- */

typedef struct {
    Buf bytes;
    size_t taken, searched; /* offsets: of the next line, and of the search for its end */
    StdinResult state;
} Reader;

/* Returns false at the end. The line lasts until the next call. */
static bool read_line(Reader *reader, Talk *talk, Str *line) {
    for (;;) {
        Str unread = str_skip(buf_str(&reader->bytes), reader->taken);
        Str unsearched = str_skip(buf_str(&reader->bytes), reader->searched);
        const char *end = memchr(unsearched.ptr, '\n', unsearched.len);
        if (end || reader->state == STDIN_ENDED) {
            *line = str_head(unread, end ? (size_t)(end - unread.ptr) : unread.len);
            reader->searched = reader->taken += line->len + (end != NULL);
            return unread.len > 0;
        }
        if (reader->taken > 0) memmove(reader->bytes.ptr, unread.ptr, unread.len);
        reader->searched = reader->bytes.len = unread.len;
        reader->taken = 0;

        bool fits = unread.len <= STDIN_MAX_BYTES || tool_complain("a line is over 4 GiB long");
        if (!fits || talk_take_news(talk) == TALK_BROKEN) reader->state = STDIN_FAILED;
        else if (stdin_wait(talk_has_news, talk) && stdin_is_ready())
            reader->state = stdin_read(&reader->bytes, READ_BYTES);
        if (reader->state == STDIN_FAILED) return false;
    }
}

static bool run_script(Shell *shell) {
    Reader reader = {0};
    TalkResult worst = TALK_DONE;
    Str line;
    for (bool is_first = true;
         worst != TALK_BROKEN && !shell->is_over && read_line(&reader, shell->talk, &line);
         is_first = false) {
        bool is_legible = !is_first || stdin_skip_mark(&line, "the input");
        TalkResult result = is_legible ? run_line(shell, line) : TALK_BROKEN;
        worst = MAX(worst, result);
    }
    buf_free(&reader.bytes);
    return worst == TALK_DONE && reader.state != STDIN_FAILED;
}

/* ---- From a person ---- */

static void read_preferences(Shell *shell) {
    Buf path = {0}, text = {0};
    if (home_find("REDISCLI_RCFILE", ".redisclirc", &path) &&
        file_read(buf_cstr(&path), MAX_PREFERENCES_BYTES, &text)) {
        Str rest = buf_str(&text);
        for (bool is_legible = stdin_skip_mark(&rest, path.ptr); is_legible && rest.len > 0;) {
            Phrase line = phrase_split(field_take_line(&rest));
            if (line.argc > 0 && line.argv[0].ptr[0] != '#' && !set_preference(shell, &line))
                tool_complain("%s has another", path.ptr);
            phrase_free(&line);
        }
    }
    buf_free(&path);
    buf_free(&text);
}

static void write_prompt(Buf *out, void *context) {
    const Talk *talk = context;
    const Standing *standing = &talk->standing;
    if (standing->is_debugging) {
        buf_append(out, STR("lua debugger"));
    } else if (talk->has_failed_to_connect) {
        buf_append(out, STR("not connected"));
    } else {
        target_write_name(&talk->target, out);
        tool_printable(out);
        if (talk->target.database != 0 && (standing->is_greeted || !talk->session))
            buf_printf(out, "[%" PRId64 "]", talk->target.database);
        if (standing->is_in_transaction) buf_append(out, STR("(TX)"));
        if (subscriptions_exist(&standing->subscriptions))
            buf_append(out, STR("(subscribed mode)"));
    }
    buf_append(out, STR("> "));
}

static void print_news(void *talk) { talk_take_news(talk); }

/* Ctrl-C ends the nearest thing: the line, the subscriptions, or else the program. */
static void run_prompt(Shell *shell) {
    Talk *talk = shell->talk;
    talk_take_news(talk);
    bool is_subscribed = subscriptions_exist(&talk->standing.subscriptions);
    Str line;
    switch (editor_read(shell->shows_hints && !talk->standing.is_debugging, &line)) {
    case EDITOR_LINE: run_line(shell, line); break;
    case EDITOR_CANCELLED: break;
    case EDITOR_INTERRUPTED:
        if (is_subscribed) talk_disconnect(talk);
        else shell->is_over = true;
        break;
    case EDITOR_ENDED: shell->is_over = true; break;
    }
    tool_forget_interrupt();
}

static bool run_terminal(Shell *shell) {
    shell->talk->is_interactive = true;
    read_preferences(shell);
    talk_connect(shell->talk);
    tool_catch_interrupt(true);
    editor_start((EditorHost){write_prompt, talk_has_news, print_news, shell->talk});
    while (!shell->is_over && print_flush()) run_prompt(shell);
    editor_stop();
    return true;
}

bool shell_run(Talk *talk, bool (*restart)(void *context), void *context) {
    Shell shell = {talk, restart, context, .shows_hints = true};
    talk->tells_of_redirects = true;
    if (isatty(STDIN_FILENO)) return run_terminal(&shell);
    return talk_connect(talk) && run_script(&shell);
}

/* The file is redis-cli's: plain lines, the oldest first. Each line is appended as it is typed, so
 * that several programs can share the file. */
#include "tools/cli/recall.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/file.h"
#include "exec/secrets.h"
#include "tools/cli/home.h"
#include "tools/cli/phrase.h"
#include "tools/tool.h"

enum { KEPT_LINES = 1000, MAX_FILE_BYTES = 64 * MIB };

/* Slips that put a password where no rule of its command expects one, and lines meant for a shell.
 */
static bool looks_secret(const char *text) {
    static const char *const patterns[] = {"*requirepass?*", "*masterauth?*", "*acl*[ \"']>*",
                                           "* -a *",         "* --pass *",    "*://*@*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], text, FNM_CASEFOLD) == 0) return true;
    return false;
}

static bool holds_secret(const Phrase *line) {
    const Str *argv = line->argv + phrase_prefix_len(line);
    size_t argc = line->argc - phrase_prefix_len(line);
    for (size_t i = 1; i < argc; i++)
        if (secrets_screen(NULL, argv, argc, i).ptr != argv[i].ptr) return true;
    /* A slip such as AUTH"secret" makes one word. */
    return str_is(str_head(argv[0], strlen("auth")), "auth") || (line->is_unbalanced && argc == 1);
}

/* Returns false for a line that is blank or secret, or that repeats the last. */
static bool enter(Recall *recall, Str text) {
    Phrase line = phrase_split(text);
    Buf terminated = {0};
    buf_append(&terminated, text);
    bool is_new = line.argc > 0 && !holds_secret(&line) && !looks_secret(buf_cstr(&terminated)) &&
                  history(recall->lines, &(HistEvent){0}, H_ENTER, buf_cstr(&terminated)) > 0;
    buf_free(&terminated);
    phrase_free(&line);
    return is_new;
}

static void give_up_file(Recall *recall) {
    tool_complain("cannot keep the history in %s: %s", recall->path.ptr, strerror(errno));
    buf_free(&recall->path);
}

static Str last_lines(Str text, size_t count) {
    size_t start = text.len;
    while (start > 0 && (text.ptr[start - 1] != '\n' || start == text.len || --count > 0)) start--;
    return str_skip(text, start);
}

static bool append(const char *path, Str bytes) {
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) return false;
    bool written = fchmod(fd, S_IRUSR | S_IWUSR) == 0 && file_write_all(fd, bytes);
    close(fd);
    return written;
}

/* The file is cut down once most of it is too old. */
static bool load(Recall *recall, Buf *text) {
    const char *path = buf_cstr(&recall->path);
    if (!file_read(path, MAX_FILE_BYTES, text)) return errno == ENOENT;
    Str kept = last_lines(buf_str(text), KEPT_LINES);
    for (Str rest = kept; rest.len > 0;) enter(recall, field_take_line(&rest));
    if (kept.len < text->len / 2 && !file_replace_privately(path, kept)) return false;
    return kept.len == 0 || kept.ptr[kept.len - 1] == '\n' || append(path, STR("\n"));
}

Recall recall_open(void) {
    Recall recall = {history_init(), {0}};
    history(recall.lines, &(HistEvent){0}, H_SETSIZE, KEPT_LINES);
    history(recall.lines, &(HistEvent){0}, H_SETUNIQUE, 1);
    Buf text = {0};
    if (!home_find("REDISCLI_HISTFILE", ".rediscli_history", &recall.path) ||
        file_is_special(buf_cstr(&recall.path)))
        buf_free(&recall.path);
    else if (!load(&recall, &text)) give_up_file(&recall);
    buf_free(&text);
    return recall;
}

void recall_close(Recall *recall) {
    history_end(recall->lines);
    buf_free(&recall->path);
}

void recall_add(Recall *recall, Str line) {
    if (!enter(recall, line) || recall->path.len == 0) return;
    Buf record = {0};
    buf_printf(&record, "%.*s\n", STR_ARG(line));
    if (!append(recall->path.ptr, buf_str(&record))) give_up_file(recall);
    buf_free(&record);
}

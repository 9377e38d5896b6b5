/* Reads the configuration at start: a file with its includes, standard input, and the options.
 * Each line takes effect as it is read, so the last word on a setting wins. */
#include "config/load.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "config/directive.h"
#include "config/grammar.h"
#include "config/inert.h"
#include "config/rewrite.h"
#include "config/strays.h"
#include "config/unknown.h"
#include "config/value.h"

/* The count bounds files that include each other many times over without making a cycle. */
enum { MAX_INCLUDE_DEPTH = 16, MAX_INCLUDED_FILES = 1000 };

/* Where lines are coming from. */
typedef struct Source {
    const char *name;
    const struct Source *includer;
    int depth;
    DirectiveOrigin origin;
    struct stat status; /* zeroed if it is no file */
} Source;

static Buf file_path;
static int included_files;
static bool loads_modules;

const char *config_file_path(void) { return file_path.len > 0 ? file_path.ptr : ""; }

static bool load_file(Source *source, Buf *text, Buf *error);

// NOLINTBEGIN(misc-no-recursion): includes nest, to MAX_INCLUDE_DEPTH

static bool include_file(const Source *includer, const char *path, Buf *error) {
    if (includer->depth == MAX_INCLUDE_DEPTH)
        return value_refuse(error, "includes nest more than %d deep", MAX_INCLUDE_DEPTH);
    if (++included_files > MAX_INCLUDED_FILES)
        return value_refuse(error, "more than %d files are included", MAX_INCLUDED_FILES);
    Source source = {
        .name = path, .includer = includer, .depth = includer->depth + 1, .origin = ORIGIN_INCLUDE};
    Buf text = {0};
    bool ok = load_file(&source, &text, error);
    buf_free(&text);
    return ok;
}

/* A directory that is there but cannot be read might hold a password. */
static int stops_listing(UNUSED const char *directory, int cause) { return cause != ENOENT; }

/* A pattern may match nothing, but a plain name must exist. */
static bool include(const Source *source, const Str *words, size_t count, Buf *error) {
    if (count != 1) return value_refuse(error, "wrong number of arguments");
    char *pattern = mem_strdup(words[0]);
    bool ok;
    if (strpbrk(pattern, "*?[")) {
        glob_t matches = {0};
        int result = glob(pattern, 0, stops_listing, &matches);
        ok = result == 0 || result == GLOB_NOMATCH ||
             value_refuse(error, "cannot list %s: %s", pattern, strerror(errno));
        for (size_t i = 0; ok && i < matches.gl_pathc; i++)
            ok = include_file(source, matches.gl_pathv[i], error);
        globfree(&matches);
    } else {
        ok = include_file(source, pattern, error);
    }
    mem_free(pattern);
    return ok;
}

static void hint_at_comment(const Str *words, size_t count, Buf *error) {
    for (size_t i = 1; i < count; i++) {
        if (words[i].len == 0 || words[i].ptr[0] != '#') continue;
        buf_append(error,
                   STR(" (a comment after a directive needs a space on each side of its #)"));
        return;
    }
}

/* A failure names the directive and never its value, which may be a secret. */
static bool run_line(const Source *source, const Line *line, Buf *error) {
    Str name = line->words[0];
    const Str *words = line->words + 1;
    size_t count = line->count - 1;
    SettingEntry *entry = registry_find(name);
    const Directive *directive = entry ? NULL : directive_find(name);
    if (!entry && !directive && !str_is(name, "include")) {
        if (grammar_name_in(name).len == name.len)
            return strays_add(line->words, line->count, source->origin, error);
        unknown_explain(name, error);
        return false;
    }
    loads_modules |= str_is(name, "loadmodule");

    buf_printf(error, "%.*s: ", STR_ARG(name));
    if (directive) return directive_accept(directive, words, count, source->origin, error);
    if (!entry) return include(source, words, count, error);
    if (source->includer) entry->included = true;
    bool is_repeat = entry->is_given;
    entry->is_given = true;
    if (value_parse_directive(entry->row, words, count, is_repeat, error)) return true;
    hint_at_comment(words, count, error);
    return false;
}

/* Each level writes its part of the message before it tries, and takes it back on success. */
static bool load_text(const Source *source, Str rest, Buf *error) {
    Str mark = str_head(rest, 2);
    if (str_equal(mark, STR("\xFF\xFE")) || str_equal(mark, STR("\xFE\xFF")))
        return value_refuse(error, "%s: the text is UTF-16; save it as UTF-8", source->name);

    size_t start = error->len;
    Line line = {0};
    Str text;
    Str ending;
    bool ok = true;
    for (size_t number = 1; ok && grammar_next_line(&rest, &text, &ending); number++) {
        buf_printf(error, "%s:%zu: ", source->name, number);
        if (memchr(text.ptr, '\0', text.len))
            ok = value_refuse(error, "a NUL byte: the file is damaged, or UTF-16 and not UTF-8");
        else if (!grammar_split_line(&line, text))
            ok = value_refuse(error, "unbalanced quotes, or text right after a closing quote");
        else ok = line.count == 0 || run_line(source, &line, error);
        if (ok) error->len = start;
    }
    grammar_free_line(&line);
    return ok;
}

static bool refuse_unreadable(const Source *source, Buf *error) {
    if (errno == EFBIG)
        return value_refuse(error, "%s is larger than %d MiB", source->name,
                            MAX_CONFIG_FILE_BYTES / MIB);
    return value_refuse(error, "cannot read %s: %s", source->name, strerror(errno));
}

static bool load_file(Source *source, Buf *text, Buf *error) {
    if (stat(source->name, &source->status) != 0) return refuse_unreadable(source, error);
    for (const Source *outer = source->includer; outer; outer = outer->includer)
        if (outer->status.st_dev == source->status.st_dev &&
            outer->status.st_ino == source->status.st_ino)
            return value_refuse(error, "%s includes itself", source->name);
    if (!file_read(source->name, MAX_CONFIG_FILE_BYTES, text))
        return refuse_unreadable(source, error);
    return load_text(source, buf_str(text), error);
}

// NOLINTEND(misc-no-recursion)

static bool load_main_file(const char *path, Buf *error) {
    Source source = {.name = path, .origin = ORIGIN_FILE};
    /* The path is fixed first, because the file may change the directory. */
    char directory[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        return refuse_unreadable(&source, error);
    while (strncmp(path, "./", 2) == 0) path += 2;
    file_path.len = 0;
    buf_printf(&file_path, "%s%s%s", directory, strlen(directory) > 1 ? "/" : "", path);

    Buf text = {0};
    bool ok = load_file(&source, &text, error);
    rewrite_note_file(buf_str(&text));
    buf_free(&text);
    return ok;
}

static bool load_standard_input(Buf *error) {
    Source source = {.name = "standard input", .origin = ORIGIN_COMMAND_LINE};
    Buf text = {0};
    bool ok = file_read_descriptor(STDIN_FILENO, MAX_CONFIG_FILE_BYTES, &text)
                  ? load_text(&source, buf_str(&text), error)
                  : refuse_unreadable(&source, error);
    buf_free(&text);
    return ok;
}

static bool is_option(const char *argument) { return strncmp(argument, "--", 2) == 0; }

/* Whether the next argument is this one's value, even if it begins with dashes. Not so for
 * "--port 6380" given as one argument, nor for the two options that may stand alone. */
static bool awaits_value(const char *argument) {
    return is_option(argument) && !strpbrk(argument, " \t") &&
           strcasecmp(argument, "--save") != 0 && strcasecmp(argument, "--sentinel") != 0;
}

/* An option is a line whose words the shell has already split. */
static bool load_options(char **at, char **end, Buf *error) {
    const Source source = {.name = "command line", .origin = ORIGIN_COMMAND_LINE};
    size_t start = error->len;
    Line line = {0};
    bool ok = true;
    while (ok && at < end) {
        buf_printf(error, "%s: ", source.name);
        if (!is_option(*at) || !grammar_split_value(&line, str_from(*at + 2)) || line.count == 0) {
            ok = value_refuse(error, "expected an option such as --port 6380; a config file must "
                                     "be the first argument");
            break;
        }
        if (awaits_value(*at++) && at < end) grammar_add_word(&line, str_from(*at++));
        while (at < end && !is_option(*at)) grammar_add_word(&line, str_from(*at++));
        ok = run_line(&source, &line, error);
        if (ok) error->len = start;
    }
    grammar_free_line(&line);
    return ok;
}

static bool load_all(char **at, char **end, Buf *error) {
    if (at < end && (*at)[0] != '-' && !load_main_file(*at++, error)) return false;

    bool dash_first = at < end && strcmp(*at, "-") == 0;
    at += dash_first;
    bool dash_last = end - at >= 2 && strcmp(end[-1], "-") == 0 && !awaits_value(end[-2]);
    end -= dash_last;
    if ((dash_first || dash_last) && !load_standard_input(error)) return false;

    return load_options(at, end, error);
}

bool config_load(int argc, char **argv, Buf *error) {
    included_files = 0;
    loads_modules = false;
    bool ok = load_all(argv, argv + argc, error);
    return (loads_modules || strays_check(error)) && ok;
}

void config_log_warnings(void) {
    inert_log_warnings();
    directive_log_warnings();
}

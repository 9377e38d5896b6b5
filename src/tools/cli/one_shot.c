/* The words of the command line pass through --quoted-input, -x or -X, and --eval, in that order.
 */
#include "tools/cli/one_shot.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "tools/cli/help.h"
#include "tools/cli/shell.h"
#include "tools/cli/stdin.h"

typedef struct {
    Phrase words;
    Buf unquoted, input;
} Given;

static bool take_words(Given *given, const Options *options) {
    CommandLine line = options->words;
    Buf *unquoted = &given->unquoted;
    /* With room for all of them, the buffer does not move under the first. */
    size_t room = 1;
    for (int i = 0; i < line.count; i++) room += strlen(line.items[i]);
    if (options->has_quoted_words) buf_reserve(unquoted, room);

    for (int i = 0; i < line.count; i++) {
        Str word = str_from(line.items[i]);
        if (options->has_quoted_words) {
            size_t start = unquoted->len;
            if (!phrase_unquote(unquoted, word))
                return tool_complain("argument %d is not one quoted string", i + 1);
            word = str_skip(buf_str(unquoted), start);
        }
        phrase_add(&given->words, word);
    }
    return true;
}

static bool take_stdin(Given *given, const Options *options) {
    if (!options->appends_stdin && !options->stdin_tag) return true;
    Phrase *words = &given->words;
    size_t at = 0;
    if (options->appends_stdin) {
        at = words->argc;
        phrase_add(words, STR(""));
    } else {
        while (at < words->argc && !str_equal(words->argv[at], str_from(options->stdin_tag))) at++;
        if (at == words->argc) return tool_complain("no argument is -X's tag");
    }
    if (!file_read_descriptor(STDIN_FILENO, STDIN_MAX_BYTES, &given->input))
        return tool_complain("cannot read stdin: %s", strerror(errno));
    words->argv[at] = buf_str(&given->input);
    return true;
}

static bool run_command(Talk *talk, const Phrase *command) {
    talk->stops_at_error = talk->options->stops_at_error;
    return talk_run(talk, command->argv, command->argc, talk->options->repeat) == TALK_DONE &&
           talk_listen(talk) == TALK_DONE;
}

typedef struct {
    Talk *talk;
    const Phrase *words;
} Script;

/* The words are keys up to the first comma, and arguments after it. The file is read anew whenever
 * the debugger restarts. */
static bool start_script(void *context) {
    Talk *talk = ((Script *)context)->talk;
    const Phrase *words = ((Script *)context)->words;
    const Options *options = talk->options;
    Buf source = {0};
    bool is_read = file_read(options->script_path, STDIN_MAX_BYTES, &source) ||
                   tool_complain("cannot read %s: %s", options->script_path, strerror(errno));
    Str text = buf_str(&source);
    if (!is_read || !stdin_skip_mark(&text, options->script_path)) {
        buf_free(&source);
        return false;
    }
    size_t key_count = 0;
    while (key_count < words->argc && !str_is(words->argv[key_count], ",")) key_count++;

    char digits[NUMBER_MAX_LEN];
    Phrase eval = {0};
    phrase_add(&eval, STR("EVAL"));
    phrase_add(&eval, text);
    phrase_add(&eval, (Str){digits, number_format_unsigned(digits, key_count)});
    for (size_t i = 0; i < words->argc; i++)
        if (i != key_count) phrase_add(&eval, words->argv[i]);

    bool ok = options->debugs ? talk_debug(talk, &eval, options->debugs_in_sync)
                              : run_command(talk, &eval);
    phrase_free(&eval);
    buf_free(&source);
    return ok;
}

static bool run(Talk *talk, const Phrase *words) {
    Script script = {talk, words};
    if (talk->options->script_path)
        return start_script(&script) &&
               (!talk->options->debugs || shell_run(talk, start_script, &script));
    ASSERT(words->argc > 0);
    if (help_is_asked(words->argv[0])) return help_print(words->argv + 1, words->argc - 1);
    return run_command(talk, words);
}

bool one_shot_run(Talk *talk) {
    Given given = {0};
    bool ok = take_words(&given, talk->options) && take_stdin(&given, talk->options) &&
              run(talk, &given.words);
    phrase_free(&given.words);
    buf_free(&given.unquoted);
    buf_free(&given.input);
    return ok;
}

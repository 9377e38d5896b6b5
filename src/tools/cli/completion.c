/* Candidates are gathered as words of a Phrase, which borrow from the command table. */
#include "tools/cli/completion.h"

#include <ctype.h>
#include <stdlib.h>

#include "exec/command.h"
#include "exec/syntax.h"
#include "tools/cli/help.h"
#include "tools/cli/phrase.h"

typedef struct {
    Str start; /* of the word that is being typed */
    Phrase found;
} Search;

static size_t shared_len(Str a, Str b) {
    size_t len = 0;
    while (len < MIN(a.len, b.len) && tolower((uint8_t)a.ptr[len]) == tolower((uint8_t)b.ptr[len]))
        len++;
    return len;
}

static void offer(Search *search, Str word) {
    if (word.len == 0 || shared_len(search->start, word) < search->start.len) return;
    for (size_t i = 0; i < search->found.argc; i++)
        if (str_equal(search->found.argv[i], word)) return;
    phrase_add(&search->found, word);
}

static void offer_commands(Search *search, const Command *first) {
    for (const Command *each = first; each; each = each->next) {
        const char *bar = strchr(each->row.name, '|');
        offer(search, str_from(bar ? bar + 1 : each->row.name));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the command table bounds it
static void offer_keywords(Search *search, const Argument *first) {
    for (const Argument *each = first; each; each = each->next) {
        offer(search, each->token);
        offer_keywords(search, each->children);
    }
}

/* `argv` are the whole words before the one that is being typed. */
static void gather(Search *search, const Str *argv, size_t argc) {
    static const char *const own[] = {"help", "connect", "clear", "exit"};
    if (argc == 0)
        for (size_t i = 0; i < COUNT_OF(own); i++) offer(search, str_from(own[i]));

    bool is_topic = argc > 0 && help_is_asked(argv[0]);
    argv += is_topic;
    argc -= is_topic;
    const Command *command = argc > 0 ? command_resolve(argv, argc) : NULL;
    if (is_topic && argc == 0 && search->start.len > 0 && search->start.ptr[0] == '@') {
        search->start = str_skip(search->start, 1);
        for (const Command *each = command_first(); each; each = each->next)
            offer(search, str_from(each->group));
    } else if (argc == 0) {
        offer_commands(search, command_first());
    } else if (command && command->subcommands) {
        offer_commands(search, command->subcommands);
    } else if (command && !is_topic) {
        Argument *arguments = syntax_parse(command->row.syntax);
        offer_keywords(search, arguments);
        syntax_free(arguments);
    }
}

static void write_in_case(Buf *out, Str word, bool is_lower) {
    for (size_t i = 0; i < word.len; i++)
        buf_append_char(out, (char)(is_lower ? tolower(word.ptr[i]) : toupper(word.ptr[i])));
}

static int compare_words(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static void write_listing(Buf *out, Phrase *words, size_t screen_columns, bool is_lower) {
    qsort(words->argv, words->argc, sizeof(Str), compare_words);
    size_t width = 0;
    for (size_t i = 0; i < words->argc; i++) width = MAX(width, words->argv[i].len + 2);
    size_t per_row = MAX(screen_columns / MAX(width, 1), 1);
    for (size_t i = 0; i < words->argc; i++) {
        write_in_case(out, words->argv[i], is_lower);
        if ((i + 1) % per_row == 0 || i + 1 == words->argc) buf_append_char(out, '\n');
        else buf_printf(out, "%*s", (int)(width - words->argv[i].len), "");
    }
}

Completion completion_of(Str typed, size_t screen_columns) {
    Completion completion = {0};
    Phrase line = phrase_split(typed);
    if (typed.len == 0 || typed.ptr[typed.len - 1] == ' ' || line.argc == 0)
        phrase_add(&line, STR(""));
    size_t skipped = phrase_prefix_len(&line);
    Str start = line.argv[line.argc - 1];
    bool is_lower = start.len > 0 && !isupper((uint8_t)start.ptr[0]);
    Search search = {.start = start};
    if (!line.is_unbalanced) gather(&search, line.argv + skipped, line.argc - skipped - 1);

    Phrase *found = &search.found;
    if (found->argc > 0) {
        Str shared = found->argv[0];
        for (size_t i = 1; i < found->argc; i++) shared.len = shared_len(shared, found->argv[i]);
        write_in_case(&completion.addition, str_skip(shared, search.start.len), is_lower);
        if (found->argc == 1) buf_append_char(&completion.addition, ' ');
        else write_listing(&completion.listing, found, screen_columns, is_lower);
    }
    phrase_free(found);
    phrase_free(&line);
    return completion;
}

void completion_free(Completion *completion) {
    buf_free(&completion->addition);
    buf_free(&completion->listing);
}

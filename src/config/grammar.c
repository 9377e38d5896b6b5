/* The grammar of a config file. */
#include "config/grammar.h"

#include <ctype.h>

#include "base/mem.h"
#include "base/words.h"

Str grammar_skip_mark(Str text) {
    Str mark = STR("\xEF\xBB\xBF");
    return str_equal(str_head(text, mark.len), mark) ? str_skip(text, mark.len) : text;
}

bool grammar_next_line(Str *text, Str *line, Str *ending) {
    if (text->len == 0) return false;
    size_t len = 0;
    while (len < text->len && text->ptr[len] != '\n' && text->ptr[len] != '\r') len++;
    *line = str_head(*text, len);
    *ending = str_head(str_skip(*text, len), 2);
    if (!str_equal(*ending, STR("\r\n"))) *ending = str_head(*ending, 1);
    *text = str_skip(*text, len + ending->len);
    return true;
}

static bool is_name_character(char byte) {
    return isalnum((unsigned char)byte) || byte == '-' || byte == '_' || byte == '.';
}

Str grammar_name_in(Str word) {
    size_t len = 0;
    while (len < word.len && is_name_character(word.ptr[len])) len++;
    return str_head(word, len);
}

void grammar_add_word(Line *line, Str word) {
    if (line->count == line->capacity) {
        line->capacity = MAX(8, 2 * line->capacity);
        line->words = mem_resize_array(line->words, line->capacity, sizeof(Str));
    }
    line->words[line->count++] = word;
}

/* After a directive, a '#' must stand alone to begin a comment, because a password or its hash may
 * begin with one. */
static bool is_comment(Str rest, bool whole_line) {
    rest = words_skip_space(rest);
    if (rest.len == 0 || rest.ptr[0] != '#') return false;
    return whole_line || rest.len == 1 || rest.ptr[1] == ' ' || rest.ptr[1] == '\t';
}

static bool split(Line *line, Str text, bool may_have_comment) {
    line->count = 0;
    line->comment = STR("");
    char *out = buf_reserve(&line->bytes, text.len + 1);
    while (!may_have_comment || !is_comment(text, line->count == 0)) {
        Str word;
        WordsResult result = words_next(&text, out, &word);
        if (result != WORDS_FOUND) return result == WORDS_END;
        grammar_add_word(line, word);
        out += word.len;
    }
    line->comment = text;
    return true;
}

bool grammar_split_line(Line *line, Str text) {
    /* Files that were joined end to end have marks in the middle. */
    return split(line, grammar_skip_mark(text), true);
}

bool grammar_split_value(Line *line, Str text) { return split(line, text, false); }

void grammar_free_line(Line *line) {
    mem_free(line->words);
    buf_free(&line->bytes);
    *line = (Line){0};
}

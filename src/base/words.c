/* Redis's quoting. A word may begin bare and go on in quotes, but a closing quote must end it.
 * Double quotes take C's escapes and \xHH, and single quotes only \'. A NUL ends the line. */
#include "base/words.h"

#include <ctype.h>

static const char escape_letters[] = "nrtba";
static const char escape_bytes[] = "\n\r\t\b\a";

/* The byte at `index`, or NUL past the end. */
static char peek(Str text, size_t index) {
    if (index >= text.len) return '\0';
    return text.ptr[index];
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* Not every space does: a vertical tab or a form feed is only skipped between words. */
static bool ends_bare_word(char byte) { return !byte || strchr(" \t\r\n\"'", byte); }

static int hex_value(char digit) {
    if (!isxdigit((unsigned char)digit)) return -1;
    return digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10;
}

/* Decodes the first character of quoted text, and returns how many bytes spelled it. */
static size_t unescape(Str text, char quote, char *out) {
    *out = text.ptr[0];
    char next = peek(text, 1);
    if (*out != '\\' || !next || (quote == '\'' && next != quote)) return 1;

    int high = hex_value(peek(text, 2));
    int low = hex_value(peek(text, 3));
    if (next == 'x' && high >= 0 && low >= 0) {
        *out = (char)(high * 16 + low);
        return 4;
    }
    const char *letter = strchr(escape_letters, next);
    *out = (char)(letter ? escape_bytes[letter - escape_letters] : next);
    return 2;
}

Str words_skip_space(Str line) {
    while (is_space(peek(line, 0))) line = str_skip(line, 1);
    return line;
}

WordsResult words_next(Str *line, char *out, Str *word) {
    Str rest = words_skip_space(*line);
    if (!peek(rest, 0)) return WORDS_END;

    size_t len = 0;
    for (; !ends_bare_word(peek(rest, 0)); rest = str_skip(rest, 1)) out[len++] = rest.ptr[0];

    char quote = peek(rest, 0);
    if (quote == '"' || quote == '\'') {
        rest = str_skip(rest, 1);
        while (peek(rest, 0) != quote) {
            if (!peek(rest, 0)) return WORDS_UNBALANCED;
            rest = str_skip(rest, unescape(rest, quote, &out[len++]));
        }
        rest = str_skip(rest, 1);
        if (peek(rest, 0) && !is_space(rest.ptr[0])) return WORDS_UNBALANCED;
    }
    *line = rest;
    *word = (Str){out, len};
    return WORDS_FOUND;
}

static bool is_printable(char byte) { return byte >= ' ' && byte <= '~'; }

static bool needs_quotes(Str word) {
    for (size_t i = 0; i < word.len; i++)
        if (!is_printable(word.ptr[i]) || strchr(" \"'#", word.ptr[i])) return true;
    return word.len == 0;
}

void words_quote(Buf *out, Str word) {
    if (needs_quotes(word)) words_quote_always(out, word);
    else buf_append(out, word);
}

void words_quote_always(Buf *out, Str word) {
    buf_append_char(out, '"');
    words_escape(out, word);
    buf_append_char(out, '"');
}

void words_escape(Buf *out, Str word) {
    for (size_t i = 0; i < word.len; i++) {
        char byte = word.ptr[i];
        const char *control = memchr(escape_bytes, byte, sizeof escape_bytes - 1);
        if (byte == '"' || byte == '\\') buf_printf(out, "\\%c", byte);
        else if (control) buf_printf(out, "\\%c", escape_letters[control - escape_bytes]);
        else if (is_printable(byte)) buf_append_char(out, byte);
        else buf_printf(out, "\\x%02x", (unsigned char)byte);
    }
}

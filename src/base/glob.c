/* Glob matching without backtracking.
 *
 * Stars cut a pattern into parts, and each token of a part stands for one byte of text. The first
 * part must match at the start of the text, and the last at its end. Any other may as well take the
 * leftmost place where it fits, which leaves the most for the rest, so no choice is ever undone.
 * That place is found by memmem if the part is plain text, and by the Shift-And automaton if not.
 * The pattern is read only as far as there is text left to match. */
#include "base/glob.h"

enum { WORD_BITS = 64, BYTE_VALUES = 256, MAX_WORDS = GLOB_MAX_WILD_WIDTH / WORD_BITS };

static const size_t NOWHERE = SIZE_MAX;

/* A byte's place in the order of ranges, where Redis puts the bytes above 127 first. */
static unsigned rank_of(char byte, bool nocase) {
    if (nocase && byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
    return (unsigned char)byte ^ 0x80U;
}

/* The bytes that a token accepts: those whose ranks are listed, or all the others. */
typedef struct {
    uint64_t listed[BYTE_VALUES / WORD_BITS];
    bool negated;
} Token;

static void token_list(Token *token, char first, char last, bool nocase) {
    bool reversed = rank_of(first, false) > rank_of(last, false);
    unsigned low = rank_of((char)(reversed ? last : first), nocase);
    unsigned high = rank_of((char)(reversed ? first : last), nocase);
    for (unsigned word = low / WORD_BITS; word <= high / WORD_BITS; word++) {
        uint64_t bits = UINT64_MAX;
        if (word == low / WORD_BITS) bits &= UINT64_MAX << low % WORD_BITS;
        if (word == high / WORD_BITS) bits &= UINT64_MAX >> (WORD_BITS - 1 - high % WORD_BITS);
        token->listed[word] |= bits;
    }
}

static bool token_accepts(const Token *token, unsigned rank) {
    return (token->listed[rank / WORD_BITS] >> rank % WORD_BITS & 1) != token->negated;
}

static char take_byte(Str *pattern) {
    char byte = *pattern->ptr;
    *pattern = str_skip(*pattern, 1);
    return byte;
}

static bool take_if(Str *pattern, char byte) {
    if (pattern->len == 0 || *pattern->ptr != byte) return false;
    take_byte(pattern);
    return true;
}

/* Takes a byte that stands for itself. A backslash at the very end is one. */
static void take_literal(Str *pattern, Token *token, bool nocase) {
    if (pattern->len > 1) take_if(pattern, '\\');
    char byte = take_byte(pattern);
    token_list(token, byte, byte, nocase);
}

/* Takes what follows a `[`. The end of the pattern closes a class too. */
static void take_class(Str *pattern, Token *token, bool nocase) {
    token->negated = take_if(pattern, '^');
    while (pattern->len > 0 && !take_if(pattern, ']')) {
        const char *at = pattern->ptr;
        if (pattern->len >= 3 && at[0] != '\\' && at[1] == '-') {
            token_list(token, at[0], at[2], nocase);
            *pattern = str_skip(*pattern, 3);
        } else {
            take_literal(pattern, token, nocase);
        }
    }
}

static Token take_token(Str *pattern, bool nocase) {
    Token token = {0};
    if (take_if(pattern, '?')) token.negated = true;
    else if (take_if(pattern, '[')) take_class(pattern, &token, nocase);
    else take_literal(pattern, &token, nocase);
    return token;
}

static bool is_plain(char byte) { return byte != '?' && byte != '[' && byte != '\\'; }

static bool at_part_end(Str pattern) { return pattern.len == 0 || *pattern.ptr == '*'; }

static size_t take_stars(Str *pattern) {
    size_t count = 0;
    while (take_if(pattern, '*')) count++;
    return count;
}

bool glob_is_open_ended(Str pattern) {
    while (pattern.len > 0) {
        if (take_stars(&pattern) == 0) take_token(&pattern, false);
        else if (pattern.len == 0) return true;
    }
    return false;
}

/* Takes one part off the pattern, and what it matches off the front of the text. */
ALWAYS_INLINE bool take_match(Str *pattern, Str *text, bool nocase) {
    while (!at_part_end(*pattern)) {
        if (text->len == 0) return false;
        unsigned rank = rank_of(take_byte(text), nocase);
        if (is_plain(*pattern->ptr)) {
            if (rank_of(take_byte(pattern), nocase) != rank) return false;
        } else {
            Token token = take_token(pattern, nocase);
            if (!token_accepts(&token, rank)) return false;
        }
    }
    return true;
}

static bool matches_front(Str pattern, Str text, bool nocase) {
    return take_match(&pattern, &text, nocase);
}

typedef struct {
    Str source;
    size_t width; /* in tokens */
    size_t class_bytes;
    bool is_wild; /* has any token but a plain byte */
} Part;

/* Takes one part off the pattern, but gives up once it is wider than `max_width`. */
ALWAYS_INLINE Part take_part(Str *pattern, size_t max_width) {
    Part part = {.source = *pattern};
    for (; !at_part_end(*pattern) && part.width <= max_width; part.width++) {
        Str before = *pattern;
        if (is_plain(*before.ptr)) {
            take_byte(pattern);
            continue;
        }
        take_token(pattern, false);
        part.is_wild = true;
        if (*before.ptr == '[') part.class_bytes += before.len - pattern->len;
    }
    part.source.len -= pattern->len;
    return part;
}

/* Up to 64 tokens of an automaton, with a bit for each. */
typedef struct {
    uint64_t listed[BYTE_VALUES]; /* by rank */
    uint64_t negated;
    uint64_t matched; /* the tokens that end a match of the part so far, at the current byte */
} Stage;

static void stage_build(Stage *stage, Str *source, bool nocase) {
    *stage = (Stage){0};
    for (uint64_t bit = 1; bit && source->len > 0; bit <<= 1) {
        Token token = take_token(source, nocase);
        if (token.negated) stage->negated |= bit;
        for (size_t word = 0; word < COUNT_OF(token.listed); word++)
            for (uint64_t left = token.listed[word]; left; left &= left - 1)
                stage->listed[word * WORD_BITS + (size_t)__builtin_ctzll(left)] |= bit;
    }
}

/* Where a part first fits in a text that is at least as wide. Only a pattern past the limit has
 * tokens that the automaton cannot hold: those are tried wherever the others match. */
static NOINLINE size_t find_wild(Part part, Str text, bool nocase) {
    Stage stages[MAX_WORDS];
    size_t width = MIN(part.width, GLOB_MAX_WILD_WIDTH), last = (width - 1) / WORD_BITS;
    Str surplus = part.source;
    for (size_t i = 0; i <= last; i++) stage_build(&stages[i], &surplus, nocase);

    for (size_t end = 1; end <= text.len; end++) {
        unsigned rank = rank_of(text.ptr[end - 1], nocase);
        uint64_t carry = 1;
        for (Stage *stage = stages; stage <= stages + last; stage++) {
            uint64_t advanced = stage->matched << 1 | carry;
            carry = stage->matched >> (WORD_BITS - 1);
            stage->matched = advanced & (stage->listed[rank] ^ stage->negated);
        }
        bool found = stages[last].matched >> (width - 1) % WORD_BITS & 1;
        if (found && matches_front(surplus, str_skip(text, end), nocase)) return end - width;
    }
    return NOWHERE;
}

/* Where plain bytes first occur in a text that is at least as long. */
static size_t find_plain(Str bytes, Str text) {
    /* Most keys are over before memmem would have set up its tables. */
    if (text.len > CACHE_LINE) {
        const char *found = memmem(text.ptr, text.len, bytes.ptr, bytes.len);
        return found ? (size_t)(found - text.ptr) : NOWHERE;
    }
    size_t last = bytes.len - 1;
    for (size_t at = 0; at + last < text.len; at++)
        if (text.ptr[at] == bytes.ptr[0] && text.ptr[at + last] == bytes.ptr[last] &&
            memcmp(text.ptr + at, bytes.ptr, last) == 0)
            return at;
    return NOWHERE;
}

ALWAYS_INLINE bool match(Str pattern, Str text, bool nocase) {
    if (text.len == 0) return pattern.len == 0 || str_equal(pattern, STR("*"));
    if (!take_match(&pattern, &text, nocase)) return false;
    if (pattern.len == 0) return text.len == 0;

    for (int parts = 1;; parts++) {
        take_stars(&pattern);
        if (pattern.len == 0) return true;
        Part part = take_part(&pattern, text.len);
        if (part.width > text.len || parts > GLOB_MAX_PARTS) return false;
        if (pattern.len == 0)
            return matches_front(part.source, str_skip(text, text.len - part.width), nocase);
        size_t at =
            part.is_wild || nocase ? find_wild(part, text, nocase) : find_plain(part.source, text);
        if (at == NOWHERE) return false;
        text = str_skip(text, at + part.width);
    }
}

bool glob_match(Str pattern, Str text) { return match(pattern, text, false); }

bool glob_match_nocase(Str pattern, Str text) { return match(pattern, text, true); }

bool glob_is_acceptable(Str pattern) {
    size_t syntax_bytes = 0;
    /* Matching reads one part past GLOB_MAX_PARTS, and no further. */
    for (int parts = 0; parts <= GLOB_MAX_PARTS + 1 && pattern.len > 0; parts++) {
        Part part = take_part(&pattern, SIZE_MAX);
        bool is_searched = parts > 0 && pattern.len > 0;
        if (is_searched && part.is_wild && part.width > GLOB_MAX_WILD_WIDTH) return false;
        syntax_bytes += part.class_bytes + take_stars(&pattern);
    }
    return syntax_bytes <= GLOB_MAX_SYNTAX_BYTES;
}

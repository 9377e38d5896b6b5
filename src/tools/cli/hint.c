/* The typed words are followed through the command's tree of arguments, without ever going back.
 * Where they run out, each level writes what it has left. As in the commands themselves,
 * neighbouring options may come in any order, and a keyword wins over a value. */
#include "tools/cli/hint.h"

#include "exec/command.h"
#include "exec/syntax.h"
#include "tools/cli/phrase.h"

typedef struct {
    const Str *words;
    size_t count; /* of those yet to be followed */
    Buf *out;     /* each item in it has a space before it */
} Trail;

static bool has_type(const Argument *argument, const char *type) {
    return strcmp(argument->type, type) == 0;
}

// NOLINTBEGIN(misc-no-recursion): the command table bounds it

/* ---- Writing ---- */

static void write_argument(Buf *out, const Argument *argument, bool is_repeat);

/* The space goes before an opening bracket, and not after it. */
static void write_word(Buf *out, Str word) {
    if (out->len == 0 || !strchr("[<", out->ptr[out->len - 1])) buf_append_char(out, ' ');
    buf_append(out, word);
}

/* All but the keyword at its head. */
static void write_body(Buf *out, const Argument *argument, bool is_bracketed) {
    bool is_choice = has_type(argument, "oneof");
    if (!argument->children && !has_type(argument, "pure-token")) write_word(out, argument->name);
    if (is_choice && !is_bracketed) write_word(out, STR("<"));
    for (const Argument *child = argument->children; child; child = child->next) {
        write_argument(out, child, false);
        if (is_choice && child->next) write_word(out, STR("|"));
    }
    if (is_choice && !is_bracketed) buf_append_char(out, '>');
}

/* A repeat is of an argument that has come at least once, and so is optional. */
static void write_argument(Buf *out, const Argument *argument, bool is_repeat) {
    bool has_token = argument->token.len > 0 && (!is_repeat || argument->multiple_token);
    bool is_optional = argument->optional || is_repeat;
    bool is_group = argument->multiple && (argument->children || argument->multiple_token);
    if (is_optional || is_group) write_word(out, is_optional ? STR("[") : STR("<"));
    if (has_token) write_word(out, argument->token);
    write_body(out, argument, (is_optional || is_group) && !has_token);
    if (is_group) buf_append_char(out, is_optional ? ']' : '>');
    if (argument->multiple) write_word(out, STR("..."));
    if (is_optional && !is_group) buf_append_char(out, ']');
}

/* ---- Following ---- */

typedef enum { FIT_NONE, FIT_VALUE, FIT_KEYWORD } Fit;

static Fit fit_of(const Argument *argument, Str word, bool is_repeat);

static Fit body_fit(const Argument *argument, Str word) {
    Fit best = argument->children ? FIT_NONE : FIT_VALUE;
    for (const Argument *child = argument->children; child; child = child->next) {
        Fit fit = fit_of(child, word, false);
        best = MAX(best, fit);
        if (!child->optional && has_type(argument, "block")) break;
    }
    return best;
}

/* How well the word would begin the argument. */
static Fit fit_of(const Argument *argument, Str word, bool is_repeat) {
    Str token = argument->token;
    if (token.len == 0 || (is_repeat && !argument->multiple_token)) return body_fit(argument, word);
    bool is_token = token.len == word.len && strncasecmp(token.ptr, word.ptr, word.len) == 0;
    return is_token ? FIT_KEYWORD : FIT_NONE;
}

static void take_word(Trail *trail) {
    trail->words++;
    trail->count--;
}

static bool follow_sequence(Trail *trail, const Argument *first);
static bool follow_argument(Trail *trail, const Argument *argument, bool is_repeat);

static bool follow_choice(Trail *trail, const Argument *first) {
    const Argument *chosen = NULL;
    Fit best = FIT_NONE;
    for (const Argument *each = first; each; each = each->next) {
        Fit fit = fit_of(each, trail->words[0], false);
        if (fit > best) chosen = each;
        best = MAX(best, fit);
    }
    if (!chosen) return false;
    Argument alone = *chosen;
    alone.next = NULL;
    return follow_sequence(trail, &alone);
}

/* One occurrence, which the next word fits. These return false if a word fits nowhere. */
static bool follow_argument(Trail *trail, const Argument *argument, bool is_repeat) {
    if (argument->token.len > 0 && (!is_repeat || argument->multiple_token)) take_word(trail);
    if (trail->count == 0) write_body(trail->out, argument, false);
    else if (has_type(argument, "block")) return follow_sequence(trail, argument->children);
    else if (has_type(argument, "oneof")) return follow_choice(trail, argument->children);
    else if (!has_type(argument, "pure-token")) take_word(trail);
    return true;
}

/* Where a sequence has got to. */
typedef struct {
    const Argument *next;   /* the first that has not been left behind */
    uint64_t used;          /* a bit for each from there on */
    const Argument *latest; /* of those that were followed and may still repeat, or NULL */
} Place;

/* The argument that the word goes on with: a repeat, one of the options ahead, or the required one
 * after those. */
static const Argument *pick(const Place *place, Str word) {
    const Argument *chosen = place->latest;
    Fit best = chosen ? fit_of(chosen, word, true) : FIT_NONE;
    uint64_t used = place->used;
    for (const Argument *each = place->next; each; each = each->next, used >>= 1) {
        Fit fit = used & 1 ? FIT_NONE : fit_of(each, word, false);
        if (fit > best) chosen = each;
        best = MAX(best, fit);
        if (!each->optional) break;
    }
    return best == FIT_NONE ? NULL : chosen;
}

/* An option that a keyword has picked leaves its neighbours open. Anything else passes them. */
static void advance(Place *place, const Argument *chosen, Str word) {
    size_t distance = 0;
    for (const Argument *each = place->next; each != chosen; each = each->next) distance++;
    bool is_in_any_order = chosen->optional && fit_of(chosen, word, false) == FIT_KEYWORD;
    if (is_in_any_order) {
        place->used |= 1ULL << distance;
    } else {
        place->next = chosen->next;
        place->used >>= distance + 1;
    }
    if (chosen->multiple) place->latest = chosen;
    else if (!is_in_any_order || (place->latest && !place->latest->multiple_token))
        place->latest = NULL;
}

static bool follow_sequence(Trail *trail, const Argument *first) {
    Place place = {.next = first};
    while (trail->count > 0) {
        const Argument *chosen = pick(&place, trail->words[0]);
        if (!chosen) {
            while (place.next && place.next->optional) place.next = place.next->next;
            return !place.next;
        }
        bool is_repeat = chosen == place.latest;
        if (!is_repeat) advance(&place, chosen, trail->words[0]);
        if (!follow_argument(trail, chosen, is_repeat)) return false;
    }
    if (place.latest) write_argument(trail->out, place.latest, true);
    for (; place.next; place.next = place.next->next, place.used >>= 1)
        if (!(place.used & 1)) write_argument(trail->out, place.next, false);
    return true;
}
// NOLINTEND(misc-no-recursion)

/* Leaves `out` empty if the words are not the start of the command. */
static bool write_rest(Buf *out, const Str *argv, size_t argc) {
    const Command *command = argc > 0 ? command_resolve(argv, argc) : NULL;
    if (!command) return false;
    size_t name_count = command->parent ? 2 : 1;
    Trail trail = {argv + name_count, argc - name_count, out};
    Argument *arguments = syntax_parse(command->row.syntax);
    bool fits = follow_sequence(&trail, arguments) && trail.count == 0;
    syntax_free(arguments);
    if (!fits) out->len = 0;
    return fits;
}

void hint_write(Buf *out, Str typed) {
    Phrase line = phrase_split(typed);
    size_t skipped = phrase_prefix_len(&line);
    bool is_amid_word = line.is_unbalanced || (typed.len > 0 && typed.ptr[typed.len - 1] != ' ');
    Buf hint = {0};
    if (line.argc > 0 && !write_rest(&hint, line.argv + skipped, line.argc - skipped) &&
        is_amid_word)
        write_rest(&hint, line.argv + skipped, line.argc - skipped - 1);
    if (hint.len > 0) buf_append(out, str_skip(buf_str(&hint), !is_amid_word));
    buf_free(&hint);
    phrase_free(&line);
}

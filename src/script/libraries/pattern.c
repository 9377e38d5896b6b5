/* A pattern has no alternatives and no repeated groups, so it is a row of steps, each of which a
 * match takes once. A repeat therefore keeps its own choice, backtracking is walking back along the
 * row, and which capture a bracket belongs to is known beforehand. */
#include "script/libraries/pattern.h"

#include <ctype.h>

#include "script/watchdog.h"

enum { LONG_SET_BYTES = 16 };

typedef enum {
    /* These take one byte, and may repeat. */
    TAKE_ANY,
    TAKE_BYTE,
    TAKE_CLASS,
    TAKE_SET,

    TAKE_BALANCED,
    TAKE_CAPTURED,
    AT_FRONTIER,
    AT_END,
    MARK_FROM,
    MARK_TO,
    FAULT,
    ACCEPT,
} Action;

/* ---- Compiling. Each function makes a step of the text at `*at`, and moves past it. ---- */

static PatternStep fault(const char *error) {
    return (PatternStep){FAULT, .text = str_from(error)};
}

static PatternStep advance(const char **at, size_t len, PatternStep step) {
    *at += len;
    return step;
}

/* The first member may be a `]`. */
static PatternStep read_set(const char **at, Action action) {
    const char *inside = *at + 1, *end = inside + (*inside == '^');
    for (const char *first = end; *end && (*end != ']' || end == first); end++)
        end += *end == '%' && end[1];
    if (!*end) return fault("malformed pattern (missing ']')");
    *at = end + 1;
    return (PatternStep){action, .text = {inside, (size_t)(end - inside)}};
}

static PatternStep read_opening(Pattern *pattern, const char **at) {
    if (pattern->capture_count == LUA_MAXCAPTURES) return fault("too many captures");
    bool is_position = (*at)[1] == ')';
    int capture = pattern->capture_count++;
    pattern->captures[capture].state = is_position ? PATTERN_POSITION : PATTERN_OPEN;
    return advance(at, 1 + is_position, (PatternStep){MARK_FROM, .capture = (uint8_t)capture});
}

static PatternStep read_closing(Pattern *pattern, const char **at) {
    int capture = pattern->capture_count - 1;
    while (capture >= 0 && pattern->captures[capture].state != PATTERN_OPEN) capture--;
    if (capture < 0) return fault("invalid pattern capture");
    pattern->captures[capture].state = PATTERN_CLOSED;
    return advance(at, 1, (PatternStep){MARK_TO, .capture = (uint8_t)capture});
}

static PatternStep read_escape(const Pattern *pattern, const char **at) {
    const char *letter = *at + 1;
    if (!*letter) return fault("malformed pattern (ends with '%')");
    *at += 2;
    if (*letter == 'f')
        return **at == '[' ? read_set(at, AT_FRONTIER) : fault("missing '[' after '%f' in pattern");
    if (*letter == 'b')
        return letter[1] && letter[2]
                   ? advance(at, 2, (PatternStep){TAKE_BALANCED, .text = {*at, 2}})
                   : fault("unbalanced pattern");
    if (!isdigit((unsigned char)*letter)) return (PatternStep){TAKE_CLASS, .text = {letter, 1}};
    int capture = *letter - '1';
    if (capture < 0 || capture >= pattern->capture_count ||
        pattern->captures[capture].state == PATTERN_OPEN)
        return fault("invalid capture index");
    return (PatternStep){TAKE_CAPTURED, .capture = (uint8_t)capture};
}

static PatternStep read_step(Pattern *pattern, const char **at) {
    const char *first = *at;
    switch (*first) {
    case '\0': return (PatternStep){.action = ACCEPT};
    case '(': return read_opening(pattern, at);
    case ')': return read_closing(pattern, at);
    case '%': return read_escape(pattern, at);
    case '[': return read_set(at, TAKE_SET);
    case '.': return advance(at, 1, (PatternStep){.action = TAKE_ANY});
    default: {
        Action action = *first == '$' && !first[1] ? AT_END : TAKE_BYTE;
        return advance(at, 1, (PatternStep){action, .text = {first, 1}});
    }
    }
}

void pattern_compile(Pattern *pattern, lua_State *lua, const char *text, Str subject) {
    size_t most_steps = strlen(text) + 1;
    pattern->lua = lua;
    pattern->subject = subject;
    pattern->capture_count = 0;
    pattern->steps = most_steps <= PATTERN_FEW_STEPS
                         ? pattern->few_steps
                         : lua_newuserdata(lua, most_steps * sizeof(PatternStep));
    for (PatternStep *step = pattern->steps;; step++) {
        *step = read_step(pattern, &text);
        if (step->action >= FAULT) return;
        if (step->action <= TAKE_SET &&
            (*text == '*' || *text == '+' || *text == '-' || *text == '?'))
            step->repeat = (uint8_t)*text++;
    }
}

/* ---- Single bytes ---- */

/* A capital stands for the other bytes, and what names no class for itself. */
ALWAYS_INLINE bool class_has(uint8_t name, uint8_t byte) {
    bool has;
    switch (name | 0x20) {
    case 'a': has = isalpha(byte); break;
    case 'c': has = iscntrl(byte); break;
    case 'd': has = isdigit(byte); break;
    case 'l': has = islower(byte); break;
    case 'p': has = ispunct(byte); break;
    case 's': has = isspace(byte); break;
    case 'u': has = isupper(byte); break;
    case 'w': has = isalnum(byte); break;
    case 'x': has = isxdigit(byte); break;
    case 'z': has = byte == 0; break;
    default: return byte == name;
    }
    return has == (name >= 'a');
}

ALWAYS_INLINE bool set_has(Str set, uint8_t byte) {
    const uint8_t *members = (const uint8_t *)set.ptr;
    bool is_negated = members[0] == '^', has = false;
    for (size_t i = is_negated; i < set.len && !has; i++) {
        uint8_t first = members[i];
        if (i + 2 < set.len && members[i + 1] == '-' && first != '%') {
            i += 2;
            has = first <= byte && byte <= members[i];
        } else {
            has = first == '%' ? class_has(members[++i], byte) : first == byte;
        }
    }
    return has != is_negated;
}

ALWAYS_INLINE bool takes(const PatternStep *step, const char *at, const char *end) {
    if (at == end) return false;
    if (step->action == TAKE_BYTE) return *at == *step->text.ptr;
    if (step->action == TAKE_CLASS) return class_has((uint8_t)*step->text.ptr, (uint8_t)*at);
    return step->action == TAKE_ANY || set_has(step->text, (uint8_t)*at);
}

/* ---- Steps. Each function returns where the subject goes on, or NULL. ---- */

static const char *take_repeated(lua_State *lua, PatternStep *step, const char *at,
                                 const char *end) {
    step->from = at + (step->repeat == '+');
    if (step->repeat == '?') at += takes(step, at, end);
    else if (step->repeat != '-')
        for (; takes(step, at, end); at++)
            if (UNLIKELY(step->text.len > LONG_SET_BYTES)) watchdog_poll(lua);
    step->to = at;
    return at >= step->from ? at : NULL;
}

/* A repeat's next choice: `-` takes a byte more, and the others give one back. */
static const char *retake(PatternStep *step, const char *end) {
    if (step->repeat == '-') return takes(step, step->to, end) ? ++step->to : NULL;
    return step->repeat && step->to > step->from ? --step->to : NULL;
}

static const char *take_balanced(const char *brackets, const char *at, const char *end) {
    if (at == end || *at != brackets[0]) return NULL;
    size_t depth = 1;
    for (at++; at < end && depth > 0; at++) {
        if (*at == brackets[1]) depth--;
        else depth += *at == brackets[0];
    }
    return depth == 0 ? at : NULL;
}

static const char *take_captured(const PatternCapture *capture, const char *at, const char *end) {
    if (capture->state == PATTERN_POSITION) return NULL;
    size_t len = (size_t)(capture->to - capture->from);
    return len <= (size_t)(end - at) && memcmp(capture->from, at, len) == 0 ? at + len : NULL;
}

/* A zero byte is taken to lie on either side of the subject. */
static bool is_frontier(Str set, Str subject, const char *at) {
    return !set_has(set, at > subject.ptr ? (uint8_t)at[-1] : 0) &&
           set_has(set, at < subject.ptr + subject.len ? (uint8_t)*at : 0);
}

ALWAYS_INLINE const char *take(Pattern *pattern, PatternStep *step, const char *at,
                               const char *end) {
    if (step->repeat) return take_repeated(pattern->lua, step, at, end);
    if (step->action <= TAKE_SET) return takes(step, at, end) ? at + 1 : NULL;
    PatternCapture *capture = &pattern->captures[step->capture];
    switch (step->action) {
    case TAKE_BALANCED: return take_balanced(step->text.ptr, at, end);
    case TAKE_CAPTURED: return take_captured(capture, at, end);
    case AT_FRONTIER: return is_frontier(step->text, pattern->subject, at) ? at : NULL;
    case AT_END: return at == end ? at : NULL;
    case MARK_FROM: return capture->from = at;
    case MARK_TO: return capture->to = at;
    default: luaL_error(pattern->lua, "%s", step->text.ptr); return NULL;
    }
}

ALWAYS_INLINE const char *match_at(Pattern *pattern, const char *at, const char *end) {
    for (PatternStep *step = pattern->steps; step->action != ACCEPT; step++) {
        at = take(pattern, step, at, end);
        if (!at) watchdog_poll(pattern->lua);
        while (!at && step > pattern->steps) at = retake(--step, end);
        if (!at) break;
    }
    return at;
}

Str pattern_search(Pattern *pattern, const char *first, const char *last) {
    const char *subject_end = pattern->subject.ptr + pattern->subject.len;
    for (const char *start = first; start <= last; start++) {
        const char *end = match_at(pattern, start, subject_end);
        if (end) return (Str){start, (size_t)(end - start)};
    }
    return (Str){0};
}

/* A recursive-descent parser for the syntax of commands:
 *
 *   sequence = { item ["..."] }
 *   item     = word | "[" choice "]" | "<" choice ">"
 *   choice   = sequence { "|" sequence }
 *
 * Its input is the command table, so the depth of recursion is no user's to choose. */
#include "exec/syntax.h"

#include <ctype.h>

#include "base/mem.h"

typedef struct {
    const char *suffix, *type;
} ValueKind;

static const ValueKind value_kinds[] = {
    {":key", "key"},        {":int", "integer"},     {":double", "double"},
    {":time", "unix-time"}, {":pattern", "pattern"},
};

/* The kind whose suffix ends a word at `at`, or NULL. */
static const ValueKind *kind_at(const char *at) {
    Str rest = {at, strcspn(at, " []<>|.")};
    for (size_t i = 0; i < COUNT_OF(value_kinds); i++)
        if (str_is(rest, value_kinds[i].suffix)) return &value_kinds[i];
    return NULL;
}

/* Skips spaces, and then `mark` if that is next. */
static bool take(const char **at, const char *mark) {
    *at += strspn(*at, " ");
    if (strncmp(*at, mark, strlen(mark)) != 0) return false;
    *at += strlen(mark);
    return true;
}

static Argument *argument_new(const char *type, Str name) {
    Argument *argument = mem_alloc(sizeof *argument);
    *argument = (Argument){.type = type, .name = name};
    return argument;
}

/* Returns NULL if no word is next. */
static Argument *parse_word(const char **at) {
    Str word = {*at, strcspn(*at, " []<>|.")};
    if (word.len == 0) return NULL;
    *at += word.len;

    bool is_keyword = true;
    for (size_t i = 0; i < word.len; i++) {
        const ValueKind *kind = kind_at(word.ptr + i);
        if (kind) return argument_new(kind->type, str_head(word, i));
        if (islower((unsigned char)word.ptr[i])) is_keyword = false;
    }
    if (!is_keyword) return argument_new(str_is(word, "key") ? "key" : "string", word);

    Argument *keyword = argument_new("pure-token", word);
    keyword->token = word;
    return keyword;
}

static Argument *group(const char *type, Argument *first) {
    Argument *parent = argument_new(type, first->name);
    parent->children = first;
    return parent;
}

static bool is_plain_keyword(const Argument *argument) {
    return strcmp(argument->type, "pure-token") == 0 && !argument->optional && !argument->multiple;
}

/* Makes one argument of a sequence. A keyword at its head becomes the token of the rest. */
static Argument *join(Argument *first) {
    ASSERT(first);
    if (!first->next) return first;
    if (!is_plain_keyword(first)) return group("block", first);

    Argument *rest = first->next;
    if (rest->next || rest->token.len || rest->optional) rest = group("block", rest);
    rest->token = first->token;
    if (rest->children) rest->name = first->name;
    mem_free(first);
    return rest;
}

// NOLINTBEGIN(misc-no-recursion)
static Argument *parse_sequence(const char **at);

static Argument *parse_choice(const char **at, const char *closer) {
    Argument *first = join(parse_sequence(at));
    for (Argument *last = first; take(at, "|"); last = last->next)
        last->next = join(parse_sequence(at));
    ASSERT(take(at, closer));
    return first->next ? group("oneof", first) : first;
}

static Argument *parse_item(const char **at) {
    if (take(at, "<")) return parse_choice(at, ">");
    if (!take(at, "[")) return parse_word(at);
    Argument *item = parse_choice(at, "]");
    item->optional = true;
    return item;
}

static Argument *parse_sequence(const char **at) {
    Argument *item = parse_item(at);
    if (!item) return NULL;
    if (take(at, "...")) {
        item->multiple = true;
        item->multiple_token = item->token.len > 0;
    }
    item->next = parse_sequence(at);
    return item;
}

void syntax_free(Argument *first) {
    if (!first) return;
    syntax_free(first->children);
    syntax_free(first->next);
    mem_free(first);
}
// NOLINTEND(misc-no-recursion)

Argument *syntax_parse(const char *syntax) {
    Argument *first = parse_sequence(&syntax);
    ASSERT(*syntax == '\0');
    return first;
}

void syntax_write_name(Buf *out, Str name) {
    for (size_t i = 0; i < name.len; i++)
        buf_append_char(out, (char)(name.ptr[i] == '|' ? ' ' : toupper(name.ptr[i])));
}

void syntax_write_arguments(Buf *out, const char *syntax) {
    if (*syntax) buf_append_char(out, ' ');
    while (*syntax) {
        const ValueKind *kind = kind_at(syntax);
        if (kind) syntax += strlen(kind->suffix);
        else buf_append_char(out, *syntax++);
    }
}

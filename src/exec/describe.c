/* One command's row, in the forms in which COMMAND gives it to clients. */
#include "exec/describe.h"

#include <ctype.h>

#include "exec/acl/command_set.h"
#include "exec/command_walk.h"
#include "exec/syntax.h"
#include "resp/fields.h"

#define AS_NAME(id, name) name,
static const char *const flag_names[] = {COMMAND_FLAGS(AS_NAME) "movablekeys"};
static const char *const key_flag_names[] = {KEY_FLAGS(AS_NAME)};
static const char *const argument_flag_names[] = {"optional", "multiple", "multiple_token"};

/* No row states this flag: it follows from the key specs. */
enum { MOVABLE_KEYS = 1 << (COUNT_OF(flag_names) - 1) };

static void reply_names(Reply *reply, const char *const *names, unsigned bits) {
    reply_set(reply, (size_t)__builtin_popcount(bits));
    for (; bits; bits &= bits - 1) reply_status(reply, names[__builtin_ctz(bits)]);
}

void describe_key_flags(Reply *reply, unsigned flags) { reply_names(reply, key_flag_names, flags); }

void describe_argument_flags(Reply *reply, unsigned flags) {
    reply_bulk_text(reply, "flags");
    reply_names(reply, argument_flag_names, flags);
}

static void reply_categories(Reply *reply, uint64_t bits) {
    reply_set(reply, (size_t)__builtin_popcountll(bits));
    Buf name = {0};
    for (; bits; bits &= bits - 1, name.len = 0) {
        buf_printf(&name, "@%s", acl_category_name((size_t)__builtin_ctzll(bits)));
        reply_status(reply, buf_cstr(&name));
    }
    buf_free(&name);
}

static size_t spec_count(const CommandRow *row) {
    size_t count = 0;
    while (count < COMMAND_MAX_KEY_SPECS && row->keys[count].kind) count++;
    return count;
}

/* ---- COMMAND INFO */

/* As many keys as one range can hold. */
static KeyPositions single_range(const CommandRow *row) {
    KeyPositions sum = {0};
    for (const KeySpec *spec = row->keys; spec < row->keys + spec_count(row); spec++) {
        bool is_range = spec->kind == SPEC_RANGE || spec->kind == SPEC_OR_LIST;
        KeyPositions next = {spec->first, spec->last, spec->step, false};
        describe_add_positions(&sum, is_range ? next : (KeyPositions){0});
    }
    return sum;
}

void describe_add_positions(KeyPositions *sum, KeyPositions next) {
    bool extends = sum->step == 1 && next.step == 1 && next.first == sum->last + 1;
    if (!next.first || (sum->first && !extends)) sum->are_movable = true;
    else if (extends) sum->last = next.last;
    else *sum = (KeyPositions){next.first, next.last, next.step, sum->are_movable};
}

/* Begins one step of the search for keys. Its `parameters` integer fields must follow. */
static void reply_search(Reply *reply, const char *step, const char *type, size_t parameters) {
    reply_bulk_text(reply, step);
    reply_map(reply, 2);
    reply_text_field(reply, "type", type);
    reply_bulk_text(reply, "spec");
    reply_map(reply, parameters);
}

void describe_search_unknown(Reply *reply, const char *step) {
    reply_search(reply, step, "unknown", 0);
}

void describe_search_start(Reply *reply, const char *keyword, int index) {
    reply_search(reply, "begin_search", keyword ? "keyword" : "index", keyword ? 2 : 1);
    if (keyword) reply_text_field(reply, "keyword", keyword);
    reply_integer_field(reply, keyword ? "startfrom" : "index", index);
}

void describe_search_count(Reply *reply, int count_index, int first, int step) {
    reply_search(reply, "find_keys", "keynum", 3);
    reply_integer_field(reply, "keynumidx", count_index);
    reply_integer_field(reply, "firstkey", first);
    reply_integer_field(reply, "keystep", step);
}

void describe_search_range(Reply *reply, int last, int step, int limit) {
    reply_search(reply, "find_keys", "range", 3);
    reply_integer_field(reply, "lastkey", last);
    reply_integer_field(reply, "keystep", step);
    reply_integer_field(reply, "limit", limit);
}

static void reply_key_spec(Reply *reply, const KeySpec *spec) {
    reply_map(reply, 3);
    reply_bulk_text(reply, "flags");
    describe_key_flags(reply, spec->flags);
    if (spec->kind == SPEC_UNKNOWN) {
        describe_search_unknown(reply, "begin_search");
        describe_search_unknown(reply, "find_keys");
        return;
    }
    describe_search_start(reply, spec->keyword, spec->first);
    int last = spec->last - (spec->last <= 0 ? 0 : spec->first);
    if (spec->kind == SPEC_COUNTED) describe_search_count(reply, 0, 1, spec->step);
    else describe_search_range(reply, last, spec->step, spec->kind == SPEC_HALF ? 2 : 0);
}

static void reply_key_specs(Reply *reply, const CommandRow *row) {
    reply_set(reply, spec_count(row));
    for (size_t i = 0; i < spec_count(row); i++) reply_key_spec(reply, &row->keys[i]);
}

static void reply_tips(Reply *reply, const char *tips) {
    size_t count = tips ? 1 : 0;
    for (const char *at = tips; at && *at; at++) count += *at == ' ';
    reply_set(reply, count);
    for (; count > 0; count--) {
        Str tip = {tips, strcspn(tips, " ")};
        reply_bulk(reply, tip);
        tips += tip.len + 1;
    }
}

// NOLINTBEGIN(misc-no-recursion): the command table sets the depth
void describe_info(Reply *reply, const Command *command) {
    const CommandRow *row = &command->row;
    const Extension *extension = command->extension;
    KeyPositions range = extension ? extension->positions : single_range(row);
    unsigned flags = row->flags & (MOVABLE_KEYS - 1); /* those above are not shown */
    if (range.are_movable) flags |= MOVABLE_KEYS;

    reply_array(reply, 10);
    reply_bulk_text(reply, row->name);
    reply_integer(reply, row->arity);
    reply_names(reply, flag_names, flags);
    reply_integer(reply, range.first);
    reply_integer(reply, range.last);
    reply_integer(reply, range.step);
    reply_categories(reply, row->categories);
    reply_tips(reply, row->tips);
    if (extension) extension->describe_specs(reply, command);
    else reply_key_specs(reply, row);

    if (command->subcommands) reply_array(reply, command_count(command->subcommands));
    else reply_set(reply, 0);
    for (const Command *sub = command->subcommands; sub; sub = sub->next) describe_info(reply, sub);
}

/* ---- COMMAND DOCS */

/* Keys take the specs in order, and any further keys share the last. */
typedef struct {
    size_t next, count;
} SpecCursor;

static void reply_lowered_field(Reply *reply, const char *name, Str value) {
    Buf lowered = {0};
    for (size_t i = 0; i < value.len; i++) buf_append_char(&lowered, (char)tolower(value.ptr[i]));
    reply_text_field(reply, name, buf_cstr(&lowered));
    buf_free(&lowered);
}

static void reply_arguments(Reply *reply, const Argument *first, SpecCursor *specs);

static void reply_argument(Reply *reply, const Argument *argument, SpecCursor *specs) {
    bool is_key = strcmp(argument->type, "key") == 0 && specs->count > 0;
    unsigned flags = argument->optional | argument->multiple << 1 | argument->multiple_token << 2;

    reply_map(reply, 3 + is_key + (argument->token.len > 0) + (flags != 0));
    reply_lowered_field(reply, "name", argument->name);
    reply_text_field(reply, "type", argument->type);
    if (!argument->children) reply_lowered_field(reply, "display_text", argument->name);
    if (is_key) {
        reply_integer_field(reply, "key_spec_index", (int64_t)specs->next);
        if (specs->next + 1 < specs->count) specs->next++;
    }
    if (argument->token.len > 0) {
        reply_bulk_text(reply, "token");
        reply_bulk(reply, argument->token);
    }
    if (flags) describe_argument_flags(reply, flags);
    if (argument->children) reply_arguments(reply, argument->children, specs);
}

static void reply_arguments(Reply *reply, const Argument *first, SpecCursor *specs) {
    size_t count = 0;
    for (const Argument *each = first; each; each = each->next) count++;
    reply_bulk_text(reply, "arguments");
    reply_array(reply, count);
    for (const Argument *each = first; each; each = each->next) reply_argument(reply, each, specs);
}

/* Begins the map, with room for `more` fields. */
static void reply_own_docs(Reply *reply, const Command *command, size_t more) {
    const CommandRow *row = &command->row;
    Argument *arguments = syntax_parse(row->syntax);
    reply_map(reply, 3 + (arguments != NULL) + more);
    reply_text_field(reply, "summary", row->summary);
    reply_text_field(reply, "since", row->since);
    reply_text_field(reply, "group", command->group);
    if (arguments) reply_arguments(reply, arguments, &(SpecCursor){.count = spec_count(row)});
    syntax_free(arguments);
}

void describe_docs(Reply *reply, const Command *command) {
    const Extension *extension = command->extension;
    size_t more = command->subcommands != NULL;
    reply_bulk_text(reply, command->row.name);
    if (extension) {
        reply_map(reply, extension->describe_docs(NULL, command) + more);
        extension->describe_docs(reply, command);
    } else {
        reply_own_docs(reply, command, more);
    }
    if (!command->subcommands) return;
    reply_bulk_text(reply, "subcommands");
    reply_map(reply, command_count(command->subcommands));
    for (const Command *sub = command->subcommands; sub; sub = sub->next) describe_docs(reply, sub);
}
// NOLINTEND(misc-no-recursion)

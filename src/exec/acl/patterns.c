/* Patterns are tried in turn. Each knows its literal start, which turns most names away at once. */
#include "exec/acl/patterns.h"

#include "base/glob.h"
#include "base/hash.h"
#include "base/mem.h"

/* Holds a pattern's text. Unlike the pattern, it never moves. */
typedef struct {
    IndexNode node;
    size_t position;
    char text[];
} Listing;

static Pattern *find(const PatternSet *set, Key text) {
    for (IndexNode *node = index_first(&set->by_text, text.hash); node; node = node->next) {
        Pattern *pattern = &set->all[CONTAINER_OF(node, Listing, node)->position];
        if (str_equal(pattern->text, text.name)) return pattern;
    }
    return NULL;
}

static Pattern compile(Str text, unsigned access) {
    size_t literal_len = strcspn(text.ptr, "*?[\\");
    PatternShape shape = literal_len == text.len                    ? SHAPE_LITERAL
                         : strcmp(text.ptr + literal_len, "*") == 0 ? SHAPE_PREFIX
                                                                    : SHAPE_GLOB;
    return (Pattern){text, literal_len, shape, access};
}

void acl_patterns_add(PatternSet *set, Str text, unsigned access) {
    Key named = key_named(text);
    Pattern *same = find(set, named);
    if (same) {
        same->access |= access;
        return;
    }
    Listing *listing = mem_zalloc(sizeof *listing + text.len + 1);
    listing->position = set->count;
    str_copy(listing->text, text);
    index_add(&set->by_text, &listing->node, named.hash);
    bool is_full = (set->count & (set->count - 1)) == 0; /* the room is a power of two */
    if (is_full) set->all = mem_resize_array(set->all, MAX(2 * set->count, 1), sizeof(Pattern));
    set->all[set->count++] = compile((Str){listing->text, text.len}, access);
}

void acl_patterns_reset(PatternSet *set, bool allows_all) {
    for (size_t i = 0; i < set->count; i++) {
        Listing *listing = CONTAINER_OF(set->all[i].text.ptr, Listing, text);
        index_remove(&set->by_text, &listing->node);
        mem_free(listing);
    }
    mem_free(set->all);
    *set = (PatternSet){.allows_all = allows_all};
}

PatternSet acl_patterns_copy(const PatternSet *set) {
    PatternSet copy = {.allows_all = set->allows_all};
    for (size_t i = 0; i < set->count; i++)
        acl_patterns_add(&copy, set->all[i].text, set->all[i].access);
    return copy;
}

/* Literal starts are short, and mostly differ early, so a loop beats a call of memcmp. */
ALWAYS_INLINE bool may_apply(const Pattern *pattern, Str name, unsigned access) {
    if (access & ~pattern->access || name.len < pattern->literal_len) return false;
    for (size_t i = 0; i < pattern->literal_len; i++)
        if (name.ptr[i] != pattern->text.ptr[i]) return false;
    return true;
}

/* As in Redis, only the empty pattern matches the empty name. */
bool acl_patterns_match(const PatternSet *set, Str name, unsigned access) {
    for (size_t i = 0; i < set->count; i++) {
        const Pattern *pattern = &set->all[i];
        if (!may_apply(pattern, name, access)) continue;
        if (pattern->shape == SHAPE_LITERAL
                ? name.len == pattern->text.len
                : name.len > 0 &&
                      (LIKELY(pattern->shape == SHAPE_PREFIX) || glob_match(pattern->text, name)))
            return true;
    }
    return set->allows_all;
}

bool acl_patterns_cover(const PatternSet *set, Str prefix, unsigned access) {
    for (size_t i = 0; i < set->count; i++) {
        const Pattern *pattern = &set->all[i];
        if (!may_apply(pattern, prefix, access)) continue;
        if (pattern->shape == SHAPE_PREFIX ||
            (glob_is_open_ended(pattern->text) && glob_match(pattern->text, prefix)))
            return true;
    }
    return set->allows_all;
}

bool acl_patterns_allow_channel(const PatternSet *set, Str name, bool is_pattern) {
    return is_pattern ? set->allows_all || find(set, key_named(name))
                      : acl_patterns_match(set, name, ACCESS_BOTH);
}

void acl_patterns_describe(const PatternSet *set, char sigil, bool must_parse, Buf *out) {
    if (set->allows_all) buf_printf(out, " %c*", sigil);
    for (size_t i = 0; i < set->count; i++) {
        const Pattern *pattern = &set->all[i];
        const char *access = pattern->access == ACCESS_READ                     ? "%R"
                             : pattern->access == ACCESS_WRITE                  ? "%W"
                             : must_parse && str_equal(pattern->text, STR("*")) ? "%RW"
                                                                                : "";
        buf_printf(out, " %s%c%.*s", access, sigil, STR_ARG(pattern->text));
    }
}

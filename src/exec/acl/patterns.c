/* Patterns are tried in turn. Each knows its literal start, which turns most names away at once. */
#include "exec/acl/patterns.h"

#include "base/glob.h"
#include "base/mem.h"

static Pattern *find(const PatternSet *set, Str text) {
    for (size_t i = 0; i < set->count; i++)
        if (str_equal(set->all[i].text, text)) return &set->all[i];
    return NULL;
}

static Pattern compile(Str text, unsigned access) {
    char *copy = mem_strdup(text);
    size_t literal_len = strcspn(copy, "*?[\\");
    PatternShape shape = literal_len == text.len                ? SHAPE_LITERAL
                         : strcmp(copy + literal_len, "*") == 0 ? SHAPE_PREFIX
                                                                : SHAPE_GLOB;
    return (Pattern){{copy, text.len}, literal_len, shape, access};
}

void acl_patterns_add(PatternSet *set, Str text, unsigned access) {
    Pattern *same = find(set, text);
    if (same) {
        same->access |= access;
        return;
    }
    set->all = mem_resize_array(set->all, set->count + 1, sizeof(Pattern));
    set->all[set->count++] = compile(text, access);
}

void acl_patterns_reset(PatternSet *set, bool allows_all) {
    for (size_t i = 0; i < set->count; i++) mem_free((char *)set->all[i].text.ptr);
    mem_free(set->all);
    *set = (PatternSet){.allows_all = allows_all};
}

PatternSet acl_patterns_copy(const PatternSet *set) {
    PatternSet copy = *set;
    if (set->count > 0) copy.all = mem_resize_array(NULL, set->count, sizeof(Pattern));
    for (size_t i = 0; i < set->count; i++)
        copy.all[i] = compile(set->all[i].text, set->all[i].access);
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
    return is_pattern ? set->allows_all || find(set, name)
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

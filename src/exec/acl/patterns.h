/* The key or channel patterns of an ACL selector. */
#pragma once

#include "base/buf.h"
#include "types/index.h"

typedef enum {
    ACCESS_READ = 1 << 0,
    ACCESS_WRITE = 1 << 1,
    ACCESS_BOTH = ACCESS_READ | ACCESS_WRITE, /* which every channel pattern gives */
} Access;

/* Nearly all real patterns are of the first two shapes, which take one comparison. */
typedef enum { SHAPE_LITERAL, SHAPE_PREFIX, SHAPE_GLOB } PatternShape;

typedef struct {
    Str text;           /* owned */
    size_t literal_len; /* before its first special character */
    PatternShape shape;
    unsigned access;
} Pattern;

/* A zeroed PatternSet allows nothing. */
typedef struct {
    bool allows_all; /* it then has no patterns */
    Pattern *all;
    size_t count;
    Index by_text;
} PatternSet;

/* A pattern that is there already gains the access. */
void acl_patterns_add(PatternSet *set, Str text, unsigned access);
void acl_patterns_reset(PatternSet *set, bool allows_all);
PatternSet acl_patterns_copy(const PatternSet *set);

/* Whether one pattern gives all of `access` to the name, */
bool acl_patterns_match(const PatternSet *set, Str name, unsigned access);
/* or to every name that begins so, which only a pattern that ends with a star can promise. */
bool acl_patterns_cover(const PatternSet *set, Str prefix, unsigned access);
/* A subscription's pattern must be one of the set's, word for word. */
bool acl_patterns_allow_channel(const PatternSet *set, Str name, bool is_pattern);

/* Appends each as a rule, after a space. `sigil` is '~' or '&'. A plain "~*" may have no pattern
 * after it, so where it `must_parse`, one that has is written "%RW~*". */
void acl_patterns_describe(const PatternSet *set, char sigil, bool must_parse, Buf *out);

/* The conditions on a string's value that SET and DELEX take, and the digests that they compare. */
#pragma once

#include "exec/call.h"

typedef enum {
    COMPARISON_NONE,
    COMPARISON_IFEQ,
    COMPARISON_IFNE,
    COMPARISON_IFDEQ,
    COMPARISON_IFDNE,
} ComparisonKind;

typedef struct {
    ComparisonKind kind;
    Str operand;
} Comparison;

#define COMPARISON_SYNTAX                                                                          \
    "IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest"

ComparisonKind comparison_named(Str word);

/* Whether any of the words names a comparison. */
bool comparison_is_among(const Str *words, size_t count);

/* `record` is a string, or NULL for a missing key, which differs from everything. Returns false,
 * having replied with an error, if a digest is needed and the operand cannot be one. */
MUST_USE bool comparison_test(Call *call, Comparison comparison, const Record *record, bool *holds);

/* XXH3's 64 bits, in lower-case hexadecimal. */
typedef struct {
    char hex[16];
} Digest;

Digest comparison_digest(Str value);

/* Compares a string with a value or a digest that the client has seen before. */
#include "commands/comparison.h"

#include "types/digest.h"

ComparisonKind comparison_named(Str word) {
    if (str_is(word, "ifeq")) return COMPARISON_IFEQ;
    if (str_is(word, "ifne")) return COMPARISON_IFNE;
    if (str_is(word, "ifdeq")) return COMPARISON_IFDEQ;
    if (str_is(word, "ifdne")) return COMPARISON_IFDNE;
    return COMPARISON_NONE;
}

bool comparison_is_among(const Str *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (comparison_named(words[i]) != COMPARISON_NONE) return true;
    return false;
}

Digest comparison_digest(Str value) {
    Digest digest;
    uint64_t hash = digest_of(value);
    for (size_t i = sizeof digest.hex; i-- > 0; hash >>= 4)
        digest.hex[i] = "0123456789abcdef"[hash & 0xf];
    return digest;
}

bool comparison_test(Call *call, Comparison comparison, const Record *record, bool *holds) {
    ComparisonKind kind = comparison.kind;
    bool equal;
    if (!record) {
        equal = false;
    } else if (kind == COMPARISON_IFEQ || kind == COMPARISON_IFNE) {
        equal = str_equal(record_string(record), comparison.operand);
    } else if (comparison.operand.len == sizeof(Digest)) {
        Digest digest = comparison_digest(record_string(record));
        equal = strncasecmp(digest.hex, comparison.operand.ptr, sizeof digest.hex) == 0;
    } else {
        reply_error(call->reply, "ERR must be exactly 16 hexadecimal characters");
        return false;
    }
    *holds = equal == (kind == COMPARISON_IFEQ || kind == COMPARISON_IFDEQ);
    return true;
}

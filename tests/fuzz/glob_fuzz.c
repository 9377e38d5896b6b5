/* The input is a pattern, a newline and a text. The matcher must agree with the plain model. */
#include "../unit/glob_model.h"
#include "base/glob.h"
#include "fuzz.h"

enum { MAX_LEN = 320 }; /* past the widest automaton, and short of too many parts */

/* In a block of its own, so that a read past either end is seen. */
static Str copy_of(Str bytes) {
    return (Str){memcpy(mem_alloc(bytes.len), bytes.ptr, bytes.len), bytes.len};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    const char *newline = memchr(data, '\n', size);
    if (!newline) return 0;
    size_t cut = (size_t)(newline - input.ptr);
    Str pattern = copy_of(str_head(input, MIN(cut, MAX_LEN)));
    Str text = copy_of(str_head(str_skip(input, cut + 1), MAX_LEN));

    bool matches = glob_match(pattern, text);
    ASSERT(matches == glob_model_match(pattern, text, false));
    ASSERT(glob_match_nocase(pattern, text) == glob_model_match(pattern, text, true));
    ASSERT(glob_is_acceptable(pattern) || pattern.len > GLOB_MAX_WILD_WIDTH);
    if (!matches && text.len > 0 && glob_is_open_ended(pattern))
        ASSERT(!glob_match(pattern, str_head(text, text.len - 1)));
    mem_free((char *)pattern.ptr);
    mem_free((char *)text.ptr);
    return 0;
}

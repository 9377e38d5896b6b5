/* Floyd's sampling into a bitmap, which takes one random number a pick and leaves them sorted. */
#include "types/picks.h"

#include "base/mem.h"
#include "base/random.h"

void picks_choose(Picks *picks, size_t count, size_t total) {
    ASSERT(count <= total);
    bool fits = total <= PICKS_INLINE;
    uint64_t inline_marks[PICKS_INLINE / 64] = {0};
    uint64_t *marks = fits ? inline_marks : mem_zalloc((total / 64 + 1) * sizeof *marks);
    picks->indexes = fits ? picks->room : mem_resize_array(NULL, count + 1, sizeof(size_t));

    for (size_t last = total - count; last < total; last++) {
        size_t index = random_below(last + 1);
        if (marks[index / 64] >> index % 64 & 1) index = last;
        marks[index / 64] |= 1UL << index % 64;
    }
    for (size_t word = 0, found = 0; found < count; word++)
        for (uint64_t bits = marks[word]; bits; bits &= bits - 1)
            picks->indexes[found++] = word * 64 + (size_t)__builtin_ctzl(bits);
    if (!fits) mem_free(marks);
}

void picks_free(Picks *picks) {
    if (picks->indexes != picks->room) mem_free(picks->indexes);
}

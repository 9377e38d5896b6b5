/* A merge sort of small entries, in which nearly every comparison is of two integers and takes no
 * branch. Each merge stops at the number of entries wanted, so the first few of many come cheaply.
 */
#include "types/sorting.h"

enum { RANK_BYTES = 7 };

uint64_t sorting_rank_of(double number) {
    const uint64_t sign = (uint64_t)1 << 63;
    number += 0.0; /* the two zeros are equal */
    uint64_t bits = load_u64(&number);
    return bits & sign ? ~bits : bits | sign;
}

static size_t shared_prefix_len(const Str *texts, size_t count) {
    Str prefix = {0};
    for (const Str *text = texts; text < texts + count; text++) {
        if (!text->ptr) continue;
        if (!prefix.ptr) prefix = *text;
        size_t len = 0, most = MIN(prefix.len, text->len);
        while (len + 8 <= most && load_u64(prefix.ptr + len) == load_u64(text->ptr + len)) len += 8;
        while (len < most && prefix.ptr[len] == text->ptr[len]) len++;
        prefix.len = len;
    }
    return prefix.len;
}

/* A text's rank is a 1, and then its first bytes after those that all texts share. */
void sorting_rank_texts(Sorting *sorting) {
    size_t skipped = shared_prefix_len(sorting->texts, sorting->count);
    for (size_t i = 0; i < sorting->count; i++) {
        Str text = sorting->texts[i];
        uint64_t rank = text.ptr != NULL;
        for (size_t at = skipped; at < skipped + RANK_BYTES; at++)
            rank = rank << 8 | (text.ptr && at < text.len ? (uint8_t)text.ptr[at] : 0);
        sorting->entries[i] = (SortEntry){rank, i};
    }
}

static NOINLINE bool text_precedes(const Sorting *sorting, size_t index, size_t other) {
    Str a = sorting->texts[index], b = sorting->texts[other];
    if (!a.ptr) return false; /* the ranks are equal, so neither has a text */
    return (sorting->is_descending ? str_compare(b, a) : str_compare(a, b)) < 0;
}

static void merge(const Sorting *sorting, const SortEntry *left, size_t left_count,
                  const SortEntry *right, size_t right_count, SortEntry *out, size_t wanted) {
    const SortEntry *left_end = left + left_count, *right_end = right + right_count;
    const SortEntry *out_end = out + MIN(wanted, left_count + right_count);
    while (left < left_end && right < right_end && out < out_end) {
        bool takes_right = right->rank < left->rank;
        if (UNLIKELY(right->rank == left->rank))
            takes_right = text_precedes(sorting, right->index, left->index);
        *out++ = left[(right - left) & -(ptrdiff_t)takes_right];
        right += takes_right;
        left += !takes_right;
    }
    for (const SortEntry *rest = left < left_end ? left : right; out < out_end;) *out++ = *rest++;
}

/* Sorts `count` entries at `from`, either where they are or into `spare`. */
// NOLINTNEXTLINE(misc-no-recursion): each level halves the count
static void sort(const Sorting *sorting, SortEntry *from, SortEntry *spare, size_t count,
                 bool into_spare, size_t wanted) {
    if (count == 1) {
        *spare = *from;
        return;
    }
    size_t half = count / 2;
    sort(sorting, from, spare, half, !into_spare, wanted);
    sort(sorting, from + half, spare + half, count - half, !into_spare, wanted);
    const SortEntry *halves = into_spare ? from : spare;
    merge(sorting, halves, MIN(half, wanted), halves + half, MIN(count - half, wanted),
          into_spare ? spare : from, wanted);
}

void sorting_run(Sorting *sorting, size_t wanted) {
    SortEntry *entries = sorting->entries;
    size_t count = sorting->count;
    for (size_t i = 0; sorting->is_descending && i < count; i++) entries[i].rank = ~entries[i].rank;
    if (count > 0 && wanted > 0) sort(sorting, entries, entries + count, count, false, wanted);
}

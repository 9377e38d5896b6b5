/* Comparing costs a mispredicted branch each time, and for equal keys two cache misses, so this is
 * a radix sort: first on the key, and then, within a run of equal keys, on the next few bytes of
 * the name. */
#include "types/sorting.h"

#include <stdlib.h>

enum {
    FEW = 16, /* so many are sorted by insertion */
    MAX_RADIX_BITS = 9,
    NAME_BYTES_IN_KEY = 7,
    MAX_NAME_OFFSET = 64, /* names that agree for longer are left to qsort */
};

static void insert_by_key(Keyed *keyed, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Keyed next = keyed[i];
        size_t at = i;
        for (; at > 0 && next.key < keyed[at - 1].key; at--) keyed[at] = keyed[at - 1];
        keyed[at] = next;
    }
}

static unsigned bit_length(uint64_t number) { return 64 - (unsigned)__builtin_clzl(number); }

/* Deals the keys into buckets that divide their range evenly. Each level of recursion uses up at
 * least five of their bits. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort_by_key(Keyed *keyed, Keyed *spare, size_t count, size_t wanted) {
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, keyed[i].key);
        high = MAX(high, keyed[i].key);
    }
    if (low >= high) return;
    unsigned range_bits = bit_length(high - low),
             radix_bits = MIN(bit_length(count), MAX_RADIX_BITS);
    unsigned shift = range_bits - MIN(range_bits, radix_bits);
    size_t next[1 << MAX_RADIX_BITS], buckets = ((high - low) >> shift) + 1;
    memset(next, 0, buckets * sizeof *next);
    for (size_t i = 0; i < count; i++) next[(keyed[i].key - low) >> shift]++;
    for (size_t i = 1; i < buckets; i++) next[i] += next[i - 1];
    for (size_t i = count; i-- > 0;) spare[--next[(keyed[i].key - low) >> shift]] = keyed[i];
    memcpy(keyed, spare, count * sizeof *keyed);

    for (size_t i = 0; i < buckets && next[i] < wanted; i++) {
        size_t size = (i + 1 < buckets ? next[i + 1] : count) - next[i];
        if (size > FEW) sort_by_key(keyed + next[i], spare, size, wanted - next[i]);
        else insert_by_key(keyed + next[i], size);
    }
}

/* Seven bytes and how many there are, so that a name comes before any that it is a prefix of. */
static uint64_t name_key(Str name, size_t offset) {
    Str rest = str_skip(name, MIN(offset, name.len));
    if (rest.len > NAME_BYTES_IN_KEY)
        return (__builtin_bswap64(load_u64(rest.ptr)) & ~0xffUL) | NAME_BYTES_IN_KEY;
    uint64_t key = rest.len;
    for (size_t i = 0; i < rest.len; i++) key |= (uint64_t)(uint8_t)rest.ptr[i] << (56 - 8 * i);
    return key;
}

static bool ends_name(uint64_t name_key) { return (uint8_t)name_key < NAME_BYTES_IN_KEY; }

static int compare_names(const void *first, const void *second, void *context) {
    const Sorting *sorting = context;
    const char *a = ((const Keyed *)first)->item, *b = ((const Keyed *)second)->item;
    Str a_name = sorting->name_of(a), b_name = sorting->name_of(b);
    int order = sorting->is_descending ? str_compare(b_name, a_name) : str_compare(a_name, b_name);
    return order ? order : (a > b) - (a < b);
}

/* Sorts by key, and each run of equal keys by name from `offset` on. Each keeps its key. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort_keyed(Sorting *sorting, Keyed *keyed, Keyed *spare, size_t count, size_t wanted,
                       size_t offset) {
    if (count > FEW) sort_by_key(keyed, spare, count, wanted);
    else insert_by_key(keyed, count);
    uint64_t flip = sorting->is_descending ? UINT64_MAX : 0;
    for (size_t done = 0, size; done < MIN(count, wanted); done += size) {
        Keyed *run = keyed + done;
        uint64_t key = run->key;
        for (size = 1; done + size < count && run[size].key == key;) size++;
        if (size == 1 || (offset > 0 && ends_name(key ^ flip))) continue;
        if (offset > MAX_NAME_OFFSET) {
            qsort_r(run, size, sizeof *run, compare_names, sorting);
            continue;
        }
        for (size_t i = 0; i < size; i++)
            run[i].key = name_key(sorting->name_of(run[i].item), offset) ^ flip;
        sort_keyed(sorting, run, spare, size, wanted - done, offset + NAME_BYTES_IN_KEY);
        for (size_t i = 0; i < size; i++) run[i].key = key;
    }
}

void sorting_run(Keyed *keyed, Keyed *spare, size_t count, Sorting sorting) {
    for (size_t i = 0; sorting.is_descending && i < count; i++) keyed[i].key = ~keyed[i].key;
    sort_keyed(&sorting, keyed, spare, count, sorting.wanted, 0);
}

/* Putting items in the order of a sorted set. Comparing costs a mispredicted branch each time, and
 * for equal scores two cache misses, so this is a radix sort on a 64-bit key: first the score, and
 * then, within a run of equal keys, the next few bytes of the name. */
#include <stdlib.h>

#include "base/mem.h"
#include "types/zset/private.h"

enum {
    FEW = 16, /* so many are sorted by insertion */
    MAX_RADIX_BITS = 9,
    NAME_BYTES_IN_KEY = 7,
    MAX_NAME_OFFSET = 64, /* names that agree for longer are left to qsort */
};

/* What is being sorted. */
typedef struct {
    Str (*name_of)(const Keyed *keyed);
    int (*compare_names)(const void *a, const void *b);
} ItemKind;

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
static void sort_by_key(Keyed *keyed, Keyed *spare, size_t count) {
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

    for (size_t i = 0; i < buckets; i++) {
        size_t size = (i + 1 < buckets ? next[i + 1] : count) - next[i];
        if (size > FEW) sort_by_key(keyed + next[i], spare, size);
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

/* Sorts by key, and each run of equal keys by name from `offset` on. Each keeps its key. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort_keyed(const ItemKind *kind, Keyed *keyed, Keyed *spare, size_t count,
                       size_t offset) {
    if (count > FEW) sort_by_key(keyed, spare, count);
    else insert_by_key(keyed, count);
    for (size_t size; count > 0; keyed += size, count -= size) {
        for (size = 1; size < count && keyed[size].key == keyed->key;) size++;
        if (size == 1) continue;
        if (offset > MAX_NAME_OFFSET) {
            qsort(keyed, size, sizeof *keyed, kind->compare_names);
            continue;
        }
        uint64_t key = keyed->key;
        for (size_t i = 0; i < size; i++) keyed[i].key = name_key(kind->name_of(&keyed[i]), offset);
        sort_keyed(kind, keyed, spare, size, offset + NAME_BYTES_IN_KEY);
        for (size_t i = 0; i < size; i++) keyed[i].key = key;
    }
}

static Str name_of_member(const Keyed *keyed) { return member_name(keyed->item); }

static int compare_members(const void *a, const void *b) {
    return str_compare(name_of_member(a), name_of_member(b));
}

void zset_sort_members(Keyed *keyed, size_t count) {
    Keyed *spare = mem_resize_array(NULL, count + 1, sizeof *spare);
    sort_keyed(&(ItemKind){name_of_member, compare_members}, keyed, spare, count, 0);
    mem_free(spare);
}

static Str name_of_item(const Keyed *keyed) { return ((const ZsetItem *)keyed->item)->name; }

static int compare_items(const void *a, const void *b) {
    return str_compare(name_of_item(a), name_of_item(b));
}

static void insert_items(ZsetItem *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        ZsetItem next = items[i];
        size_t at = i;
        for (; at > 0 && zset_is_before(next, items[at - 1]); at--) items[at] = items[at - 1];
        items[at] = next;
    }
}

void zset_sort(ZsetItem *items, size_t count) {
    if (count <= FEW) {
        insert_items(items, count);
        return;
    }
    /* The room for the sorted items serves as the spare keys until then. */
    Keyed *keyed = mem_resize_array(NULL, count, sizeof(Keyed) + sizeof(ZsetItem));
    for (size_t i = 0; i < count; i++) keyed[i] = (Keyed){ranking_key(items[i].score), &items[i]};
    sort_keyed(&(ItemKind){name_of_item, compare_items}, keyed, keyed + count, count, 0);
    char *sorted = (char *)(keyed + count);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * sizeof *items, keyed[i].item, sizeof *items);
    memcpy(items, sorted, count * sizeof *items);
    mem_free(keyed);
}

/* Putting items in the order of a sorted set. */
#include "base/mem.h"
#include "types/zset/private.h"

enum { FEW = 16 }; /* so many are sorted by insertion */

static Str name_of_member(const void *item) { return member_name(item); }

void zset_sort_members(Keyed *keyed, size_t count) {
    Keyed *spare = mem_resize_array(NULL, count + 1, sizeof *spare);
    sorting_run(keyed, spare, count, (Sorting){name_of_member, .wanted = count});
    mem_free(spare);
}

static Str name_of_item(const void *item) { return ((const ZsetItem *)item)->name; }

static void insert_items(ZsetItem *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        ZsetItem next = items[i];
        size_t at = i;
        for (; at > 0 && zset_is_before(next, items[at - 1]); at--) items[at] = items[at - 1];
        items[at] = next;
    }
}

static bool are_in_order(const ZsetItem *items, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (zset_is_before(items[i], items[i - 1])) return false;
    return true;
}

void zset_sort(ZsetItem *items, size_t count) {
    if (are_in_order(items, count)) return; /* as those of a file or of one source often are */
    if (count <= FEW) {
        insert_items(items, count);
        return;
    }
    /* The room for the sorted items serves as the spare keys until then. */
    Keyed *keyed = mem_resize_array(NULL, count, sizeof(Keyed) + sizeof(ZsetItem));
    for (size_t i = 0; i < count; i++) keyed[i] = (Keyed){ranking_key(items[i].score), &items[i]};
    sorting_run(keyed, keyed + count, count, (Sorting){name_of_item, .wanted = count});
    char *sorted = (char *)(keyed + count);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * sizeof *items, keyed[i].item, sizeof *items);
    memcpy(items, sorted, count * sizeof *items);
    mem_free(keyed);
}

/* The sort by key and name, against an insertion sort. */
#include "types/sorting.h"

#include "base/random.h"
#include "unit.h"

enum { MAX_COUNT = 150, MAX_SHARED = 90, MAX_LEN = MAX_SHARED + 12 };

static char bytes[MAX_COUNT][MAX_LEN];
static Str names[MAX_COUNT];

static Str name_of(const void *item) { return *(const Str *)item; }

static int compare(Keyed a, Keyed b) {
    if (a.key != b.key) return a.key < b.key ? -1 : 1;
    return str_compare(name_of(a.item), name_of(b.item));
}

/* Keys and names are often equal, and names may agree for a long way. */
static void make_items(Keyed *keyed, size_t count) {
    size_t shared = random_below(2) ? random_below(12) : random_below(MAX_SHARED);
    uint64_t key_mask = random_below(2) ? 0x8000000100000001 >> random_below(64) : random_next();
    for (size_t i = 0; i < count; i++) {
        names[i] = (Str){bytes[i], shared + random_below(MAX_LEN - MAX_SHARED)};
        for (size_t at = 0; at < names[i].len; at++)
            bytes[i][at] = (char)(at < shared || random_below(4) ? 0 : 0xff);
        keyed[i] = (Keyed){random_next() & key_mask, &names[i]};
    }
}

static void play(bool is_descending) {
    size_t count = random_below(MAX_COUNT), wanted = random_below(count + 1);
    Keyed keyed[MAX_COUNT], spare[MAX_COUNT], order[MAX_COUNT];
    make_items(keyed, count);
    int sign = is_descending ? -1 : 1;
    for (size_t i = 0, at; i < count; i++) {
        for (at = i; at > 0 && sign * compare(order[at - 1], keyed[i]) > 0; at--)
            order[at] = order[at - 1];
        order[at] = keyed[i];
    }
    sorting_run(keyed, spare, count, (Sorting){name_of, wanted, is_descending});
    for (size_t i = 0; i < wanted && i < count; i++) assert_ptr_equal(keyed[i].item, order[i].item);
}

static void orders_by_key_and_name_stably(UNUSED void **state) {
    random_seed(1);
    for (size_t round = 0; round < 2000; round++) play(round % 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(orders_by_key_and_name_stably)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

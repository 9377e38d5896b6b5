/* The intrusive list, against an array. */
#include "base/chain.h"

#include "base/random.h"
#include "unit.h"

enum { ITEMS = 6 };

typedef struct {
    int number;
    Link link;
} Item;

static void random_changes_keep_the_order(UNUSED void **state) {
    random_seed(1);
    Item items[ITEMS] = {0};
    const Item *order[ITEMS] = {0};
    size_t count = 0;
    Chain chain = {0};
    for (int round = 0; round < 10000; round++) {
        Item *chosen = &items[random_below(ITEMS)];
        size_t place = 0;
        while (place < count && order[place] != chosen) place++;
        assert_int_equal(chain_is_linked(&chosen->link), place < count);
        if (place == count && random_below(2)) {
            chain_prepend(&chain, &chosen->link);
            for (count++; place > 0; place--) order[place] = order[place - 1];
            order[0] = chosen;
        } else if (place == count) {
            chain_append(&chain, &chosen->link);
            order[count++] = chosen;
        } else {
            chain_remove(&chain, &chosen->link);
            for (count--; place < count; place++) order[place] = order[place + 1];
        }

        size_t seen = 0;
        CHAIN_EACH (Item, item, &chain, link) assert_ptr_equal(item, order[seen++]);
        assert_int_equal(seen, count);
    }
}

static void a_visit_may_remove_the_current_item(UNUSED void **state) {
    Item items[ITEMS];
    Chain chain = {0};
    for (int i = 0; i < ITEMS; i++) {
        items[i].number = i;
        chain_append(&chain, &items[i].link);
    }
    int seen = 0;
    CHAIN_EACH (Item, item, &chain, link) {
        assert_int_equal(item->number, seen++);
        chain_remove(&chain, &item->link);
    }
    assert_int_equal(seen, ITEMS);
    assert_null(chain.first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_keep_the_order),
        cmocka_unit_test(a_visit_may_remove_the_current_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

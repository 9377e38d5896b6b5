/* The ordered map, against an array. */
#include "base/treap.h"

#include "base/hash.h"
#include "base/mem.h"
#include "base/random.h"
#include "unit.h"

enum { KEYS = 600 };

/* Keys sort as their numbers do. The first is empty, and each odd one is a prefix of the next. */
static Str key_of(int number, char bytes[3]) {
    int pair = (number - 1) / 2;
    memcpy(bytes, (char[]){(char)(pair >> 8), (char)pair, '\0'}, 3);
    return (Str){bytes, number == 0 ? 0 : 3 - (size_t)number % 2};
}

static const bool *nearest(const bool *present, int at, TreapWay way, bool is_strict) {
    int step = way == TREAP_UP ? 1 : -1;
    for (at += is_strict * step; at >= 0 && at < KEYS; at += step)
        if (present[at]) return &present[at];
    return NULL;
}

static void *value_of(const TreapNode *node) { return node ? node->value : NULL; }

static void check(const Treap *treap, const bool *present, int at) {
    char bytes[3];
    Str key = key_of(at, bytes);
    assert_ptr_equal(value_of(treap_find(treap, key)), present[at] ? &present[at] : NULL);
    for (TreapWay way = TREAP_DOWN; way <= TREAP_UP; way++)
        for (int is_strict = 0; is_strict < 2; is_strict++)
            assert_ptr_equal(value_of(treap_seek(treap, key, way, is_strict)),
                             nearest(present, at, way, is_strict));
    assert_ptr_equal(value_of(treap_end(treap, TREAP_DOWN)), nearest(present, 0, TREAP_UP, false));
    assert_ptr_equal(value_of(treap_end(treap, TREAP_UP)),
                     nearest(present, KEYS - 1, TREAP_DOWN, false));
}

static void keys_are_found_in_order_while_it_changes(UNUSED void **state) {
    static bool present[KEYS];
    Treap treap = {0};
    size_t count = 0, memory = mem_used();
    for (int round = 0; round < 30000; round++) {
        int at = (int)random_below(KEYS);
        char bytes[3];
        void *value = NULL;
        bool wanted = random_below(20) < (round / 5000 % 2 ? 1 : 18);
        if (wanted && !present[at]) treap_insert(&treap, key_of(at, bytes), &present[at]);
        if (!wanted) assert_int_equal(treap_remove(&treap, key_of(at, bytes), &value), present[at]);
        if (!wanted && present[at]) assert_ptr_equal(value, &present[at]);
        count = count + wanted - present[at];
        present[at] = wanted;
        assert_int_equal(treap.count, count);
        check(&treap, present, (int)random_below(KEYS));
    }
    assert_int_equal(treap.bytes, mem_used() - memory);
    treap_clear(&treap);
    assert_int_equal(mem_used(), memory);
}

static void keys_in_order_make_a_shallow_tree(UNUSED void **state) {
    Treap treap = {0};
    char bytes[3];
    for (int at = 0; at < KEYS; at++) treap_insert(&treap, key_of(at, bytes), NULL);
    for (int at = 0; at < KEYS; at++) {
        Str key = key_of(at, bytes);
        int depth = 0;
        for (const TreapNode *node = treap.root; node; depth++)
            node = node->children[str_compare(key, treap_key(node)) > 0];
        assert_in_range(depth, 1, 30);
    }
    treap_clear(&treap);
}

int main(void) {
    random_seed(1);
    hash_init_seeded(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_found_in_order_while_it_changes),
        cmocka_unit_test(keys_in_order_make_a_shallow_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The intrusive index, and the roster on top of it, against arrays. */
#include "types/index.h"

#include "base/mem.h"
#include "base/random.h"
#include "exec/roster.h"
#include "unit.h"

static bool holds(const Index *index, const IndexNode *wanted, uint64_t hash) {
    const IndexNode *node = index_first(index, hash);
    while (node && node != wanted) node = node->next;
    return node != NULL;
}

static void nodes_are_found_while_it_grows_and_shrinks(UNUSED void **state) {
    enum { NODES = 3000 };
    static IndexNode nodes[NODES];
    static bool present[NODES];
    Index index = {0};
    for (int round = 0; round < 60000; round++) {
        size_t at = random_below(NODES);
        uint64_t hash = hash_bytes((Str){(char *)&at, sizeof at});
        assert_int_equal(holds(&index, &nodes[at], hash), present[at]);
        bool wanted = round < 30000 && random_below(10);
        if (wanted && !present[at]) index_add(&index, &nodes[at], hash);
        if (!wanted && present[at]) index_remove(&index, &nodes[at]);
        present[at] = wanted;
    }
    for (size_t at = 0; at < NODES; at++)
        if (present[at]) index_remove(&index, &nodes[at]);
    assert_null(index.buckets);
}

static void a_roster_knows_who_sits_where(UNUSED void **state) {
    enum { OWNERS = 5, SCOPES = 2, NAMES = 20 };
    static bool seated[OWNERS][SCOPES][NAMES];
    Chain owners[OWNERS] = {0};
    Roster roster = {0};
    size_t memory = mem_used();
    for (int round = 0; round < 20000; round++) {
        size_t who = random_below(OWNERS), scope = random_below(SCOPES), name = random_below(NAMES);
        Key key = key_named((Str){"aaaaaaaaaaaaaaaaaaaa", name});
        Topic *topic = roster_find(&roster, (int)scope, key);
        size_t seat_count = 0;
        for (size_t i = 0; i < OWNERS; i++) seat_count += seated[i][scope][name];
        assert_int_equal(topic ? topic->seat_count : 0, seat_count);

        Seat *seat = roster_find_seat(&roster, topic, &owners[who]);
        bool joins = random_below(3) == 0;
        assert_int_equal(seat != NULL, seated[who][scope][name]);
        if (joins)
            assert_int_equal(!roster_join(&roster, (int)scope, key, &owners[who], &owners[who]),
                             seat != NULL);
        else if (seat) roster_leave(&roster, seat, &owners[who]);
        seated[who][scope][name] = joins;
    }
    for (size_t who = 0; who < OWNERS; who++) roster_leave_all(&roster, &owners[who]);
    assert_null(roster.topics.first);
    assert_int_equal(mem_used(), memory);
}

int main(void) {
    random_seed(1);
    hash_init_seeded(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_found_while_it_grows_and_shrinks),
        cmocka_unit_test(a_roster_knows_who_sits_where),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

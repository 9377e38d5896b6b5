/* The range of addresses behind the heap. */
#include "base/arena.h"

#include "base/worker.h"
#include "unit.h"

enum { SMALL_CHUNKS = ARENA_HUGE_FROM_BYTES / ARENA_CHUNK_BYTES, CHUNKS = SMALL_CHUNKS + 6 };

static void a_large_arena_has_each_next_chunk_made_ready(UNUSED void **state) {
    for (int round = 0; round < 2; round++) {
        bool is_taken[CHUNKS + 1] = {0};
        for (size_t i = 0; i < CHUNKS; i++) {
            ArenaChunk chunk = arena_take();
            worker_drain(worker_for_chores());
            /* The second round begins with the chunk that the first left ready. */
            assert_int_equal(chunk.is_huge, i >= SMALL_CHUNKS || (round == 1 && i == 0));
            assert_in_range(chunk.number, 0, CHUNKS);
            assert_false(is_taken[chunk.number]);
            is_taken[chunk.number] = true;
            assert_int_equal(arena_base()[chunk.number * ARENA_CHUNK_BYTES + KIB]++, 0);
            assert_int_equal(arena_chunks_in_use(), i + 1);
        }
        for (size_t number = 0; number <= CHUNKS; number++)
            if (is_taken[number]) arena_give_back(number);
        assert_int_equal(arena_chunks_in_use(), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_arena_has_each_next_chunk_made_ready),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

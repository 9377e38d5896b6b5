/* The data heap: its sizes, its blocks' integrity, and compaction. */
#include "base/heap.h"

#include "base/arena.h"
#include "base/mem.h"
#include "base/random.h"
#include "unit.h"

typedef struct {
    unsigned char *bytes;
    size_t size;
} Block;

static Block block_create(size_t size) {
    return (Block){memset(heap_alloc(size), (int)size, size), size};
}

static void block_check_and_free(Block *block) {
    assert_int_equal(block->bytes[0], (unsigned char)block->size);
    assert_memory_equal(block->bytes, block->bytes + 1, block->size - 1);
    heap_free(block->bytes, block->size);
    block->bytes = NULL;
}

static void assert_heap_is_empty(void) {
    assert_int_equal(heap_used(), 0);
    assert_true(heap_release(SLICE_ENDLESS));
    assert_int_equal(heap_slab_footprint(), 0);
}

static void sizes_are_rounded_little_and_once(UNUSED void **state) {
    for (size_t size = 1; size <= HEAP_SMALL_MAX; size++) {
        size_t rounded = heap_block_size(size);
        assert_in_range(rounded, size, size <= 4096 ? size + 1 + size / 64 : size + size / 3);
        assert_int_equal(heap_block_size(rounded), rounded);
        if (size % CACHE_LINE == 0) assert_int_equal(rounded % CACHE_LINE, 0);
    }
}

static void blocks_of_every_size_keep_their_bytes(UNUSED void **state) {
    static Block blocks[3000];
    random_seed(1);
    for (int round = 0; round < 60000; round++) {
        Block *block = &blocks[random_below(COUNT_OF(blocks))];
        if (block->bytes) block_check_and_free(block);
        else *block = block_create(1 + random_below(1UL << (4 + random_below(12))));
        if (block->bytes && block->size <= HEAP_SMALL_MAX)
            assert_ptr_equal(heap_deref(heap_ref(block->bytes)), block->bytes);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].bytes) block_check_and_free(&blocks[i]);
    assert_heap_is_empty();
}

static void compaction_gives_back_what_deletions_freed(UNUSED void **state) {
    enum { COUNT = 400000 };
    Block *blocks = mem_alloc(COUNT * sizeof *blocks);
    random_seed(2);
    for (size_t i = 0; i < COUNT; i++) blocks[i] = block_create(90 + random_below(20));
    size_t peak = heap_slab_footprint();
    for (size_t i = 0; i < COUNT; i++)
        if (random_below(10)) block_check_and_free(&blocks[i]);
    assert_int_equal(heap_slab_footprint(), peak);

    for (int round = 0; round < 5 && heap_wants_compaction(); round++) {
        assert_true(heap_plan_round(SLICE_ENDLESS));
        for (size_t i = 0; i < COUNT; i++) blocks[i].bytes = heap_relocate(blocks[i].bytes);
        assert_true(heap_slab_footprint() <= peak + peak / 8 + ARENA_CHUNK_BYTES);
        assert_true(heap_end_round(SLICE_ENDLESS));
    }
    assert_true(heap_slab_footprint() <= heap_used() + 2 * ARENA_CHUNK_BYTES);
    assert_int_equal(heap_wants_compaction(), DEBUG_BUILD);

    for (size_t i = 0; i < COUNT; i++)
        if (blocks[i].bytes) block_check_and_free(&blocks[i]);
    mem_free(blocks);
    assert_heap_is_empty();
}

static void a_round_that_moves_nothing_is_not_repeated(UNUSED void **state) {
    static Block blocks[1000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = block_create(16000);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (i % 4) block_check_and_free(&blocks[i]);
    size_t footprint = heap_slab_footprint();
    assert_true(heap_wants_compaction());
    assert_true(heap_plan_round(SLICE_ENDLESS));
    assert_true(heap_end_round(SLICE_ENDLESS));
    assert_int_equal(heap_wants_compaction(), DEBUG_BUILD);

    /* The chunks serve allocations again. */
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (i % 4) blocks[i] = block_create(16000);
    assert_int_equal(heap_slab_footprint(), footprint);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) block_check_and_free(&blocks[i]);
    assert_heap_is_empty();
}

static void waste_that_arises_during_a_round_gets_another(UNUSED void **state) {
    static Block blocks[1000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = block_create(16000);
    assert_true(heap_plan_round(SLICE_ENDLESS));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (i % 4) block_check_and_free(&blocks[i]);
    assert_true(heap_end_round(SLICE_ENDLESS));
    assert_true(heap_wants_compaction());
    for (size_t i = 0; i < COUNT_OF(blocks); i += 4) block_check_and_free(&blocks[i]);
    assert_heap_is_empty();
}

static void pinned_blocks_are_counted_and_never_move(UNUSED void **state) {
    size_t general = mem_used();
    void *block = heap_realloc_pinned(heap_alloc_pinned(100), MIB);
    assert_true(heap_used() >= MIB);
    assert_false(heap_should_move(block));
    heap_free_pinned(block);
    assert_int_equal(heap_used(), 0);
    assert_int_equal(mem_used(), general);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_rounded_little_and_once),
        cmocka_unit_test(blocks_of_every_size_keep_their_bytes),
        cmocka_unit_test(compaction_gives_back_what_deletions_freed),
        cmocka_unit_test(a_round_that_moves_nothing_is_not_repeated),
        cmocka_unit_test(waste_that_arises_during_a_round_gets_another),
        cmocka_unit_test(pinned_blocks_are_counted_and_never_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

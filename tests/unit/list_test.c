/* Lists, against an array. */
#include "base/heap.h"
#include "base/random.h"
#include "types/list/large.h"
#include "unit.h"

enum { MAX_ITEMS = 60000, MAX_PUSH = 600, SOURCE_BYTES = 40 * KIB };

/* Items are slices of this, so the model owns nothing. */
static char source[SOURCE_BYTES];

typedef struct {
    Str items[MAX_ITEMS + 2 * MAX_PUSH];
    size_t count;
} Model;

static Model model, saved;
static LooseValue loose;
static Value *const list = &loose.value;
static size_t longest; /* the usual item's length is up to this */

static ListSave *save;
static size_t saved_count;

static Str random_item(void) {
    size_t len = random_below(longest + 1);
    if (random_below(3) == 0) return (Str){source, longest / (1 + random_below(3))};
    if (longest > RUN_APART && random_below(500) == 0) len = SOURCE_BYTES - KIB;
    return (Str){source + random_below(KIB), len};
}

static ListEnd random_end(void) { return random_below(2) ? LIST_HEAD : LIST_TAIL; }

static void assert_same(Str a, Str b) { assert_true(str_equal(a, b)); }

static void model_splice(size_t index, size_t removed, const Str *items, size_t added) {
    Str *at = model.items + index;
    memmove(at + added, at + removed, (model.count - index - removed) * sizeof *at);
    for (size_t i = 0; i < added; i++) at[i] = items[i];
    model.count += added - removed;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void check_branch(const Branch *branch) {
    const Piece *piece = branch->piece;
    size_t count = 0, payload = 0;
    assert_in_range(piece->width, 0, TREE_MAX_WIDTH);
    for (size_t i = 0; i < piece->width; i++) {
        const Branch *below = &branch_node(branch)->branches[i];
        check_branch(below);
        count += below->count;
        payload += below->payload;
    }
    if (!piece->width) {
        const Chunk *chunk = branch_chunk(branch);
        assert_in_range(chunk->count, 1, RUN_MAX_ITEMS);
        assert_in_range(chunk->slots + chunk->capacity, 1, RUN_MAX_BYTES);
        count = chunk->count;
        payload = run_payload(chunk_run(chunk));
    }
    assert_int_equal(branch->count, count);
    assert_int_equal(branch->payload, payload);
}

static void check(const Value *value) {
    static Str items[COUNT_OF(model.items)];
    assert_int_equal(list_count(value), model.count);
    list_read(value, 0, model.count, items);
    for (size_t i = 0; i < model.count; i++) assert_same(items[i], model.items[i]);
    if (value->large && model.count) check_branch(&((LargeList *)value->large)->root);
}

/* ---- Operations ---- */

static void push(size_t most) {
    Str items[MAX_PUSH], reversed[MAX_PUSH];
    size_t count = 1 + random_below(most);
    for (size_t i = 0; i < count; i++) items[i] = reversed[count - 1 - i] = random_item();
    ListEnd end = random_end();
    list_push(list, end, items, count);
    if (end == LIST_HEAD) model_splice(0, 0, reversed, count);
    else model_splice(model.count, 0, items, count);
}

static void drop(size_t most) {
    size_t count = random_below(MIN(most, model.count) + 1);
    ListEnd end = random_end();
    list_drop(list, end, count);
    model_splice(end == LIST_HEAD ? 0 : model.count - count, count, NULL, 0);
}

static void rotate(void) {
    ListEnd from = random_end(), to = random_end();
    size_t index = from == LIST_HEAD ? 0 : model.count - 1;
    Str item = model.items[index];
    assert_same(list_peek(list, from), item);
    list_move(list, from, list, to);
    model_splice(index, 1, NULL, 0);
    model_splice(to == LIST_HEAD ? 0 : model.count, 0, &item, 1);
}

/* Keeps to one place, so that its chunk has to split. */
static void put(bool replaces) {
    size_t index = random_below(model.count + !replaces);
    for (size_t i = random_below(1 + MIN(model.count / 8, 40)) + 1; i > 0; i--) {
        Str item = random_item();
        (replaces ? list_set : list_insert)(list, index, item);
        model_splice(index, replaces, &item, 1);
        if (replaces && index > 0) index--;
    }
}

static size_t nth_from(ListEnd end, size_t n) { return end == LIST_HEAD ? n : model.count - 1 - n; }

static void remove_some(void) {
    Str item = model.items[random_below(model.count)];
    ListEnd from = random_end();
    size_t most = random_below(8) ? 1 + random_below(50) : SIZE_MAX, removed = 0, kept = 0;
    for (size_t n = 0; n < model.count; n++) {
        Str other = model.items[nth_from(from, n)];
        if (removed < most && str_equal(other, item)) removed++;
        else model.items[nth_from(from, kept++)] = other;
    }
    model_splice(from == LIST_HEAD ? kept : 0, removed, NULL, 0);
    assert_int_equal(list_remove(list, item, from, most), removed);
}

typedef struct {
    size_t count, digest;
} Found;

static void note_match(size_t index, void *context) {
    Found *found = context;
    *found = (Found){found->count + 1, found->digest * 31 + index};
}

static void search(void) {
    ListSearch wanted = {random_item(), random_end(), random_below(2 * model.count),
                         random_below(4), random_below(4) ? 1 + random_below(5) : SIZE_MAX};
    Found expected = {0}, found = {0};
    for (size_t n = 0, matches = 0; n < MIN(wanted.reach, model.count); n++)
        if (str_equal(model.items[nth_from(wanted.from, n)], wanted.item) &&
            matches++ >= wanted.skipped && expected.count < wanted.most)
            note_match(nth_from(wanted.from, n), &expected);
    list_search(list, wanted, note_match, &found);
    assert_memory_equal(&found, &expected, sizeof found);
}

static void read_one(void) {
    size_t index = random_below(model.count);
    Prefetch prefetch = {.large = list->large};
    int64_t any = (int64_t)random_below(4 * model.count) - 2 * (int64_t)model.count;
    while (list->large && list_prefetch(&prefetch, any)) prefetch.stage++;
    assert_same(list_get(list, index), model.items[index]);
}

static void expect_saved(Str item, UNUSED void *context) {
    assert_true(saved_count < saved.count);
    assert_same(item, saved.items[saved_count++]);
}

static void step_save(void) {
    if (save && random_below(100) == 0) {
        list_save_cancel(save);
        save = NULL;
    } else if (save && !list_save_step(save, expect_saved, NULL)) {
        assert_int_equal(saved_count, saved.count);
        save = NULL;
    } else if (!save && list->large && random_below(4) == 0) {
        memcpy(saved.items, model.items, (saved.count = model.count) * sizeof(Str));
        saved_count = 0;
        save = list_save_begin(list);
    }
}

static void collect(void) {
    while (large_has_garbage()) large_collect_step();
}

static void compact_and_copy(void) {
    assert_true(heap_plan_round(SLICE_ENDLESS));
    while (large_compact_step()) push(1);
    assert_true(heap_end_round(SLICE_ENDLESS));
    if (!list->large) return;
    Large *copy = list->large->kind->copy(list->large);
    check(&(Value){.large = copy});
    large_free(copy);
}

static void change(size_t target) {
    size_t scale = MIN(1 + target / 20, MAX_PUSH), roll = random_below(20);
    if (model.count == 0 || (roll < 6 && model.count < target)) push(roll % 2 ? scale : 1);
    else if (roll < 6 || model.count > MAX_ITEMS) drop(roll % 2 ? 1 + target / 3 : scale);
    else if (roll < 9) drop(2);
    else if (roll < 11) rotate();
    else if (roll < 14) put(roll == 11);
    else if (roll == 14) remove_some();
    else if (roll == 15) search();
    else if (roll == 16) read_one();
    else if (roll == 17 && large_has_garbage()) large_collect_step();
    else step_save();
}

/* A save may outlive its list. */
static void finish(void) {
    value_free_loose(&loose);
    model.count = 0;
    collect();
    while (save) step_save();
    collect();
    assert_int_equal(heap_used(), 0);
}

static void play(size_t target, size_t rounds, size_t steps) {
    static const size_t lengths[] = {0, 3, 7, 20, 100, RUN_APART - 1, RUN_APART + 30};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t step = 1; step <= steps; step++) {
            if (step == 1 || random_below(steps) == 0)
                longest = lengths[(round + step) % COUNT_OF(lengths)];
            change(target);
            if (step % (1 + target / 100) == 0) check(list);
            if (step % 250 == 0) compact_and_copy();
        }
        check(list);
        finish();
    }
}

static void short_lists(UNUSED void **state) { play(6, 300, 100); }

static void lists_that_outgrow_the_packed_form(UNUSED void **state) { play(400, 28, 1000); }

static void deep_lists(UNUSED void **state) { play(40000, 7, 1500); }

static void fill(size_t count, Str item) {
    for (size_t i = 0; i < count; i++) list_push(list, LIST_TAIL, &item, 1);
}

static void an_item_costs_little_more_than_a_byte(UNUSED void **state) {
    const size_t count = 200000, len = 16;
    fill(count, (Str){source, len});
    assert_in_range(heap_used(), count * len, count * len + count * 13 / 10);
    assert_in_range(list->large->kind->memory(list->large), heap_used() / 100 * 98,
                    heap_used() / 100 * 102);
    finish();
}

static void removing_most_items_merges_their_chunks(UNUSED void **state) {
    for (size_t i = 0; i < 1000; i++) {
        fill(200, STR("a filler that is removed"));
        fill(1, STR("kept"));
    }
    assert_int_equal(list_remove(list, STR("a filler that is removed"), LIST_HEAD, SIZE_MAX),
                     200000);
    assert_in_range(heap_used(), 5000, 6000);
    finish();
}

static void a_long_trim_is_freed_in_steps(UNUSED void **state) {
    fill(300000, (Str){source, 50});
    size_t before = heap_used();
    list_drop(list, LIST_HEAD, 299999);
    assert_true(heap_used() >= before);
    for (; large_has_garbage(); before = heap_used()) {
        large_collect_step();
        assert_true(heap_used() + (size_t)256 * KIB > before);
    }
    assert_in_range(heap_used(), 50, 300);
    finish();
}

static int set_up(UNUSED void **state) {
    random_seed(1);
    for (size_t i = 0; i < sizeof source; i++) source[i] = (char)random_below(3);
    loose = value_loose();
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_lists),
        cmocka_unit_test(lists_that_outgrow_the_packed_form),
        cmocka_unit_test(deep_lists),
        cmocka_unit_test(an_item_costs_little_more_than_a_byte),
        cmocka_unit_test(removing_most_items_merges_their_chunks),
        cmocka_unit_test(a_long_trim_is_freed_in_steps),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}

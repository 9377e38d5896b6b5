/* The ledger's entries and their text. */
#include "persist/ledger/page.h"

#include "unit.h"

static DumpEntry entry_of(uint64_t name, uint64_t size) {
    return (DumpEntry){name, {size, UINT64_MAX - size}, .holds = size + 1, .is_ahead = size % 2};
}

static bool knows(Page *page, uint64_t name, uint64_t size) {
    return page_find(page, name, entry_of(name, size).identity);
}

static void a_full_page_survives_its_text(UNUSED void **state) {
    Page page = {.last_seen = UINT64_MAX, .log_was_switched = true}, read;
    page.bookmark = (Bookmark){"0123456789abcdef0123456789abcdef01234567", INT64_MAX, 15};
    page.bookmarked = UINT64_MAX - 1;
    for (uint64_t i = 0; i < PAGE_MAX_ENTRIES; i++) page_add(&page, entry_of(~i, ~i));
    Buf text = {0}, again = {0};
    page_format(&page, &text);
    assert_true(text.len <= PAGE_MAX_BYTES);
    assert_true(page_parse(&read, buf_cstr(&text)));
    assert_int_equal(read.count, PAGE_MAX_ENTRIES);
    assert_int_equal(read.bookmark.offset, INT64_MAX);
    page_format(&read, &again);
    assert_string_equal(buf_cstr(&text), buf_cstr(&again));
    buf_free(&text);
    buf_free(&again);
}

static void other_text_is_refused(UNUSED void **state) {
    const char *const texts[] = {"", "shrike-ledger 2\nlog 1 0\n", "shrike-ledger 1\nlog 1\n",
                                 "shrike-ledger 1\nlog 1 0\ndump 1 2 3\n",
                                 "shrike-ledger 1\nlog 1 0\ndump 1 2 3 4 0\njunk"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Page page;
        assert_false(page_parse(&page, texts[i]));
        assert_int_equal(page.count, 0);
    }
}

static void both_dumps_are_known_around_a_rename(UNUSED void **state) {
    Page page = {0};
    page_set(&page, entry_of(1, 10));
    page_set(&page, entry_of(2, 30));
    page_add(&page, entry_of(1, 20));
    assert_true(knows(&page, 1, 10) && knows(&page, 1, 20));
    page_set(&page, entry_of(1, 20));
    assert_true(!knows(&page, 1, 10) && knows(&page, 1, 20) && knows(&page, 2, 30));
    assert_false(knows(&page, 1, 30));
    assert_true(knows(&page, 3, 30));
}

static void many_names_do_not_crowd_out_the_first(UNUSED void **state) {
    Page page = {0};
    for (uint64_t name = 1; name <= 1000; name++) page_set(&page, entry_of(name, name));
    assert_true(knows(&page, 1, 1) && knows(&page, 1000, 1000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_page_survives_its_text),
        cmocka_unit_test(other_text_is_refused),
        cmocka_unit_test(both_dumps_are_known_around_a_rename),
        cmocka_unit_test(many_names_do_not_crowd_out_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

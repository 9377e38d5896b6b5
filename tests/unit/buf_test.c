/* The growable byte buffer. */
#include "base/buf.h"

#include "base/mem.h"
#include "unit.h"

static void a_zeroed_buffer_is_empty_and_so_is_a_freed_one(UNUSED void **state) {
    size_t used = mem_used();
    Buf buf = {0};
    for (int round = 0; round < 2; round++) {
        assert_true(buf_str(&buf).ptr && buf_str(&buf).len == 0);
        assert_string_equal(buf_cstr(&buf), "");
        buf_append(&buf, STR("a\0b"));
        assert_true(str_equal(buf_str(&buf), STR("a\0b")));
        buf_free(&buf);
        assert_int_equal(mem_used(), used);
    }
}

static void growth_is_geometric_and_keeps_the_bytes(UNUSED void **state) {
    Buf buf = {0};
    int growths = 0;
    for (int i = 0; i < 100000; i++) {
        size_t capacity = buf.capacity;
        buf_append_char(&buf, (char)i);
        growths += buf.capacity != capacity;
    }
    assert_in_range(growths, 1, 40);
    for (int i = 0; i < 100000; i++) assert_int_equal(buf.ptr[i], (char)i);
    buf_free(&buf);
}

static void printing_appends_at_every_length(UNUSED void **state) {
    for (int width = 1; width < 300; width++) {
        Buf buf = {0};
        buf_append(&buf, STR("<"));
        buf_printf(&buf, "%*s", width, ">");
        assert_int_equal(buf.len, 1 + width);
        assert_int_equal(strlen(buf_cstr(&buf)), buf.len);
        assert_true(buf.ptr[0] == '<' && buf.ptr[width] == '>');
        buf_free(&buf);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zeroed_buffer_is_empty_and_so_is_a_freed_one),
        cmocka_unit_test(growth_is_geometric_and_keeps_the_bytes),
        cmocka_unit_test(printing_appends_at_every_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

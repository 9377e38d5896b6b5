/* The log's manifest: reading what servers and people write, and naming new files. */
#include "persist/aof/manifest.h"
#include "unit.h"

static Manifest parsed(Str text) {
    Manifest manifest = {0};
    Buf error = {0};
    if (!manifest_parse(&manifest, text, &error)) fail_msg("%s", buf_cstr(&error));
    return manifest;
}

/* Also frees it. */
static void expect_text(Manifest manifest, const char *expected) {
    Buf text = {0};
    manifest_format(&manifest, &text);
    assert_string_equal(buf_cstr(&text), expected);
    buf_free(&text);
    manifest_free(&manifest);
}

static void what_redis_writes_is_written_back_alike(UNUSED void **state) {
    const char *text = "file \"a b\\n.2.base.rdb\" seq 2 type b\n"
                       "file a.1.base.rdb seq 1 type h\n"
                       "file a.3.incr.aof seq 3 type i startoffset 0 endoffset 71\n"
                       "file a.4.incr.aof seq 4 type i startoffset 71\n";
    Manifest manifest = parsed(str_from(text));
    assert_int_equal(manifest_part_count(&manifest), 3);
    assert_string_equal(manifest_part(&manifest, 0)->name, "a b\n.2.base.rdb");
    assert_int_equal(manifest_part(&manifest, 1)->end_offset, 71);
    expect_text(manifest, text);
}

static void an_edited_manifest_is_understood(UNUSED void **state) {
    expect_text(parsed(STR("\xef\xbb\xbf# restored\r\n\r\n  # it's fine\n"
                           "TYPE i  colour red\tseq 7 file 'x y' \r\n"
                           "file base seq 1 type b startoffset soon")),
                "file base seq 1 type b\nfile \"x y\" seq 7 type i\n");
}

static void a_faulty_manifest_is_refused_with_its_line(UNUSED void **state) {
    const struct {
        Str text;
        const char *cause;
    } cases[] = {
        {STR(""), "no base file"},
        {STR("file a seq 1 type h\n"), "no base file"},
        {STR("#\nfile a seq 1 type"), "line 2 is invalid: a key has no value"},
        {STR("file a seq 1"), "needs a file, a seq and a type"},
        {STR("file \"a seq 1 type b"), "unbalanced"},
        {STR("file a seq 0 type b"), "positive"},
        {STR("file a seq 9223372036854775807 type b"), "positive"},
        {STR("file a seq 1 type x"), "type is not"},
        {STR("file ../a seq 1 type b"), "plain name"},
        {STR("file /etc/a seq 1 type h"), "plain name"},
        {STR("file .. seq 1 type i"), "plain name"},
        {STR("file \"a\\x2fb\" seq 1 type i"), "plain name"},
        {STR("file \"a\\x00b\" seq 1 type i"), "plain name"},
        {STR("file a seq 1 type b\n\0\0\0\0"), "line 2 is invalid: it is not text"},
        {STR("file a seq 1 type b file b seq 1 type i"), "two files"},
        {STR("# base\rfile a seq 1 type b\nfile b seq 1 type i"), "CR with no LF"},
        {STR("file a seq 1 type b\nfile b seq 2 type b"), "base file already"},
        {STR("file a seq 2 type i\nfile b seq 2 type i"), "not above"},
        {STR("file a seq 1 type b\nfile a seq 1 type h"), "twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Manifest manifest = {0};
        Buf error = {0};
        assert_false(manifest_parse(&manifest, cases[i].text, &error));
        if (!strstr(buf_cstr(&error), cases[i].cause)) fail_msg("%zu: %s", i, error.ptr);
        assert_int_equal(manifest_part_count(&manifest), 0);
        buf_free(&error);
    }
}

static void new_names_count_on_and_pass_over_listed_ones(UNUSED void **state) {
    Manifest manifest = parsed(STR("file s seq 1 type b\nfile s.2.incr.aof seq 1 type i\n"));
    assert_string_equal(manifest_add_increment(&manifest, (ManifestNaming){.stem = "s"}),
                        "s.3.incr.aof");
    assert_string_equal(manifest_replace_base(&manifest, (ManifestNaming){.stem = "s"}, 1),
                        "s.2.base.rdb");
    Buf text = {0};
    manifest_format(&manifest, &text);
    assert_string_equal(buf_cstr(&text), "file s.2.base.rdb seq 2 type b\n"
                                         "file s seq 1 type h\n"
                                         "file s.2.incr.aof seq 1 type h\n"
                                         "file s.3.incr.aof seq 3 type i\n");
    buf_free(&text);
    manifest_forget_history(&manifest);
    expect_text(manifest, "file s.2.base.rdb seq 2 type b\nfile s.3.incr.aof seq 3 type i\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_redis_writes_is_written_back_alike),
        cmocka_unit_test(an_edited_manifest_is_understood),
        cmocka_unit_test(a_faulty_manifest_is_refused_with_its_line),
        cmocka_unit_test(new_names_count_on_and_pass_over_listed_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

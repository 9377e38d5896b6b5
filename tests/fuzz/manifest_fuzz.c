/* The input is a manifest. One that is accepted must stay so through a rewrite's changes. */
#include "fuzz.h"
#include "persist/aof/manifest.h"

static void check_round_trip(const Manifest *manifest) {
    Buf text = {0}, again = {0};
    Manifest copy = {0};
    manifest_format(manifest, &text);
    ASSERT(manifest_parse(&copy, buf_str(&text), &again));
    manifest_format(&copy, &again);
    ASSERT(str_equal(buf_str(&text), buf_str(&again)));
    for (size_t i = 0; i < manifest_part_count(&copy); i++)
        ASSERT(!strchr(manifest_part(&copy, i)->name, '/'));
    manifest_free(&copy);
    buf_free(&text);
    buf_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Manifest manifest = {0};
    Buf error = {0};
    bool is_valid = manifest_parse(&manifest, (Str){(const char *)data, size}, &error);
    ASSERT(is_valid == (error.len == 0));
    if (is_valid) {
        check_round_trip(&manifest);
        manifest_add_increment(&manifest, (ManifestNaming){.stem = "a"});
        manifest_replace_base(&manifest, (ManifestNaming){.stem = "a"}, 1);
        check_round_trip(&manifest);
    }
    manifest_free(&manifest);
    buf_free(&error);
    return 0;
}

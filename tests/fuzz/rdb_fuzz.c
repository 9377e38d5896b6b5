/* The input is an RDB file. It is read at once and in drips, which must agree, and verified. */
#include "fuzz.h"
#include "persist/rdb/read.h"

typedef struct {
    RdbSource source;
    Str left;
    size_t step;
} Drip;

static ssize_t drip(RdbSource *source, char *to, size_t room) {
    Drip *from = CONTAINER_OF(source, Drip, source);
    Str piece = str_head(from->left, MIN(room, from->step));
    memcpy(to, piece.ptr, piece.len);
    from->left = str_skip(from->left, piece.len);
    return (ssize_t)piece.len;
}

static bool read_file(Drip from, RdbReadOptions options, RdbReport *report) {
    bool is_sound = rdb_read_from(&from.source, options, report);
    ASSERT(is_sound == !report->error[0]);
    for (const char *at = report->error; *at; at++) ASSERT(*at >= ' ' && *at <= '~');
    fuzz_empty_store();
    return is_sound;
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str file = {(const char *)data, size};
    Drip whole = {{drip, size}, file, SIZE_MAX}, slow = {{drip, UINT64_MAX}, file, 7};
    RdbReadOptions options = {.keeps_expired = true};
    RdbReport first, second;
    bool is_sound = read_file(whole, options, &first);
    ASSERT(read_file(slow, options, &second) == is_sound);
    read_file(whole, (RdbReadOptions){0}, &(RdbReport){0});
    if (!is_sound) return 0;

    ASSERT(first.identity.size == second.identity.size);
    ASSERT(first.identity.checksum == second.identity.checksum);
    options.census = &(RdbCensus){0};
    ASSERT(read_file(whole, options, &second) && second.counts.keys == first.counts.keys);
    return 0;
}

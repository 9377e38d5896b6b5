/* The input is a payload for RESTORE. It is read with the usual limits on small collections, or if
 * its length is odd, with tiny ones. */
#include "fuzz.h"
#include "types/forms.h"

static void install(Loaded *loaded, UNUSED void *context) {
    Entry entry = entry_open(db_at(0), key_named(STR("key")));
    load_entry(&entry, loaded);
    fuzz_check_record(entry.record, NULL);
    db_settle(entry.db, entry.key); /* which expires parts */
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Forms *limits = (Forms *)forms(), usual = *limits;
    if (size % 2) {
        limits->hash_max_entries = limits->zset_max_entries = 2;
        limits->set_max_entries = limits->set_max_integers = limits->stream_node_max_entries = 2;
    }
    rdb_payload_read((Str){(const char *)data, size}, NOWHERE, true, install, NULL);
    fuzz_empty_store();
    *limits = usual;
    return 0;
}

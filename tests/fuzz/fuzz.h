/* What the fuzz targets share: a store that is empty for each input, and a check of its contents.
 */
#pragma once

#include "base/heap.h"
#include "base/log.h"
#include "base/random.h"
#include "event/cron.h"
#include "persist/rdb/payload.h"
#include "persist/rdb/write.h"
#include "server/server.h"
#include "store/flush.h"
#include "store/store.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the loop, which is never run. */
static inline Loop *fuzz_start(void) {
    static Loop *loop;
    log_set_level(LEVEL_NOTHING);
    hash_init_seeded(1);
    server_register();
    random_seed(1);
    clock_advance();
    cron_init(loop = loop_create(1));
    store_start();
    return loop;
}

static inline void fuzz_check_type(Loaded *loaded, void *record) {
    ASSERT(loaded->type == record_type(record));
    if (loaded->value.large) large_free(loaded->value.large);
}

/* Whatever has been let in must be written in a form that is let in again. */
static inline void fuzz_check_record(const Record *record, UNUSED void *context) {
    Buf payload = {0};
    ASSERT(rdb_write_payload(&payload, record, 0, DIALECT_REDIS));
    ASSERT(rdb_payload_read(buf_str(&payload), NOWHERE, false, fuzz_check_type, (void *)record) ==
           PAYLOAD_SOUND);
    buf_free(&payload);
}

/* Checks every key, and that no memory is left once all are gone. */
static inline void fuzz_empty_store(void) {
    clock_suspend_expiry(true);
    for (int i = 0; i < db_count(); i++) {
        uint64_t cursor = 0;
        while ((cursor = db_scan(db_at(i), cursor, SLOT_ANY, KIB, fuzz_check_record, NULL)))
            continue;
        flush_aloud(db_at(i), false);
    }
    clock_suspend_expiry(false);
    flush_collect(SLICE_ENDLESS);
    ASSERT(heap_used() == 0);
}

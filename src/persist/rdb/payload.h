/* Reading the payload of DUMP, of any version and either dialect. */
#pragma once

#include "persist/rdb/format.h"
#include "store/load.h"
#include "types/custom.h"

typedef enum {
    PAYLOAD_SOUND,
    PAYLOAD_UNTRUSTED, /* its version or its checksum is wrong */
    PAYLOAD_DAMAGED,   /* or of a type that Shrike and its modules lack */
    PAYLOAD_TOO_LARGE, /* for the memory that is left, once it is expanded */
} PayloadResult;

/* Checks the footer and takes it off. `any_version` overrules rdb-version-check. */
MUST_USE bool rdb_payload_unwrap(Str *payload, bool any_version, RdbDialect *dialect);

/* Takes over any large form. The rest of `loaded` lasts only for the call. */
typedef void PayloadTaker(Loaded *loaded, void *context);

/* If the payload is sound, passes on a LOADED_BLANK with its type and value. Fields that are due
 * are kept, so the result does not depend on the clock. One that `is_replayed` was accepted once,
 * so neither rdb-version-check nor a shortage of memory refuses it. */
PayloadResult rdb_payload_read(Str payload, Whereabouts where, bool is_replayed, PayloadTaker *take,
                               void *context);

/* Libraries of functions, in files and in the payload of FUNCTION DUMP. Here a library is only its
 * code: what that means is for the keeper, a higher layer, to say. */
#pragma once

#include "persist/rdb/write.h"

typedef enum {
    LIBRARY_VERIFY, /* and keep nothing */
    LIBRARY_ADD,
    LIBRARY_REPLACE,
    LIBRARY_SET_ASIDE, /* with others that are to replace them all */
} LibraryUse;

typedef struct {
    /* Passes each library to rdb_library_write. */
    void (*write_all)(RdbOutput *out);
    bool (*take)(Str code, LibraryUse use, Buf *error);
} LibraryKeeper;

void rdb_library_register(LibraryKeeper keeper);

/* These two go to the keeper. Without one, there is nothing to write and nothing can be taken. */
void rdb_library_write_all(RdbOutput *out);
MUST_USE bool rdb_library_take(Str code, LibraryUse use, Buf *error);

void rdb_library_write(RdbOutput *out, Str code);

/* Passes each library of a payload to `take`, until that fails. A failure writes the cause.
 * `is_replayed` is as in rdb_payload_read. */
MUST_USE bool rdb_library_read_payload(Str payload, bool is_replayed,
                                       bool (*take)(Str code, void *context, Buf *error),
                                       void *context, Buf *error);

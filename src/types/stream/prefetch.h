/* Loading the parts of a stream that a command will need, in the stages of types/value.h. */
#pragma once

#include "types/stream/stream.h"

typedef struct {
    bool entries;     /* those from the id on, or the last */
    const Str *group; /* a name, or NULL */
    bool pending;     /* the id's places in that group */
} StreamNeeds;

/* Only the first stage looks at `id`. */
bool stream_prefetch(Prefetch *prefetch, StreamNeeds needs, StreamId id);

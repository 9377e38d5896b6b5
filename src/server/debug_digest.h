/* Digests of the data, which do not depend on its form or on the order in which it is kept. What is
 * past its deadline counts as gone, and nothing has a digest of zeros. */
#pragma once

#include "store/db.h"

typedef enum {
    /* Redis's, bit for bit. It notes that there is a deadline but not which, and of a stream it
     * takes only the entries. */
    DEPTH_AS_REDIS,
    /* All that a restart must keep. That leaves out when a consumer was last seen or active. */
    DEPTH_FULL,
} DigestDepth;

typedef struct {
    unsigned char bytes[20];
} DataDigest;

/* Each takes time in proportion to the data, and changes nothing. */
DataDigest digest_all(DigestDepth depth);
DataDigest digest_value(Db *db, Key key, DigestDepth depth);

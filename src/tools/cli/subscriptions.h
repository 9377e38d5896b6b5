/* Counts a connection's subscriptions from the server's confirmations. */
#pragma once

#include "resp/response.h"

/* A zeroed one has none. */
typedef struct {
    int64_t channels, patterns, shard_channels;
} Subscriptions;

static inline bool subscriptions_exist(const Subscriptions *counts) {
    return counts->channels > 0 || counts->patterns > 0 || counts->shard_channels > 0;
}

/* How many confirmations answer the command, unless it is refused: 0 if it is none of the six. */
size_t subscriptions_owed(const Subscriptions *counts, const Str *argv, size_t argc);

/* If the reply has the shape of a message or a confirmation, counts it and returns its first word.
 * Otherwise the result is empty. In RESP2 data can have that shape too, so the caller must know
 * that no data is due. */
Str subscriptions_note(Subscriptions *counts, const Response *reply);

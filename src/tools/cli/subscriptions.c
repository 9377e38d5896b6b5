/* A confirmation ends with a total: of shard channels, or of channels and patterns together. */
#include "tools/cli/subscriptions.h"

typedef enum { OF_NOTHING, OF_CHANNELS, OF_PATTERNS, OF_SHARD_CHANNELS } Subject;

static Subject subject_of(Str name) {
    if (str_is(name, "subscribe") || str_is(name, "unsubscribe")) return OF_CHANNELS;
    if (str_is(name, "psubscribe") || str_is(name, "punsubscribe")) return OF_PATTERNS;
    if (str_is(name, "ssubscribe") || str_is(name, "sunsubscribe")) return OF_SHARD_CHANNELS;
    return OF_NOTHING;
}

/* With no names, it is one for each subscription that ends, and one if there are none. */
size_t subscriptions_owed(const Subscriptions *counts, const Str *argv, size_t argc) {
    Subject subject = subject_of(argv[0]);
    if (subject == OF_NOTHING) return 0;
    if (argc > 1) return argc - 1;
    const int64_t held[] = {[OF_CHANNELS] = counts->channels,
                            [OF_PATTERNS] = counts->patterns,
                            [OF_SHARD_CHANNELS] = counts->shard_channels};
    return (size_t)MAX(held[subject], 1);
}

Str subscriptions_note(Subscriptions *counts, const Response *reply) {
    if (reply->count < 3) return STR("");
    Str kind = reply[1].text;
    int64_t total = MAX(response_item(reply, 2)->integer, 0);
    switch (subject_of(kind)) {
    case OF_CHANNELS: counts->channels = MAX(total - counts->patterns, 0); break;
    case OF_PATTERNS: counts->patterns = MAX(total - counts->channels, 0); break;
    case OF_SHARD_CHANNELS: counts->shard_channels = total; break;
    case OF_NOTHING:
        if (!str_is(kind, "message") && !str_is(kind, "pmessage") && !str_is(kind, "smessage"))
            return STR("");
    }
    return kind;
}

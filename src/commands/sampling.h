/* What SRANDMEMBER, HRANDFIELD and ZRANDMEMBER share: their count and their option. */
#pragma once

#include "exec/call.h"

typedef struct {
    uint64_t count;
    bool repeats; /* the count was negative: each item is drawn afresh */
    bool with_values;
} Sampling;

/* Both have replied with an error when they return false. */

/* Reads `count [option]` from argument 2 on. Call it before looking up the key. */
MUST_USE static inline bool sampling_parse(Call *call, const char *option, Sampling *sampling) {
    int64_t count;
    if (!call_parse_signed_count(call, call->argv[2], &count)) return false;
    *sampling = (Sampling){(uint64_t)(count < 0 ? -count : count), count < 0, call->argc == 4};
    if (call->argc > 4 || (call->argc == 4 && !(option && str_is(call->argv[3], option)))) {
        call_syntax_error(call);
        return false;
    }
    if (!sampling->with_values || sampling->count <= INT64_MAX / 2) return true;
    reply_error(call->reply, "ERR value is out of range");
    return false;
}

/* Makes `count` the number of items to answer with, from a collection of `total`, which may be 0.
 */
MUST_USE static inline bool sampling_fit(Call *call, Sampling *sampling, size_t total) {
    if (sampling->repeats && total > 0) return call_check_repeats(call, sampling->count);
    sampling->count = MIN(sampling->count, total);
    return true;
}

/* Begins the reply. With values, RESP3 then wants each pair in an array of its own. */
static inline void sampling_reply_header(Reply *reply, const Sampling *sampling) {
    reply_array(reply, sampling->count * (sampling->with_values && !reply->resp3 ? 2 : 1));
}

/* An array reply whose length is known only at its end. It is built aside, with draft_add or by
 * writing to its `reply` and raising its `count`, and meanwhile counts towards the client's limits.
 */
#pragma once

#include "exec/limits.h"

typedef struct {
    Client *client;
    Reply reply;
    Capture capture;
    size_t count;
} Draft;

static inline bool draft_may_grow(Output *output, size_t extra) {
    Client *client = CONTAINER_OF(output, Draft, reply.output)->client;
    return !client_is_real(client) || limits_check_output(client, extra);
}

static inline void draft_begin(Draft *draft, const Call *call) {
    *draft = (Draft){.client = call->client,
                     .reply = {.output.may_grow = draft_may_grow, .resp3 = call->reply->resp3}};
    call->client->draft = &draft->reply.output;
    if (LIKELY(!call->reply->capture)) return;
    draft->capture.max_bytes = call->reply->capture->max_bytes;
    draft->reply.capture = &draft->capture;
}

static inline void draft_add(Draft *draft, Str item) {
    reply_bulk(&draft->reply, item);
    draft->count++;
}

static inline void draft_discard(Draft *draft) {
    draft->client->draft = NULL;
    output_clear(&draft->reply.output);
    if (UNLIKELY(draft->reply.capture)) buf_free(&draft->capture.values);
}

static inline void draft_finish_as(Draft *draft, Reply *reply, void (*header)(Reply *, size_t)) {
    header(reply, draft->count);
    reply_splice(reply, &draft->reply);
    draft_discard(draft);
}

static inline void draft_finish(Draft *draft, Reply *reply) {
    draft_finish_as(draft, reply, reply_array);
}

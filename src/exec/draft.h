/* An array reply whose length is known only at its end. It is built aside, with draft_add or by
 * writing to its `reply` and raising its `count`, and meanwhile counts towards the client's limits.
 */
#pragma once

#include "exec/client.h"

typedef struct {
    Client *client;
    Reply reply;
    size_t count;
} Draft;

static inline void draft_begin(Draft *draft, Client *client) {
    *draft = (Draft){.client = client, .reply.resp3 = client->reply.resp3};
    client->draft = &draft->reply.output;
}

static inline void draft_add(Draft *draft, Str item) {
    reply_bulk(&draft->reply, item);
    draft->count++;
}

static inline void draft_discard(Draft *draft) {
    draft->client->draft = NULL;
    output_clear(&draft->reply.output);
}

static inline void draft_finish_as(Draft *draft, Reply *reply, void (*header)(Reply *, size_t)) {
    header(reply, draft->count);
    output_splice(&reply->output, &draft->reply.output);
    draft_discard(draft);
}

static inline void draft_finish(Draft *draft, Reply *reply) {
    draft_finish_as(draft, reply, reply_array);
}

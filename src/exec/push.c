/* A push to the client whose command is running is held aside, or it would land inside a reply. */
#include "exec/push.h"

#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/traffic.h"

static struct {
    Client *client;
    Output output;
} held;

static void release_held(void) {
    if (held.client) output_splice(&held.client->reply.output, &held.output);
    held.client = NULL;
}

static bool held_may_grow(UNUSED Output *output, size_t extra) {
    return limits_check_output(held.client, extra);
}

static NOINLINE void hold(Client *client) {
    static Sequel sequel = {.run = release_held};
    release_held();
    held.client = client;
    held.output = (Output){.may_grow = held_may_grow};
    dispatch_add_sequel(&sequel);
}

Output *push_output(Client *client) {
    if (UNLIKELY(client == dispatch_current_client() && client != held.client)) hold(client);
    if (UNLIKELY(client == held.client)) return &held.output;
    if (output_is_empty(&client->reply.output)) traffic_send_late(client);
    return &client->reply.output;
}

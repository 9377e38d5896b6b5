/* Stand-ins are used again, so there are only as many as have been busy at once. */
#include "module/call/stand_in.h"

#include "base/headroom.h"
#include "base/mem.h"
#include "exec/acl/users.h"

enum { KEPT_CAPTURE_BYTES = 64 * KIB };

/* What it takes from the client for whom the module works. */
enum { INHERITED_MODES = MODE_REPLAY | MODE_PRIMARY | MODE_NO_TOUCH | MODE_ASKING | MODE_READONLY };

static Chain idle;

static COLD void add_idle(void) {
    StandIn *stand_in = mem_alloc(sizeof *stand_in);
    *stand_in = (StandIn){
        .client = {.reply = {.capture = &stand_in->capture, .uncounted = &stand_in->uncounted},
                   .connection.fd = -1,
                   .id = client_take_id(),
                   .created_ms = clock_steady_ms(),
                   .active_ms = clock_steady_ms(),
                   .authenticated = true}};
    acl_users_assign(&stand_in->client, acl_default_user());
    chain_append(&idle, &stand_in->idle);
}

StandIn *stand_in_take(const RedisModuleCtx *ctx, bool resp3) {
    if (UNLIKELY(!idle.first)) add_idle();
    StandIn *stand_in = CONTAINER_OF(idle.first, StandIn, idle);
    chain_remove(&idle, &stand_in->idle);
    Client *client = &stand_in->client;
    client->db = ctx->db;
    client->reply.resp3 = resp3;
    client->halt = HALT_CLOSED;
    client->mode = MODE_MODULE | (ctx->client ? ctx->client->mode & INHERITED_MODES : 0);
    client->slot = SLOT_ANY;
    client->wrote_at = ctx->client ? ctx->client->wrote_at : 0;
    size_t room = client->mode & MODE_REPLAY ? SIZE_MAX : headroom_left() / CAPTURE_COPIES;
    stand_in->capture.max_bytes = MAX(room, KEPT_CAPTURE_BYTES);
    return stand_in;
}

void stand_in_reset(StandIn *stand_in) {
    Client *client = &stand_in->client;
    client_reset(client);
    output_clear(&client->reply.output);
    char **labels[] = {&client->name, &client->library_name, &client->library_version};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        mem_free(*labels[i]);
        *labels[i] = NULL;
    }
}

void stand_in_put_back(StandIn *stand_in) {
    Client *client = &stand_in->client;
    if (UNLIKELY(client->user != acl_default_user())) acl_users_assign(client, acl_default_user());
    stand_in->capture.values.len = stand_in->uncounted.len = 0;
    if (stand_in->capture.values.capacity > KEPT_CAPTURE_BYTES) buf_free(&stand_in->capture.values);
    chain_prepend(&idle, &stand_in->idle);
}

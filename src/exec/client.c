/* The life of a client. */
#include "exec/client.h"

#include <errno.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "event/cron.h"
#include "event/news.h"
#include "exec/acl/acl.h"
#include "exec/batch.h"
#include "exec/client_stats.h"
#include "exec/crowding.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/line.h"
#include "exec/observe/timing.h"
#include "exec/threads.h"
#include "exec/traffic.h"

enum { REVIEW_PERIOD_MS = 900, TRIM_IDLE_MS = 2000, MAX_RESET_HOOKS = 12 };
enum { LONG_OUTPUT_BYTES = 64 * KIB };

static int64_t timeout_seconds;

static struct {
    Chain open, closed;
    Index by_id;
    size_t count;
    size_t closed_input_bytes, share_bytes;
    void (*reset_hooks[MAX_RESET_HOOKS])(Client *client);
    size_t reset_hook_count;
    uint64_t last_id;
    Link *next_to_review;
} clients;

Chain *client_list(void) { return &clients.open; }

size_t client_count(void) { return clients.count; }

Client *client_find(uint64_t id) {
    IndexNode *node = index_first(&clients.by_id, id);
    while (node && node->hash != id) node = node->next;
    return node ? CONTAINER_OF(node, Client, by_id) : NULL;
}

Reply *client_reply(Client *client) {
    static Reply nowhere = {.output.broken = true};
    if (LIKELY(!(client->mode & (MODE_MUTED | MODE_SKIPPING)))) return &client->reply;
    nowhere.resp3 = client->reply.resp3;
    return &nowhere;
}

bool client_is_trusted(const Client *client) {
    return LIKELY(client->authenticated) || !acl_requires_login();
}

size_t client_output_bytes(const Client *client) {
    return output_size(&client->reply.output) + (client->draft ? output_size(client->draft) : 0);
}

size_t client_memory(const Client *client) {
    size_t bytes = sizeof *client + connection_buffer_bytes(&client->connection);
    for (ClientShare share = 0; share < SHARE_COUNT; share++) bytes += client->shares[share];
    return bytes + client_output_bytes(client);
}

size_t client_total_buffer_bytes(void) {
    return output_total_bytes() + connection_total_buffer_bytes() + clients.share_bytes -
           clients.closed_input_bytes;
}

void client_set_share(Client *client, ClientShare share, size_t bytes) {
    if (client->halt & HALT_CLOSED) bytes = 0;
    clients.share_bytes += bytes - client->shares[share];
    client->shares[share] = bytes;
    if (UNLIKELY(crowding_is_ranking())) crowding_note_growth(client);
}

void client_on_reset(void (*forget)(Client *client)) {
    ASSERT(clients.reset_hook_count < MAX_RESET_HOOKS);
    clients.reset_hooks[clients.reset_hook_count++] = forget;
}

void client_reset(Client *client) {
    for (size_t i = 0; i < clients.reset_hook_count; i++) clients.reset_hooks[i](client);
}

static bool output_may_grow(Output *output, size_t extra) {
    Client *client = CONTAINER_OF(output, Client, reply.output);
    traffic_note_output(client);
    if (UNLIKELY(output_size(output) + extra > LONG_OUTPUT_BYTES)) {
        timing_end_run();
        client_stats_sample(client);
    }
    return limits_check_output(client, extra);
}

uint64_t client_take_id(void) { return ++clients.last_id; }

Client *client_create(Connection connection) {
    clock_advance();
    Client *client = mem_alloc(sizeof *client);
    *client = (Client){.reply.output.may_grow = output_may_grow,
                       .connection = connection,
                       .db = db_at(0),
                       .id = client_take_id(),
                       .created_ms = clock_steady_ms()};
    acl_log_out(client);
    chain_append(&clients.open, &client->listed);
    index_add(&clients.by_id, &client->by_id, client->id);
    clients.count++;
    client_stats_note_activity(client);
    if (traffic_add(client)) return client;
    log_warning("Cannot watch a new connection: %s", strerror(errno));
    client_close(client);
    return NULL;
}

void client_close(Client *client) {
    if (client->halt & HALT_CLOSED) return;
    news_tell((News){NEWS_CLIENT_CLOSING, .subject = client});
    client->halt |= HALT_CLOSED;
    client_cancel_parking(client);
    for (ClientShare share = 0; share < SHARE_COUNT; share++) client_set_share(client, share, 0);
    client_stats_forget(client);

    crowding_forget(client);
    traffic_remove(client);
    line_close(client);
    bool held_much = output_size(&client->reply.output) > LONG_OUTPUT_BYTES;
    output_clear(&client->reply.output);
    if (held_much) output_empty_pool(); /* whoever has closed it wants the memory back */
    client->reply.output.broken = true;

    if (clients.next_to_review == &client->listed) clients.next_to_review = client->listed.next;
    chain_remove(&clients.open, &client->listed);
    chain_append(&clients.closed, &client->listed);
    index_remove(&clients.by_id, &client->by_id);
    clients.count--;
    clients.closed_input_bytes += client->connection.kept.capacity;
}

void client_close_after_reply(Client *client) {
    if (client->halt & HALT_CLOSED) return;
    client->halt |= HALT_CLOSING;
    traffic_send_soon(client);
}

void client_free_closed(void) {
    while (clients.closed.first) { /* freeing one may close another */
        Client *client = CONTAINER_OF(clients.closed.first, Client, listed);
        chain_remove(&clients.closed, &client->listed);
        client_reset(client);
        acl_forget(client);
        connection_free(&client->connection);
        mem_free(client->name);
        mem_free(client->library_name);
        mem_free(client->library_version);
        mem_free(client);
    }
    clients.closed_input_bytes = 0;
}

void client_close_all(void) {
    traffic_stop();
    CHAIN_EACH (Client, client, &clients.open, listed) client_close(client);
    relay_stop();
    client_free_closed();
}

void client_park(Client *client, Parking *parking) {
    client->parking = parking;
    client->halt |= HALT_PARKED;
    client_stats_recount(client);
}

void client_cancel_parking(Client *client) {
    Parking *parking = client->parking;
    client->parking = NULL;
    client->draft = NULL;
    if (parking && parking->cancel) parking->cancel(parking);
}

void client_resume(Client *client) {
    client->parking = NULL;
    traffic_wake(client, HALT_PARKED);
    news_tell((News){NEWS_CLIENT_RESUMED, .subject = client});
}

static void review(Client *client) {
    int64_t idle_ms = client_idle_ms(client);
    bool may_idle = client_is_blocked(client) ||
                    client->mode & (MODE_PRIMARY | MODE_REPLICA | MODE_SUBSCRIBED | MODE_MONITOR);
    if (timeout_seconds && idle_ms > timeout_seconds * 1000 && !may_idle) {
        log_verbose("Closing idle client");
        client_close(client);
        return;
    }
    client_stats_sample(client);
    if (crowding_is_ranking()) crowding_note_growth(client);
    if (idle_ms > TRIM_IDLE_MS) line_trim(client);
    if (client->connection.relay) threads_place(client);
    if (client->over_soft_limit_ms) limits_check_output(client, 0);
}

static JobResult review_all(Slice slice) {
    if (!clients.next_to_review) {
        clients.next_to_review = clients.open.first;
        output_trim_pool();
    }
    for (size_t i = 1; clients.next_to_review; i++) {
        if (i % 16 == 0 && slice_is_over(slice)) return JOB_UNFINISHED;
        Client *client = CONTAINER_OF(clients.next_to_review, Client, listed);
        clients.next_to_review = client->listed.next;
        review(client);
    }
    return JOB_DONE;
}

static uint64_t memory_of_clients(void) {
    return clients.count * sizeof(Client) + client_total_buffer_bytes();
}

void client_register(void) {
    static const Setting settings[] = {
        {"timeout", .type = SETTING_INTEGER, .value = &timeout_seconds, .initial = "0",
         .max = INT32_MAX, .summary = "Seconds after which an idle client is closed. 0 is never."},
    };
    static const Stat stats[] = {
        {"Memory", "mem_clients_normal", .gauge = memory_of_clients},
    };
    config_register(settings, COUNT_OF(settings));
    client_stats_register();
    stats_register(stats, COUNT_OF(stats));
    batch_register();
    dispatch_register();
    connection_register_stats();
    reply_register_stats();
    limits_register();
    threads_register();
}

void client_start(Loop *loop) {
    static CronJob job = {.run = review_all, .period_ms = REVIEW_PERIOD_MS};
    cron_register(&job);
    output_keep_pool();
    traffic_start(loop);
}

/* The list of replicas: their coming and going. */
#include <netinet/tcp.h>

#include "base/log.h"
#include "base/mem.h"
#include "config/config.h"
#include "event/news.h"
#include "exec/client_stats.h"
#include "exec/crowding.h"
#include "exec/dispatch.h"
#include "net/address.h"
#include "replication/replicas_private.h"

enum { MAX_LISTENERS = 4 };

static int64_t spool_max_bytes;
static bool allows_nagle;

static struct {
    Loop *loop;
    Chain listed;
    void (*listeners[MAX_LISTENERS])(void);
    size_t listener_count;
} replicas;

Chain *replicas_list(void) { return &replicas.listed; }

/* ---- News ---- */

/* Outside a command, the sequel runs before the loop next sleeps, which may be too late for this
 * time. */
static void add_sequel(Sequel *sequel) {
    dispatch_add_sequel(sequel);
    if (replicas.loop && !dispatch_current_client()) loop_stay_awake(replicas.loop);
}

void replicas_on_change(void (*changed)(void)) {
    ASSERT(replicas.listener_count < MAX_LISTENERS);
    replicas.listeners[replicas.listener_count++] = changed;
}

static void tell_listeners(void) {
    for (size_t i = 0; i < replicas.listener_count; i++) replicas.listeners[i]();
}

void replicas_note_change(void) {
    static Sequel sequel = {.run = tell_listeners};
    add_sequel(&sequel);
}

/* ---- Coming and going ---- */

Replica *replicas_of(Client *client) {
    if (!client->replica) {
        client->replica = mem_alloc(sizeof(Replica));
        *client->replica = (Replica){.client = client, .synced_offset = -1};
    }
    return client->replica;
}

/* A reply would be taken for a part of the stream. */
static bool refuse_reply(Output *output, UNUSED size_t extra) {
    Client *client = CONTAINER_OF(output, Client, reply.output);
    if (client->replica) replicas_drop(client->replica, "it has sent a command that has a reply");
    return false;
}

void replicas_enlist(Replica *replica) {
    Client *client = replica->client;
    if (!replica->host) {
        Address peer = address_of_peer(client->connection.fd);
        char host[ADDRESS_HOST_BYTES];
        address_format_host(&peer, host);
        replica->host = mem_strdup(*host ? str_from(host) : STR("?"));
    }
    if (allows_nagle)
        setsockopt(client->connection.fd, IPPROTO_TCP, TCP_NODELAY, &(int){0}, sizeof(int));
    client->mode |= MODE_REPLICA;
    client_stats_recount(client);
    client->reply.output.may_grow = refuse_reply;
    crowding_exempt(client, true);
    replica->state = REPLICA_WAITING;
    replica->heard_ms = replica->alive_ms = replicas_now_ms();
    chain_append(&replicas.listed, &replica->listed);
    replicas_note_change();
}

void replicas_put_online(Replica *replica) {
    replica->state = REPLICA_ONLINE;
    news_tell((News){NEWS_REPLICA, .holds = true});
    replica->heard_ms = replica->alive_ms = replicas_now_ms();
    replicas_note_change();
}

void replicas_drop(Replica *replica, const char *cause) {
    if (!chain_is_linked(&replica->listed)) return;
    if (cause) log_warning("Disconnecting replica %s:%d: %s", replica->host, replica->port, cause);
    else log_notice("Connection with replica %s:%d lost.", replica->host, replica->port);
    chain_remove(&replicas.listed, &replica->listed);
    if (replica->state == REPLICA_ONLINE) news_tell((News){NEWS_REPLICA, .holds = false});
    if (replica->leave_sync) replica->leave_sync(replica);
    spool_close(&replica->stream);
    client_close(replica->client);
    replicas_note_change();
}

void replicas_drop_all(void) {
    CHAIN_EACH (Replica, replica, &replicas.listed, listed) replicas_drop(replica, NULL);
}

static void forget(Client *client) {
    Replica *replica = client->replica;
    if (!replica) return;
    replicas_drop(replica, NULL);
    buf_free(&replica->notice);
    mem_free(replica->host);
    mem_free(replica);
    client->replica = NULL;
}

/* ---- The whole ---- */

uint64_t replicas_spool_limit(void) { return (uint64_t)spool_max_bytes; }

void replicas_register(void) {
    static const Setting settings[] = {
        {"repl-spool-max-size", .type = SETTING_BYTES, .value = &spool_max_bytes, .initial = "4gb",
         .max = INT64_MAX,
         .summary = "How much of the stream may wait on the disk for replicas that are too far "
                    "behind for client-output-buffer-limit. 0 is none."},
        {"repl-disable-tcp-nodelay", .type = SETTING_BOOL, .value = &allows_nagle, .initial = "no",
         .summary = "Lets TCP gather small writes to new replicas, for fewer and later packets."},
    };
    config_register(settings, COUNT_OF(settings));
    client_on_reset(forget);
}

void replicas_start(Loop *loop) { replicas.loop = loop; }

/* Pub/sub. Channels, patterns and shard channels each have a roster.
 *
 * A message is encoded once for each channel or pattern that it reaches. RESP2 and RESP3 differ
 * only in its first byte. A short one is then copied to each subscriber's output, and the payload
 * of a long one is shared between them all. */
#include "exec/pubsub/pubsub.h"

#include "base/buf.h"
#include "base/mem.h"
#include "base/stats.h"
#include "exec/push.h"
#include "resp/encode.h"

typedef struct Subscriptions {
    Chain seats[PUBSUB_KINDS];
    size_t counts[PUBSUB_KINDS];
} Subscriptions;

static Roster rosters[PUBSUB_KINDS];
static uint64_t subscriber_count;

/* ---- Subscriptions */

const Roster *pubsub_roster(PubsubKind kind) { return &rosters[kind]; }

size_t pubsub_count(const Client *client, PubsubKind kind) {
    return client->subscriptions ? client->subscriptions->counts[kind] : 0;
}

Str pubsub_oldest(const Client *client, PubsubKind kind) {
    return CONTAINER_OF(client->subscriptions->seats[kind].first, Seat, in_owner)->topic->key.name;
}

bool pubsub_all_pass(const Client *client,
                     bool (*test)(const Client *client, PubsubKind kind, Str name)) {
    for (PubsubKind kind = 0; client->subscriptions && kind < PUBSUB_KINDS; kind++)
        CHAIN_EACH (Seat, seat, &client->subscriptions->seats[kind], in_owner)
            if (!test(client, kind, seat->topic->key.name)) return false;
    return true;
}

void pubsub_subscribe(Client *client, PubsubKind kind, Str name) {
    if (!client->subscriptions) {
        client->subscriptions = mem_zalloc(sizeof(Subscriptions));
        client->mode |= MODE_SUBSCRIBED;
        subscriber_count++;
    }
    Subscriptions *own = client->subscriptions;
    if (!roster_join(&rosters[kind], 0, key_named(name), client, &own->seats[kind])) return;
    own->counts[kind]++;
    client_add_to_share(client, SHARE_SUBSCRIPTIONS, roster_seat_bytes(name));
}

static void unsubscribe_from_all(Client *client) {
    Subscriptions *own = client->subscriptions;
    if (!own) return;
    for (PubsubKind kind = 0; kind < PUBSUB_KINDS; kind++)
        roster_leave_all(&rosters[kind], &own->seats[kind]);
    mem_free(own);
    client->subscriptions = NULL;
    client->mode &= ~(unsigned)MODE_SUBSCRIBED;
    client_set_share(client, SHARE_SUBSCRIPTIONS, 0);
    subscriber_count--;
}

void pubsub_unsubscribe(Client *client, PubsubKind kind, Str name) {
    Topic *topic = roster_find(&rosters[kind], 0, key_named(name));
    Seat *seat = topic ? roster_find_seat(&rosters[kind], topic, client) : NULL;
    if (!seat) return;
    ASSERT(client->subscriptions);
    size_t *counts = client->subscriptions->counts;
    roster_leave(&rosters[kind], seat, &client->subscriptions->seats[kind]);
    counts[kind]--;
    client_add_to_share(client, SHARE_SUBSCRIPTIONS, -roster_seat_bytes(name));
    if (counts[PUBSUB_CHANNEL] + counts[PUBSUB_PATTERN] + counts[PUBSUB_SHARD] == 0)
        unsubscribe_from_all(client);
}

/* ---- Delivery */

typedef struct {
    Str channel, payload;
    SharedBytes *shared; /* a long payload and its line end, once someone has needed them */
} Message;

enum { ENCODED_KEEP_BYTES = 64 * KIB };

/* All of the message that is not shared. It is kept between messages only to spare allocations. */
static Buf encoded;

static char *put(char *at, Str bytes) {
    str_copy(at, bytes);
    return at + bytes.len;
}

ALWAYS_INLINE void encode(Message *message, Str opening, const Str *pattern) {
    Str payload = message->payload;
    if (UNLIKELY(payload.len >= OUTPUT_SHARE_MIN) && !message->shared)
        message->shared = output_share(payload, STR("\r\n"));
    size_t names_len = message->channel.len + (pattern ? pattern->len : 0);
    encoded.len = 0;
    char *at = buf_reserve(&encoded, opening.len + names_len + (size_t)3 * ENCODE_BULK_EXTRA +
                                         (message->shared ? 0 : payload.len));
    at = put(at, opening);
    if (pattern) at = encode_bulk(at, *pattern);
    at = encode_bulk(at, message->channel);
    at = message->shared ? encode_header(at, '$', (int64_t)payload.len) : encode_bulk(at, payload);
    encoded.len = (size_t)(at - encoded.ptr);
}

/* A subscriber that this closes for its backlog keeps its seats until the loop pass ends. */
static size_t deliver(const Topic *topic, SharedBytes *shared) {
    Str bytes = buf_str(&encoded);
    size_t count = 0;
    CHAIN_EACH (Seat, seat, &topic->seats, in_topic) {
        Client *client = seat->owner;
        if (UNLIKELY(client->halt & (HALT_CLOSING | HALT_CLOSED))) continue;
        Output *output = push_output(client);
        char type = client->reply.resp3 ? '>' : '*';
        if (LIKELY(!shared && bytes.len <= OUTPUT_RESERVE_MAX)) {
            char *at = output_reserve(output, bytes.len);
            output->at = put(at, bytes);
            *at = type;
        } else {
            encoded.ptr[0] = type;
            if (shared) output_write_shared(output, bytes, shared);
            else output_write(output, bytes);
        }
        count++;
    }
    return count;
}

ALWAYS_INLINE size_t serve_channel(Message *message, PubsubKind kind, Str opening) {
    const Topic *topic = roster_find(&rosters[kind], 0, key_named(message->channel));
    if (!topic) return 0;
    encode(message, opening, NULL);
    return deliver(topic, message->shared);
}

static size_t serve_patterns(Message *message) {
    size_t count = 0;
    CHAIN_EACH (Topic, topic, &rosters[PUBSUB_PATTERN].topics, listed) {
        if (!pubsub_matches(topic->key.name, message->channel)) continue;
        encode(message, STR("*4\r\n$8\r\npmessage\r\n"), &topic->key.name);
        count += deliver(topic, message->shared);
    }
    return count;
}

static void finish(const Message *message) {
    if (UNLIKELY(message->shared)) output_release(message->shared);
    if (UNLIKELY(encoded.capacity > ENCODED_KEEP_BYTES)) buf_free(&encoded);
}

/* The topic goes with its last seat. */
static void dismiss_subscribers(const Topic *topic) {
    for (size_t left = topic->seat_count; left > 0; left--) {
        Client *client = CONTAINER_OF(topic->seats.first, Seat, in_topic)->owner;
        Reply notice = {.resp3 = client->reply.resp3};
        reply_push(&notice, 3);
        reply_bulk_text(&notice, "sunsubscribe");
        reply_bulk(&notice, topic->key.name);
        pubsub_unsubscribe(client, PUBSUB_SHARD, topic->key.name);
        reply_integer(&notice, (int64_t)pubsub_count(client, PUBSUB_SHARD));
        if (client->halt & (HALT_CLOSING | HALT_CLOSED)) output_clear(&notice.output);
        else output_splice(push_output(client), &notice.output);
    }
}

void pubsub_keep_shard_channels(bool (*keeps)(Str channel)) {
    for (Link *link = rosters[PUBSUB_SHARD].topics.first, *next; link; link = next) {
        next = link->next;
        const Topic *topic = CONTAINER_OF(link, Topic, listed);
        if (!keeps(topic->key.name)) dismiss_subscribers(topic);
    }
}

size_t pubsub_publish(Str channel, Str payload) {
    Message message = {channel, payload, NULL};
    size_t count = serve_channel(&message, PUBSUB_CHANNEL, STR("*3\r\n$7\r\nmessage\r\n"));
    count += serve_patterns(&message);
    finish(&message);
    return count;
}

size_t pubsub_publish_shard(Str channel, Str payload) {
    Message message = {channel, payload, NULL};
    size_t count = serve_channel(&message, PUBSUB_SHARD, STR("*3\r\n$8\r\nsmessage\r\n"));
    finish(&message);
    return count;
}

bool pubsub_has_audience(void) {
    return rosters[PUBSUB_CHANNEL].topics.first || rosters[PUBSUB_PATTERN].topics.first;
}

/* ---- Wiring */

static uint64_t subscribers(void) { return subscriber_count; }
static uint64_t channels(void) { return roster_topic_count(&rosters[PUBSUB_CHANNEL]); }
static uint64_t patterns(void) { return roster_topic_count(&rosters[PUBSUB_PATTERN]); }
static uint64_t shard_channels(void) { return roster_topic_count(&rosters[PUBSUB_SHARD]); }

void pubsub_register(void) {
    static const Stat stats[] = {
        {"Clients", "pubsub_clients", .gauge = subscribers},
        {"Stats", "pubsub_channels", .gauge = channels},
        {"Stats", "pubsub_patterns", .gauge = patterns},
        {"Stats", "pubsubshard_channels", .gauge = shard_channels},
    };
    stats_register(stats, COUNT_OF(stats));
    client_on_reset(unsubscribe_from_all);
}

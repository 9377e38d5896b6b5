/* Pub/sub: who has subscribed to what, and the delivery of messages to them. */
#pragma once

#include "base/glob.h"
#include "exec/client.h"
#include "exec/roster.h"

typedef enum { PUBSUB_CHANNEL, PUBSUB_PATTERN, PUBSUB_SHARD, PUBSUB_KINDS } PubsubKind;

/* Each does nothing if it is so already. `name` may be the subscription's own. */
void pubsub_subscribe(Client *client, PubsubKind kind, Str name);
void pubsub_unsubscribe(Client *client, PubsubKind kind, Str name);

/* Ends every subscription to the other shard channels, and tells its client as SUNSUBSCRIBE does.
 */
void pubsub_keep_shard_channels(bool (*keeps)(Str channel));

size_t pubsub_count(const Client *client, PubsubKind kind);
/* The name of the client's oldest subscription of that kind, which must exist. */
Str pubsub_oldest(const Client *client, PubsubKind kind);

/* Whether each of the client's subscriptions passes the test. */
bool pubsub_all_pass(const Client *client,
                     bool (*test)(const Client *client, PubsubKind kind, Str name));

/* Its scopes are all 0, and its owners are clients. */
const Roster *pubsub_roster(PubsubKind kind);

/* As in KEYS, except that not even "*" matches the empty name. */
static inline bool pubsub_matches(Str pattern, Str channel) {
    return channel.len > 0 ? glob_match(pattern, channel) : pattern.len == 0;
}

/* Both return the number of deliveries. The first also serves the patterns that match. */
size_t pubsub_publish(Str channel, Str payload);
size_t pubsub_publish_shard(Str channel, Str payload);

/* Whether pubsub_publish could reach anyone at all. */
bool pubsub_has_audience(void);

void pubsub_register(void);

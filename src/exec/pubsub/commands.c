/* The commands of pub/sub. Subscribing and unsubscribing have no reply as such: they confirm each
 * name with a push. */
#include "exec/pubsub/commands.h"

#include "exec/draft.h"
#include "exec/help.h"
#include "exec/limits.h"
#include "exec/pubsub/pubsub.h"

/* ---- Subscribing */

/* Channels and patterns are counted together, and shard channels apart. */
static void reply_count(Call *call, PubsubKind kind) {
    size_t count = pubsub_count(call->client, kind);
    if (kind != PUBSUB_SHARD)
        count +=
            pubsub_count(call->client, kind == PUBSUB_CHANNEL ? PUBSUB_PATTERN : PUBSUB_CHANNEL);
    reply_integer(call->reply, (int64_t)count);
}

static void begin_confirmation(Call *call) {
    call->reply = &call->client->reply; /* CLIENT REPLY has no say over pushes */
    reply_push(call->reply, 3);
    reply_bulk_text(call->reply, call->command->row.name);
}

static void confirm_change(Call *call, PubsubKind kind, Str name,
                           void (*change)(Client *, PubsubKind, Str)) {
    begin_confirmation(call);
    reply_bulk(call->reply, name);
    change(call->client, kind, name);
    reply_count(call, kind);
}

static void join(Call *call, PubsubKind kind) {
    for (size_t i = 1; i < call->argc && limits_check_total(call->client); i++)
        confirm_change(call, kind, call->argv[i], pubsub_subscribe);
}

static void leave(Call *call, PubsubKind kind) {
    if (call->argc > 1) {
        for (size_t i = 1; i < call->argc; i++)
            confirm_change(call, kind, call->argv[i], pubsub_unsubscribe);
    } else if (pubsub_count(call->client, kind) == 0) {
        begin_confirmation(call);
        reply_null(call->reply);
        reply_count(call, kind);
    } else {
        while (pubsub_count(call->client, kind) > 0)
            confirm_change(call, kind, pubsub_oldest(call->client, kind), pubsub_unsubscribe);
    }
}

/* SUBSCRIBE channel ... */
static void subscribe(Call *call) { join(call, PUBSUB_CHANNEL); }

/* PSUBSCRIBE pattern ... */
static void psubscribe(Call *call) {
    for (size_t i = 1; i < call->argc; i++)
        if (!call_check_pattern(call, call->argv[i])) return;
    join(call, PUBSUB_PATTERN);
}

/* SSUBSCRIBE shardchannel ... */
static void ssubscribe(Call *call) {
    if (!call->atomic) join(call, PUBSUB_SHARD);
    else reply_error(call->reply, "ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
}

static void unsubscribe(Call *call) { leave(call, PUBSUB_CHANNEL); }
static void punsubscribe(Call *call) { leave(call, PUBSUB_PATTERN); }
static void sunsubscribe(Call *call) { leave(call, PUBSUB_SHARD); }

/* ---- Publishing */

static void (*on_publish)(const Call *call, bool is_sharded);

void pubsub_commands_on_publish(void (*published)(const Call *call, bool is_sharded)) {
    on_publish = published;
}

/* PUBLISH channel message */
static void publish(Call *call) {
    if (on_publish) on_publish(call, false);
    reply_integer(call->reply, (int64_t)pubsub_publish(call->argv[1], call->argv[2]));
}

/* SPUBLISH shardchannel message */
static void spublish(Call *call) {
    if (on_publish) on_publish(call, true);
    reply_integer(call->reply, (int64_t)pubsub_publish_shard(call->argv[1], call->argv[2]));
}

/* ---- PUBSUB */

/* PUBSUB CHANNELS [pattern], and SHARDCHANNELS */
static void list_channels(Call *call, PubsubKind kind) {
    if (call->argc > 3) {
        call_subcommand_error(call);
        return;
    }
    const Str *pattern = call->argc == 3 ? &call->argv[2] : NULL;
    if (pattern && !call_check_pattern(call, *pattern)) return;
    Draft draft;
    draft_begin(&draft, call);
    CHAIN_EACH (Topic, topic, &pubsub_roster(kind)->topics, listed)
        if (!pattern || pubsub_matches(*pattern, topic->key.name))
            draft_add(&draft, topic->key.name);
    draft_finish(&draft, call->reply);
}

/* PUBSUB NUMSUB [channel ...], and SHARDNUMSUB */
static void count_subscribers(Call *call, PubsubKind kind) {
    reply_array(call->reply, 2 * (call->argc - 2));
    for (size_t i = 2; i < call->argc; i++) {
        const Topic *topic = roster_find(pubsub_roster(kind), 0, key_named(call->argv[i]));
        reply_bulk(call->reply, call->argv[i]);
        reply_integer(call->reply, topic ? (int64_t)topic->seat_count : 0);
    }
}

static void channels(Call *call) { list_channels(call, PUBSUB_CHANNEL); }
static void shardchannels(Call *call) { list_channels(call, PUBSUB_SHARD); }
static void numsub(Call *call) { count_subscribers(call, PUBSUB_CHANNEL); }
static void shardnumsub(Call *call) { count_subscribers(call, PUBSUB_SHARD); }

/* PUBSUB NUMPAT */
static void numpat(Call *call) {
    reply_integer(call->reply, (int64_t)roster_topic_count(pubsub_roster(PUBSUB_PATTERN)));
}

enum {
    PLAIN = CMD_PUBSUB | CMD_LOADING | CMD_STALE,
    LEAVING = PLAIN | CMD_NOSCRIPT,
    JOINING = LEAVING | CMD_DENYOOM,
};

#define SHARD_CHANNELS KEYS(KEY_RANGE(1, -1, 1, KEY_NOT_KEY))

static const CommandRow rows[] = {
    {"subscribe", subscribe, -2, JOINING, 0, "2.0.0", "channel ...",
     "Starts receiving what is published on these channels.", NO_KEYS, .channels = CHANNELS_ALL},
    {"psubscribe", psubscribe, -2, JOINING, 0, "2.0.0", "pattern:pattern ...",
     "Starts receiving from every channel that matches one of these patterns.", NO_KEYS,
     .channels = CHANNEL_PATTERNS},
    {"ssubscribe", ssubscribe, -2, JOINING, 0, "7.0.0", "shardchannel ...",
     "Starts receiving from these shard channels.", SHARD_CHANNELS, .channels = CHANNELS_ALL},
    {"unsubscribe", unsubscribe, -1, LEAVING, 0, "2.0.0", "[channel ...]",
     "Leaves these channels, or all of them.", NO_KEYS},
    {"punsubscribe", punsubscribe, -1, LEAVING, 0, "2.0.0", "[pattern:pattern ...]",
     "Drops these patterns, or all of them.", NO_KEYS},
    {"sunsubscribe", sunsubscribe, -1, LEAVING, 0, "7.0.0", "[shardchannel ...]",
     "Leaves these shard channels, or all of them.", SHARD_CHANNELS},
    {"publish", publish, 3, PLAIN | CMD_FAST | CMD_UNEVEN | CMD_MAY_WRITE, 0, "2.0.0",
     "channel message", "Sends a message to a channel's subscribers, and counts the deliveries.",
     NO_KEYS, .channels = CHANNEL_FIRST},
    {"spublish", spublish, 3, PLAIN | CMD_FAST | CMD_UNEVEN | CMD_MAY_WRITE, 0, "7.0.0",
     "shardchannel message", "Sends a message to a shard channel's subscribers, and counts them.",
     KEYS(KEY_AT(1, KEY_NOT_KEY)), .channels = CHANNEL_FIRST},
    {"pubsub", NULL, -2, 0, 0, "2.8.0", "", "Tells what has been subscribed to.", NO_KEYS},
    {"pubsub|channels", channels, -2, PLAIN, 0, "2.8.0", "[pattern:pattern]",
     "Lists the channels that have a subscriber.", NO_KEYS},
    {"pubsub|shardchannels", shardchannels, -2, PLAIN, 0, "7.0.0", "[pattern:pattern]",
     "Lists the shard channels that have a subscriber.", NO_KEYS},
    {"pubsub|numsub", numsub, -2, PLAIN, 0, "2.8.0", "[channel ...]",
     "Counts each channel's subscribers, but not those who come by a pattern.", NO_KEYS},
    {"pubsub|shardnumsub", shardnumsub, -2, PLAIN, 0, "7.0.0", "[shardchannel ...]",
     "Counts each shard channel's subscribers.", NO_KEYS},
    {"pubsub|numpat", numpat, 2, PLAIN, 0, "2.8.0", "",
     "Counts the different patterns that have a subscriber.", NO_KEYS},
    {"pubsub|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "6.2.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void pubsub_commands_register(void) { command_register("pubsub", rows, COUNT_OF(rows)); }

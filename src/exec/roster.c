/* The roster: an index of topics by name, and one of seats by topic and owner. */
#include "exec/roster.h"

#include "base/mem.h"

static uint64_t seat_hash(const Topic *topic, const void *owner) {
    const void *pair[] = {topic, owner};
    return hash_bytes((Str){(const char *)pair, sizeof pair});
}

Topic *roster_find(const Roster *roster, int scope, Key key) {
    for (IndexNode *node = index_first(&roster->topic_index, key.hash); node; node = node->next) {
        Topic *topic = CONTAINER_OF(node, Topic, node);
        if (node->hash == key.hash && topic->scope == scope && str_equal(topic->key.name, key.name))
            return topic;
    }
    return NULL;
}

Seat *roster_find_seat(const Roster *roster, const Topic *topic, const void *owner) {
    IndexNode *node = topic ? index_first(&roster->seat_index, seat_hash(topic, owner)) : NULL;
    for (; node; node = node->next) {
        Seat *seat = CONTAINER_OF(node, Seat, node);
        if (seat->topic == topic && seat->owner == owner) return seat;
    }
    return NULL;
}

static Topic *add_topic(Roster *roster, int scope, Key key) {
    Topic *topic = mem_alloc(sizeof *topic + key.name.len);
    *topic = (Topic){.scope = scope, .key = {{topic->name, key.name.len}, key.hash}};
    str_copy(topic->name, key.name);
    index_add(&roster->topic_index, &topic->node, key.hash);
    chain_append(&roster->topics, &topic->listed);
    return topic;
}

Seat *roster_join(Roster *roster, int scope, Key key, void *owner, Chain *seats) {
    Topic *topic = roster_find(roster, scope, key);
    if (roster_find_seat(roster, topic, owner)) return NULL;
    if (!topic) topic = add_topic(roster, scope, key);
    Seat *seat = mem_alloc(sizeof *seat);
    *seat = (Seat){.topic = topic, .owner = owner};
    index_add(&roster->seat_index, &seat->node, seat_hash(topic, owner));
    chain_append(&topic->seats, &seat->in_topic);
    chain_append(seats, &seat->in_owner);
    topic->seat_count++;
    return seat;
}

void roster_leave(Roster *roster, Seat *seat, Chain *seats) {
    Topic *topic = seat->topic;
    index_remove(&roster->seat_index, &seat->node);
    chain_remove(&topic->seats, &seat->in_topic);
    chain_remove(seats, &seat->in_owner);
    mem_free(seat);
    if (--topic->seat_count > 0) return;
    index_remove(&roster->topic_index, &topic->node);
    chain_remove(&roster->topics, &topic->listed);
    mem_free(topic);
}

void roster_leave_all(Roster *roster, Chain *seats) {
    CHAIN_EACH (Seat, seat, seats, in_owner) roster_leave(roster, seat, seats);
}

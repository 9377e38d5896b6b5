/* A stream's memory of idempotent producers. */
#include "types/stream/producers.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/hash.h"
#include "types/forms.h"

/* A producer's one item in `by_age`. It is not moved when a message gives way to a newer one, so it
 * may come up early, and is then put back. */
typedef struct {
    uint64_t oldest_ms, serial;
    Str producer;
} Reminder;

static void retain_message(void *item) { cow_name_retain(((Message *)item)->name); }
static void release_message(void *item) { cow_name_release(((Message *)item)->name); }

static void retain_producer(void *item) {
    Producer *producer = item;
    cow_name_retain(producer->name);
    cow_retain(&producer->messages);
    cow_retain(&producer->queue);
}

static void release_producer(void *item) {
    Producer *producer = item;
    cow_name_release(producer->name);
    cow_clear(&producer->messages);
    cow_clear(&producer->queue);
}

static bool compact_producer(void *item, int *budget) {
    Producer *producer = item;
    Cow *trees[] = {&producer->messages, &producer->queue};
    return cow_compact(trees, COUNT_OF(trees), &producer->compact_stage, budget);
}

static const CowKind message_kind = {sizeof(Message), false, retain_message, release_message, NULL};
static const CowKind queue_kind = {.item_size = sizeof(CowKey)};
static const CowKind reminder_kind = {.item_size = sizeof(Reminder)};
static const CowKind producer_kind = {sizeof(Producer), true, retain_producer, release_producer,
                                      compact_producer};

void producers_init(Producers *producers) {
    *producers = (Producers){.by_name.kind = &producer_kind,
                             .by_age.kind = &reminder_kind,
                             .duration_s = (uint32_t)forms()->stream_idmp_duration,
                             .max_messages = (uint32_t)forms()->stream_idmp_maxsize};
}

void producers_configure(Producers *producers, uint32_t duration_s, uint32_t max_messages) {
    if (duration_s == producers->duration_s && max_messages == producers->max_messages) return;
    producers->duration_s = duration_s;
    producers->max_messages = max_messages;
    producers->remembered = producers->name_bytes = 0;
    cow_clear(&producers->by_name);
    cow_clear(&producers->by_age);
}

static CowKey pair(uint64_t first, uint64_t second) { return (CowKey){.id = {first, second}}; }

const StreamId *producers_recall(const Producers *producers, Str producer_name, Str name) {
    const Producer *producer = cow_find(&producers->by_name, COW_NAME(producer_name));
    if (!producer) return NULL;
    uint64_t hash = hash_bytes(name);
    CowCursor cursor;
    COW_EACH_FROM (Message, message, &cursor, &producer->messages, pair(hash, 0)) {
        if (message->hash != hash) break;
        if (str_equal(message->name, name)) return &message->id;
    }
    return NULL;
}

static CowKey oldest_key(const Producer *producer) {
    const StreamId *queued = cow_first(&producer->queue);
    return pair(queued->seq, queued->ms);
}

static void forget_oldest(Producers *producers, Producer *producer) {
    CowKey key = oldest_key(producer);
    Message oldest;
    cow_remove(&producer->messages, key, &oldest);
    producers->name_bytes -= oldest.name.len;
    release_message(&oldest);
    cow_remove(&producer->queue, pair(key.id.seq, key.id.ms), NULL);
    producers->remembered--;
}

void producers_forget_through(Producers *producers, Str producer_name, Str name) {
    while (producers_recall(producers, producer_name, name))
        forget_oldest(producers, cow_edit(&producers->by_name, COW_NAME(producer_name)));
}

static void remind(Producers *producers, const Producer *producer, uint64_t oldest_ms) {
    Reminder *reminder = cow_insert(&producers->by_age, pair(oldest_ms, producer->serial));
    reminder->producer = producer->name;
}

void producers_remember(Producers *producers, Str producer_name, Str name, StreamId id) {
    uint64_t serial = producers->added++, hash = hash_bytes(name);
    Producer *producer = cow_edit(&producers->by_name, COW_NAME(producer_name));
    if (!producer) {
        Str own_name = cow_name_create(producer_name);
        producer = cow_insert(&producers->by_name, COW_NAME(own_name));
        *producer = (Producer){own_name, {.kind = &message_kind}, {.kind = &queue_kind}, serial, 0};
        producers->name_bytes += own_name.len;
        /* Even an old entry gets a second, though not again when it is replayed. */
        int64_t least_ms = clock_expiry_ms() - (producers->duration_s - 1) * INT64_C(1000);
        remind(producers, producer, MAX(id.ms, (uint64_t)MAX(least_ms, 0)));
    }
    if (producer->queue.count == producers->max_messages) forget_oldest(producers, producer);
    Message *message = cow_insert(&producer->messages, pair(hash, serial));
    message->name = cow_name_create(name);
    message->id = id;
    cow_insert(&producer->queue, pair(serial, hash));
    producers->remembered++;
    producers->name_bytes += name.len;
}

static XXH128_hash_t hash_pair(Str name, Str value) {
    uint64_t name_len = name.len;
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    XXH3_128bits_update(&state, name.ptr, name.len);
    XXH3_128bits_update(&state, &name_len, sizeof name_len);
    XXH3_128bits_update(&state, value.ptr, value.len);
    return XXH3_128bits_digest(&state);
}

static uint64_t turn_left(uint64_t word) { return word << 1 | word >> 63; }

/* It must be Redis's, bit for bit: digests travel in dumps, and a Redis primary leaves it to its
 * replicas to know a duplicate. */
MessageDigest producers_digest(const Str *fields, size_t pairs) {
    uint64_t sums[2] = {0}, parities[2] = {0};
    for (const Str *field = fields; field < fields + 2 * pairs; field += 2) {
        XXH128_hash_t hash = hash_pair(field[0], field[1]);
        sums[0] += hash.low64;
        sums[1] += hash.high64;
        parities[0] ^= hash.low64;
        parities[1] ^= hash.high64;
    }
    uint64_t halves[] = {sums[0] ^ turn_left(parities[1]), sums[1] ^ turn_left(parities[0])};
    MessageDigest digest;
    memcpy(digest.bytes, halves, sizeof digest.bytes);
    return digest;
}

Deadline producers_deadline(const Producers *producers, uint64_t ms) {
    uint64_t duration_ms = producers->duration_s * UINT64_C(1000);
    return ms <= INT64_MAX - duration_ms ? ms + duration_ms : NO_DEADLINE;
}

Deadline producers_next_deadline(const Producers *producers) {
    const Reminder *first = cow_first(&producers->by_age);
    return first ? producers_deadline(producers, first->oldest_ms) : NO_DEADLINE;
}

static uint64_t oldest_ms(const Producer *producer) {
    return ((const Message *)cow_find(&producer->messages, oldest_key(producer)))->id.ms;
}

void producers_expire(Producers *producers, Deadline now, size_t max_steps) {
    for (; max_steps && producers_next_deadline(producers) < now; max_steps--) {
        Reminder due = *(const Reminder *)cow_first(&producers->by_age);
        cow_remove(&producers->by_age, pair(due.oldest_ms, due.serial), NULL);
        Producer *producer = cow_edit(&producers->by_name, COW_NAME(due.producer));
        if (producers_deadline(producers, oldest_ms(producer)) < now)
            forget_oldest(producers, producer);
        if (producer->queue.count) {
            remind(producers, producer, oldest_ms(producer));
        } else {
            producers->name_bytes -= due.producer.len;
            cow_remove(&producers->by_name, COW_NAME(due.producer), NULL);
        }
    }
}

size_t producers_memory(const Producers *producers) {
    return producers->name_bytes +
           producers->by_name.count * (sizeof(Producer) + sizeof(Reminder) + COW_NAME_OVERHEAD) +
           producers->remembered * (sizeof(Message) + sizeof(CowKey) + COW_NAME_OVERHEAD);
}

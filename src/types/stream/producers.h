/* What a stream remembers of idempotent producers: for each, the names of its latest messages and
 * the entries that they became. A message is forgotten when its entry's id is `duration_s` old, or
 * when its producer has sent `max_messages` more. */
#pragma once

#include "types/cow.h"
#include "types/deadline.h"

enum { PRODUCERS_MAX_DURATION_S = 86400, PRODUCERS_MAX_MESSAGES = 10000 };
/* What a reader of an RDB assumes, unless it is set otherwise. */
enum { PRODUCERS_STOCK_DURATION_S = 100, PRODUCERS_STOCK_MESSAGES = 100 };

typedef struct {
    Str name;
    Cow messages; /* of Message */
    Cow queue;    /* the messages' keys, back to front, and so oldest first */
    uint64_t serial;
    uint8_t compact_stage;
} Producer;

typedef struct {
    uint64_t hash, serial;
    Str name;
    StreamId id;
} Message;

typedef struct {
    Cow by_name; /* of Producer */
    Cow by_age;  /* when to look at each again */
    uint64_t remembered, added, duplicates;
    size_t name_bytes; /* of producers and messages */
    uint32_t duration_s, max_messages;
} Producers;

/* Whether there have never been any, and the limits are the stock ones. */
static inline bool producers_are_stock(const Producers *producers) {
    return !producers->by_name.count && !producers->added && !producers->duplicates &&
           producers->duration_s == PRODUCERS_STOCK_DURATION_S &&
           producers->max_messages == PRODUCERS_STOCK_MESSAGES;
}

/* Takes its limits from the settings. */
void producers_init(Producers *producers);
/* Forgets everything if either limit changes. */
void producers_configure(Producers *producers, uint32_t duration_s, uint32_t max_messages);

/* The entry that the message became, or NULL. */
const StreamId *producers_recall(const Producers *producers, Str producer_name, Str name);
/* The message must be new. */
void producers_remember(Producers *producers, Str producer_name, Str name, StreamId id);

/* If the message is remembered, forgets it and all that its producer sent before. It must then be
 * remembered anew at once. */
void producers_forget_through(Producers *producers, Str producer_name, Str name);

/* A name for a message by its content, whatever the order of its pairs of names and values. */
typedef struct {
    char bytes[16];
} MessageDigest;

MessageDigest producers_digest(const Str *fields, size_t pairs);

/* When a message is due whose entry has an id of that time. */
Deadline producers_deadline(const Producers *producers, uint64_t ms);

/* As in ValueClass. */
Deadline producers_next_deadline(const Producers *producers);
void producers_expire(Producers *producers, Deadline now, size_t max_steps);

/* An estimate, in constant time. */
size_t producers_memory(const Producers *producers);

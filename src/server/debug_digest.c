/* Digests of the data. They are made of SHA-1 by two steps: one `add`s something whose place in the
 * order does not matter, and the other `chain`s something whose place does. */
#include "server/debug_digest.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/double.h"
#include "store/customs.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/stream/group.h"
#include "types/zset/zset.h"

typedef struct {
    DataDigest digest;
    DigestDepth depth;
} Sum;

/* ---- Steps ---- */

static Str bytes_of(const Sum *sum) {
    return (Str){(const char *)sum->digest.bytes, sizeof sum->digest.bytes};
}

static DataDigest sha1(Str bytes) {
    static EVP_MD_CTX *context; /* kept, since setting one up costs more than a short hash */
    const EVP_MD *first_use = context ? NULL : EVP_sha1();
    if (!context) context = EVP_MD_CTX_new();
    DataDigest digest;
    if (!context || !EVP_DigestInit_ex(context, first_use, NULL) ||
        !EVP_DigestUpdate(context, bytes.ptr, bytes.len) ||
        !EVP_DigestFinal_ex(context, digest.bytes, NULL))
        panic("OpenSSL cannot compute SHA-1");
    return digest;
}

static void add(Sum *sum, Str bytes) {
    DataDigest term = sha1(bytes);
    for (size_t i = 0; i < sizeof term.bytes; i++) sum->digest.bytes[i] ^= term.bytes[i];
}

static void chain(Sum *sum, Str bytes) {
    add(sum, bytes);
    sum->digest = sha1(bytes_of(sum));
}

static void chain_tag(Sum *sum, uint32_t tag) {
    tag = htonl(tag);
    chain(sum, (Str){(const char *)&tag, sizeof tag});
}

#define CHAIN_NUMBERS(sum, ...)                                                                    \
    chain(sum, (Str){(const char *)(uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__}})

/* A sum for one named part of `whole`. */
static Sum part_named(const Sum *whole, Str name) {
    Sum part = {.depth = whole->depth};
    chain(&part, name);
    return part;
}

static void note_deadline(Sum *sum, Deadline deadline, Str mark) {
    if (deadline == NO_DEADLINE) return;
    add(sum, mark);
    if (sum->depth == DEPTH_FULL) CHAIN_NUMBERS(sum, deadline);
}

static bool is_due(Deadline deadline) { return deadline < (Deadline)clock_expiry_ms(); }

/* ---- Streams ---- */

static void sum_entries(Sum *sum, const Stream *stream) {
    StreamReader reader;
    for (stream_read(&reader, stream, ID_ALL, SIZE_MAX); reader.left;) {
        StreamEntry entry = stream_next(&reader);
        char id[2 * sizeof "18446744073709551615"];
        snprintf(id, sizeof id, "%" PRIu64 ".%" PRIu64, entry.id.ms, entry.id.seq);
        chain(sum, str_from(id));
        for (size_t i = 0; i < entry.pairs; i++) {
            chain(sum, packed_take_str(&entry.names));
            chain(sum, packed_take_str(&entry.values));
        }
    }
}

static void sum_group(Sum *sum, const Group *group) {
    chain(sum, group->name);
    CHAIN_NUMBERS(sum, group->last_id.ms, group->last_id.seq, (uint64_t)group->entries_read,
                  group->consumers.count);
    CowCursor cursor;
    COW_EACH (Consumer, consumer, &cursor, &group->consumers) chain(sum, consumer->name);
    COW_EACH (Pending, pending, &cursor, &group->pending) {
        CHAIN_NUMBERS(sum, pending->id.ms, pending->id.seq, (uint64_t)pending->delivered_ms,
                      (uint64_t)pending->deliveries, pending->owner != NULL);
        chain(sum, pending_owner(pending));
    }
}

static void sum_producers(Sum *sum, const Producers *producers) {
    CHAIN_NUMBERS(sum, producers->duration_s, producers->max_messages, producers->added,
                  producers->duplicates);
    CowCursor outer, inner;
    COW_EACH (Producer, producer, &outer, &producers->by_name) {
        COW_EACH (Message, message, &inner, &producer->messages) {
            if (is_due(producers_deadline(producers, message->id.ms))) continue;
            Sum part = part_named(sum, producer->name);
            chain(&part, message->name);
            CHAIN_NUMBERS(&part, message->id.ms, message->id.seq);
            add(sum, bytes_of(&part));
        }
    }
}

static void sum_stream(Sum *sum, const Stream *stream) {
    sum_entries(sum, stream);
    if (sum->depth != DEPTH_FULL) return;
    CHAIN_NUMBERS(sum, stream->added, stream->last_id.ms, stream->last_id.seq,
                  stream->max_deleted.ms, stream->max_deleted.seq);
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups) sum_group(sum, group);
    sum_producers(sum, &stream->producers);
}

/* ---- Modules' values ---- */

typedef struct {
    CustomDigest digest;
    Sum sequence, sequences;
} CustomSum;

static void add_item(CustomDigest *digest, Str item) {
    chain(&CONTAINER_OF(digest, CustomSum, digest)->sequence, item);
}

static void end_sequence(CustomDigest *digest) {
    CustomSum *sum = CONTAINER_OF(digest, CustomSum, digest);
    add(&sum->sequences, bytes_of(&sum->sequence));
    sum->sequence = (Sum){0};
}

static void sum_custom(Sum *sum, const Custom *custom, Whereabouts where) {
    CustomSum parts = {.digest = {add_item, end_sequence}};
    if (custom->type->methods->digest(custom, where, &parts.digest))
        add(sum, bytes_of(&parts.sequences));
}

/* ---- Other values ---- */

static void sum_list(Sum *sum, const Value *list) {
    Str items[64];
    for (size_t start = 0, all = list_count(list), count; start < all; start += count) {
        count = MIN(all - start, COUNT_OF(items));
        list_read(list, start, count, items);
        for (size_t i = 0; i < count; i++) chain(sum, items[i]);
    }
}

static bool sum_members(const Str *members, size_t count, void *sum) {
    for (size_t i = 0; i < count; i++) add(sum, members[i]);
    return true;
}

static void sum_zset(Sum *sum, const Value *zset) {
    ZsetReader reader;
    zset_read(&reader, zset, 0, zset_count(zset), 0);
    for (ZsetItem item; zset_next(&reader, &item);) {
        char score[DOUBLE_MAX_LEN];
        Sum part = part_named(sum, item.name);
        chain(&part, (Str){score, double_format(score, item.score)});
        add(sum, bytes_of(&part));
    }
}

static void sum_field(const HashField *field, void *sum) {
    if (is_due(field->deadline)) return;
    Sum part = part_named(sum, field->name);
    chain(&part, field->value);
    note_deadline(&part, field->deadline, STR("!!hexpire!!"));
    add(sum, bytes_of(&part));
}

/* Returns false if nothing of the value is left, as when all of a hash's fields are due. */
static bool sum_value(Sum *sum, const Record *record, int db) {
    static const uint32_t tags[TYPE_COUNT] = {
        [TYPE_STRING] = 0, [TYPE_LIST] = 1,   [TYPE_SET] = 2,   [TYPE_ZSET] = 3,
        [TYPE_HASH] = 4,   [TYPE_MODULE] = 5, [TYPE_STREAM] = 6};
    ValueType type = record_type(record);
    chain_tag(sum, tags[type]);
    Sum empty = *sum;
    Value value = record_value(type == TYPE_STRING ? NULL : record);
    switch (type) {
    case TYPE_LIST: sum_list(sum, &value); break;
    case TYPE_SET: set_visit(&value, sum_members, sum); break;
    case TYPE_ZSET: sum_zset(sum, &value); break;
    case TYPE_HASH: hash_visit(&value, sum_field, sum); break;
    case TYPE_STREAM: sum_stream(sum, (const Stream *)value.large); break;
    case TYPE_MODULE:
        sum_custom(sum, customs_in(record), (Whereabouts){record_key(record), db});
        break;
    default: chain(sum, record_string(record)); break;
    }
    if (type == TYPE_HASH && str_equal(bytes_of(sum), bytes_of(&empty))) return false;
    note_deadline(sum, record_deadline(record), STR("!!expire!!"));
    return true;
}

DataDigest digest_value(Db *db, Key key, DigestDepth depth) {
    Sum sum = {.depth = depth};
    const Record *record = db_glance(db, key);
    return record && sum_value(&sum, record, db_index(db)) ? sum.digest : (DataDigest){0};
}

/* ---- Databases ---- */

typedef struct {
    Sum sum;
    int db, last_db_with_keys;
} Total;

static void sum_record(const Record *record, void *context) {
    Total *total = context;
    Sum part = part_named(&total->sum, record_key(record));
    if (!sum_value(&part, record, total->db)) return;
    if (total->db != total->last_db_with_keys) chain_tag(&total->sum, (uint32_t)total->db);
    total->last_db_with_keys = total->db;
    add(&total->sum, bytes_of(&part));
}

DataDigest digest_all(DigestDepth depth) {
    Total total = {.sum.depth = depth, .last_db_with_keys = -1};
    for (; total.db < db_count(); total.db++) {
        uint64_t cursor = 0;
        do cursor = db_scan(db_at(total.db), cursor, SLOT_ANY, KIB, sum_record, &total);
        while (cursor);
    }
    return total.sum.digest;
}

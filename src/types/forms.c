/* The settings of collections' forms. */
#include "types/forms.h"

#include "config/config.h"
#include "types/stream/producers.h"

static Forms values;

const Forms *forms(void) { return &values; }

#define COUNT(field, text)                                                                         \
    .type = SETTING_INTEGER, .value = &values.field, .initial = (text), .max = INT64_MAX
#define BYTES(field, text)                                                                         \
    .type = SETTING_BYTES, .value = &values.field, .initial = (text), .max = INT64_MAX

static const Setting rows[] = {
    {"hash-max-listpack-entries", "hash-max-ziplist-entries", COUNT(hash_max_entries, "512"),
     .summary = "The most fields of a packed hash, which keeps its fields in order."},
    {"hash-max-listpack-value", "hash-max-ziplist-value", BYTES(hash_max_value, "64"),
     .summary = "The longest field or value of a packed hash."},
    {"set-max-intset-entries", COUNT(set_max_integers, "512"),
     .summary = "The most members of a packed set of integers, which keeps them sorted."},
    {"set-max-listpack-entries", COUNT(set_max_entries, "128"),
     .summary = "The most members of any other packed set."},
    {"set-max-listpack-value", COUNT(set_max_value, "64"), .summary = "Its longest member."},
    {"zset-max-listpack-entries", "zset-max-ziplist-entries", COUNT(zset_max_entries, "128"),
     .summary = "The most members of a packed sorted set."},
    {"zset-max-listpack-value", "zset-max-ziplist-value", BYTES(zset_max_value, "64"),
     .summary = "Its longest member."},
    {"list-max-listpack-size", "list-max-ziplist-size", .type = SETTING_INTEGER,
     .value = &values.list_max_size, .initial = "-2", .min = INT32_MIN, .max = INT32_MAX,
     .summary =
         "The size up to which OBJECT ENCODING calls a list a listpack: a count, or -1 to -5 "
         "for 4 to 64 KiB."},
    {"hll-sparse-max-bytes", BYTES(hll_sparse_max_bytes, "3000"),
     .summary = "The longest sparse HyperLogLog."},
    {"stream-node-max-entries", COUNT(stream_node_max_entries, "100"),
     .summary = "The most entries in a block of a stream, the unit of approximate trimming."},
    {"stream-node-max-bytes", BYTES(stream_node_max_bytes, "4096"),
     .summary = "The most bytes in such a block."},
    {"stream-idmp-duration", .type = SETTING_INTEGER, .value = &values.stream_idmp_duration,
     .initial = "100", .min = 1, .max = PRODUCERS_MAX_DURATION_S,
     .summary = "Seconds for which a new stream remembers an idempotent producer's messages."},
    {"stream-idmp-maxsize", .type = SETTING_INTEGER, .value = &values.stream_idmp_maxsize,
     .initial = "100", .min = 1, .max = PRODUCERS_MAX_MESSAGES,
     .summary = "How many it remembers for each producer."},
};

void forms_register(void) { config_register(rows, COUNT_OF(rows)); }

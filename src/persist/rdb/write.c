/* Files and records in the RDB format.
 *
 * Collections are written in the plain types, as a count and then the items, whatever form they
 * have here. Every version reads those and packs them as it sees fit, and they can be written in
 * any order and in pieces. Only a small set of integers goes as it is, which every version reads
 * too, and without the detour through digits. */
#include <stdio.h>

#include "base/mem.h"
#include "base/version.h"
#include "persist/rdb/custom.h"
#include "persist/rdb/put.h"
#include "persist/rdb/write_stream.h"
#include "store/access.h"
#include "store/customs.h"
#include "store/evict.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

enum { CHEAP_STRING_BYTES = 128 * KIB, CHEAP_LARGE_BYTES = 32 * KIB, LIST_BATCH = 64 };
enum { SMALL_PAYLOAD_BYTES = KIB };

/* ---- The frame of a file ---- */

void rdb_format_header(char header[RDB_HEADER_LEN], RdbDialect dialect, int version) {
    char text[32];
    if (dialect == DIALECT_VALKEY && version > RDB_LAST_COMMON)
        snprintf(text, sizeof text, "VALKEY%03d", version);
    else snprintf(text, sizeof text, "REDIS%04d", version);
    memcpy(header, text, RDB_HEADER_LEN);
}

void rdb_format_checksum(char trailer[RDB_CHECKSUM_LEN], uint64_t checksum) {
    memcpy(trailer, &checksum, RDB_CHECKSUM_LEN);
}

void rdb_write_aux(RdbOutput *out, Str name, Str value) {
    rdb_put_byte(out, RDB_OP_AUX);
    rdb_put_any_string(out, name);
    rdb_put_any_string(out, value);
}

void rdb_write_aux_integer(RdbOutput *out, Str name, int64_t value) {
    char digits[NUMBER_MAX_LEN];
    rdb_write_aux(out, name, (Str){digits, number_format(digits, value)});
}

void rdb_write_preamble(RdbOutput *out, bool is_log_base) {
    rdb_write_aux(out, STR("redis-ver"), STR(REDIS_VERSION));
    rdb_write_aux(out, STR("shrike-ver"), STR(SHRIKE_VERSION));
    rdb_write_aux_integer(out, STR("redis-bits"), 8 * sizeof(void *));
    rdb_write_aux_integer(out, STR("ctime"), clock_wall_us() / 1000000);
    rdb_write_aux_integer(out, STR("aof-base"), is_log_base);
}

void rdb_write_select(RdbOutput *out, int db) {
    out->db = db;
    rdb_put_byte(out, RDB_OP_SELECT_DB);
    rdb_put_length(out, (uint64_t)db);
}

void rdb_write_sizes(RdbOutput *out, size_t keys, size_t keys_with_deadlines) {
    rdb_put_byte(out, RDB_OP_RESIZE_DB);
    rdb_put_length(out, keys);
    rdb_put_length(out, keys_with_deadlines);
}

void rdb_write_end(RdbOutput *out) { rdb_put_byte(out, RDB_OP_END); }

/* ---- Collections ---- */

/* A collection that is being written. */
typedef struct {
    RdbOutput *out;
    RdbType type;
    Deadline earliest; /* of a hash: no later than any field's deadline */
} Encoding;

static int version_of(RdbType type) {
    switch (type) {
    case RDB_TYPE_HASH_TIMED: return 12;
    case RDB_TYPE_STREAM_4: return 13;
    case RDB_TYPE_STREAM_5: return 14;
    case RDB_TYPE_VALKEY_HASH_TIMED: return RDB_NEWEST_VALKEY;
    default: return RDB_OLDEST_WRITTEN;
    }
}

/* Writes the type that suits the collection. */
static Encoding put_type(RdbOutput *out, ValueType type, const Value *value) {
    static const RdbType plain[TYPE_COUNT] = {[TYPE_LIST] = RDB_TYPE_LIST,
                                              [TYPE_SET] = RDB_TYPE_SET,
                                              [TYPE_ZSET] = RDB_TYPE_ZSET,
                                              [TYPE_HASH] = RDB_TYPE_HASH,
                                              [TYPE_MODULE] = RDB_TYPE_MODULE};
    Encoding encoding = {out, plain[type],
                         type == TYPE_HASH ? hash_earliest_deadline(value) : NO_DEADLINE};
    if (type == TYPE_STREAM)
        encoding.type = rdb_stream_type((const Stream *)value->large, out->dialect);
    else if (type == TYPE_SET && set_integers(value).count > 0) encoding.type = RDB_TYPE_SET_INTSET;
    else if (encoding.earliest != NO_DEADLINE)
        encoding.type =
            out->dialect == DIALECT_REDIS ? RDB_TYPE_HASH_TIMED : RDB_TYPE_VALKEY_HASH_TIMED;
    out->version = MAX(out->version, version_of(encoding.type));
    rdb_put_byte(out, encoding.type);
    return encoding;
}

static void put_count(const Encoding *encoding, size_t count) {
    if (encoding->type == RDB_TYPE_HASH_TIMED) rdb_put_word(encoding->out, encoding->earliest);
    rdb_put_length(encoding->out, count);
}

/* A member of a set, a sorted set or a hash, as a Dict has it. For no deadline, Redis has 0 and
 * Valkey -1. */
static void put_member(Str name, Str value, Deadline deadline, void *context) {
    const Encoding *encoding = context;
    RdbOutput *out = encoding->out;
    if (encoding->type == RDB_TYPE_HASH_TIMED)
        rdb_put_length(out, deadline == NO_DEADLINE ? 0 : deadline - encoding->earliest + 1);
    rdb_put_string(out, name);
    if (encoding->type == RDB_TYPE_ZSET) rdb_put_word(out, load_u64(value.ptr));
    else if (encoding->type != RDB_TYPE_SET) rdb_put_string(out, value);
    if (encoding->type == RDB_TYPE_VALKEY_HASH_TIMED) rdb_put_word(out, deadline);
}

static void put_item(Str item, void *out) { rdb_put_string(out, item); }

static bool put_items(const Str *items, size_t count, void *out) {
    for (size_t i = 0; i < count; i++) put_item(items[i], out);
    return true;
}

static void put_field(const HashField *field, void *encoding) {
    put_member(field->name, field->value, field->deadline, encoding);
}

static void put_list(const Encoding *encoding, const Value *list) {
    size_t count = list_count(list);
    put_count(encoding, count);
    for (size_t start = 0; start < count; start += LIST_BATCH) {
        Str items[LIST_BATCH];
        list_read(list, start, MIN(count - start, LIST_BATCH), items);
        put_items(items, MIN(count - start, LIST_BATCH), encoding->out);
    }
}

static void put_set(const Encoding *encoding, const Value *set) {
    RdbOutput *out = encoding->out;
    if (encoding->type == RDB_TYPE_SET) {
        put_count(encoding, set_count(set));
        set_visit(set, put_items, out);
        return;
    }
    Integers integers = set_integers(set);
    Str values = {integers.bytes, integers.count * integers.width};
    rdb_put_length(out, sizeof(uint64_t) + values.len);
    rdb_put_word(out, integers.width | integers.count << 32);
    buf_append(&out->bytes, values);
}

static void put_zset(Encoding *encoding, const Value *zset) {
    put_count(encoding, zset_count(zset));
    ZsetReader reader;
    zset_read(&reader, zset, 0, zset_count(zset), 0);
    for (ZsetItem item; zset_next(&reader, &item);)
        put_member(item.name, (Str){(const char *)&item.score, sizeof item.score}, NO_DEADLINE,
                   encoding);
}

/* Fields that are due go too: a log may yet act on them, and a reader drops them otherwise. */
static void put_hash(Encoding *encoding, const Value *hash) {
    put_count(encoding, hash_count(hash));
    hash_visit_all(hash, put_field, encoding);
}

/* The type, the key unless that is NULL, and the value. */
static NOINLINE void put_collection(RdbOutput *out, const Record *record, const Str *key) {
    Value value = record_value(record);
    Encoding encoding = put_type(out, record_type(record), &value);
    if (key) rdb_put_string(out, *key);
    switch (record_type(record)) {
    case TYPE_LIST: put_list(&encoding, &value); break;
    case TYPE_ZSET: put_zset(&encoding, &value); break;
    case TYPE_HASH: put_hash(&encoding, &value); break;
    case TYPE_STREAM: rdb_stream_write(out, (const Stream *)value.large, encoding.type); break;
    case TYPE_MODULE: rdb_custom_write(out, customs_in(record), record_key(record)); break;
    default: put_set(&encoding, &value);
    }
}

/* ---- Records ---- */

bool rdb_record_is_cheap(const Record *record) {
    if (LIKELY(record_type(record) == TYPE_STRING))
        return record_string(record).len <= CHEAP_STRING_BYTES;
    const Large *large = record_value(record).large;
    return !large || large->kind->memory(large) <= CHEAP_LARGE_BYTES;
}

static NOINLINE void put_access(RdbOutput *out, const Record *record) {
    if (access_tracks_frequency()) {
        rdb_put_byte(out, RDB_OP_FREQUENCY);
        rdb_put_byte(out, (unsigned)access_frequency(record));
    } else {
        rdb_put_byte(out, RDB_OP_IDLE);
        rdb_put_length(out, (uint64_t)access_idle_seconds(record));
    }
}

/* What comes before the type. */
ALWAYS_INLINE void put_attributes(RdbOutput *out, const Record *record) {
    Deadline deadline = record_deadline(record);
    if (deadline != NO_DEADLINE) {
        rdb_put_byte(out, RDB_OP_DEADLINE_MS);
        rdb_put_word(out, deadline);
    }
    if (UNLIKELY(evict_goes_by_access())) put_access(out, record);
}

static bool cannot_be_saved(const Record *record) {
    const Custom *custom = customs_in(record);
    return custom && !custom->type->can_be_saved;
}

FLATTEN void rdb_write_record(RdbOutput *out, const Record *record) {
    Str key = record_key(record);
    if (UNLIKELY(record_type(record) != TYPE_STRING)) {
        if (UNLIKELY(cannot_be_saved(record))) return;
        put_attributes(out, record);
        put_collection(out, record, &key);
        return;
    }
    /* Read before any byte is written, which for all the compiler knows could change the record. */
    Str value = record_string(record);
    put_attributes(out, record);
    rdb_put_byte(out, RDB_TYPE_STRING);
    rdb_put_string(out, key);
    rdb_put_string(out, value);
}

void rdb_write_string_prefix(RdbOutput *out, const Record *record) {
    put_attributes(out, record);
    rdb_put_byte(out, RDB_TYPE_STRING);
    rdb_put_any_string(out, record_key(record));
}

void rdb_write_as_payload(Buf *payload, RdbOutput *out) {
    ASSERT(!payload->ptr);
    Buf scratch = {0};
    rdb_output_compress(out, &scratch);
    buf_free(&scratch);
    *payload = out->bytes;
    buf_append(payload, (Str){(const char *)&(uint16_t){(uint16_t)out->version}, sizeof(uint16_t)});
    uint64_t checksum = rdb_checksum(0, buf_str(payload));
    buf_append(payload, (Str){(const char *)&checksum, sizeof checksum});
}

bool rdb_write_payload(Buf *payload, const Record *record, int db, RdbDialect dialect) {
    if (cannot_be_saved(record)) return false;
    if (record_type(record) == TYPE_STREAM &&
        !rdb_stream_fits((const Stream *)record_value(record).large, dialect))
        return false;
    RdbOutput out = rdb_output(dialect);
    out.db = db;
    out.is_payload = true;
    buf_reserve(&out.bytes, SMALL_PAYLOAD_BYTES);
    if (record_type(record) == TYPE_STRING) {
        rdb_put_byte(&out, RDB_TYPE_STRING);
        rdb_put_any_string(&out, record_string(record));
    } else {
        put_collection(&out, record, NULL);
    }
    rdb_write_as_payload(payload, &out);
    return true;
}

/* ---- A large value, piece by piece ---- */

/* One of the three is set. */
struct RdbPieces {
    Encoding encoding;
    Dict *dict;
    ListSave *list;
    StreamWriter *stream;
};

RdbPieces *rdb_pieces_begin(RdbOutput *out, const Record *record) {
    Value value = record_value(record);
    ASSERT(value.large);
    put_attributes(out, record);
    RdbPieces *pieces = mem_alloc(sizeof *pieces);
    *pieces = (RdbPieces){.encoding = put_type(out, record_type(record), &value)};
    rdb_put_any_string(out, record_key(record));
    if (record_type(record) == TYPE_STREAM) {
        pieces->stream = rdb_stream_begin(out, (const Stream *)value.large, pieces->encoding.type);
    } else if (record_type(record) == TYPE_LIST) {
        put_count(&pieces->encoding, list_count(&value));
        pieces->list = list_save_begin(&value);
    } else {
        pieces->dict = (Dict *)value.large;
        put_count(&pieces->encoding, dict_count(pieces->dict));
        dict_save_begin(pieces->dict, put_member, &pieces->encoding);
    }
    return pieces;
}

bool rdb_pieces_step(RdbPieces *pieces) {
    bool has_more = pieces->dict   ? dict_save_step(pieces->dict)
                    : pieces->list ? list_save_step(pieces->list, put_item, pieces->encoding.out)
                                   : rdb_stream_step(pieces->stream);
    if (has_more) return true;
    if (pieces->stream) rdb_stream_free(pieces->stream);
    mem_free(pieces);
    return false;
}

void rdb_pieces_cancel(RdbPieces *pieces) {
    if (pieces->dict) dict_save_cancel(pieces->dict);
    else if (pieces->list) list_save_cancel(pieces->list);
    else rdb_stream_free(pieces->stream);
    mem_free(pieces);
}

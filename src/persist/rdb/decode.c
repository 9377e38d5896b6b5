/* Which versions and types there are, how each type is decoded, and what Shrike must refuse. */
#include "persist/rdb/decode.h"

#include "config/config.h"

/* ---- Versions ---- */

enum { CHECK_STRICT, CHECK_RELAXED };
static int version_check;

void rdb_read_register(void) {
    static const char *const checks[] = {"strict", "relaxed", NULL};
    static const Setting settings[] = {
        {"rdb-version-check", .type = SETTING_ENUM, .value = &version_check, .initial = "strict",
         .choices = checks,
         .summary = "Whether a dump or payload of a version newer than Shrike knows is refused, or "
                    "read for as long as it holds nothing unknown."},
    };
    config_register(settings, COUNT_OF(settings));
}

bool decoder_accepts_version(RdbDialect dialect, int version) {
    return version_check == CHECK_RELAXED ||
           version <= (dialect == DIALECT_VALKEY ? RDB_NEWEST_VALKEY : RDB_NEWEST_REDIS);
}

/* ---- What belongs to modules ---- */

/* Each class has its name above a byte of version and flags, and then its data. */
void decode_metadata(Decoder *decoder) {
    enum { MAY_BE_IGNORED = 1 };
    RdbInput *in = &decoder->in;
    for (uint64_t classes = input_length(in); classes > 0 && !in->has_failed; classes--) {
        uint32_t class = load_u32(input_word(in, sizeof class));
        if (class & MAY_BE_IGNORED) decoder->dropped_metadata++;
        else
            rdb_custom_spell(class >> 8, decoder->needed_metadata,
                             sizeof decoder->needed_metadata - 1, "_-");
        rdb_custom_skip(in);
    }
}

static NOINLINE bool decode_custom(Decoder *decoder, Loaded *loaded) {
    Custom *custom =
        rdb_custom_read(&decoder->in, decoder->custom_use, decoder->where, decoder->custom_name);
    loaded->type = TYPE_MODULE;
    loaded->value = (Value){.packed = STR(""), .large = (Large *)custom};
    return !decoder->in.has_failed;
}

static void refuse_module_draft(Decoder *decoder, UNUSED const Encoding *encoding) {
    input_fail(&decoder->in,
               "a module's value is in the format of a release candidate of Redis 4.0");
}

static void refuse_array(Decoder *decoder, UNUSED const Encoding *encoding) {
    input_fail(&decoder->in, "Shrike lacks the array type");
}

/* ---- Types ---- */

static const Encoding encodings[] = {
    [RDB_TYPE_LIST] = {decode_list, .type = TYPE_LIST},
    [RDB_TYPE_LIST_ZIPLIST] = {decode_list, TYPE_LIST, .blob = BLOB_ZIPLIST},
    [RDB_TYPE_LIST_QUICKLIST] = {decode_quicklist, TYPE_LIST, .blob = BLOB_ZIPLIST},
    [RDB_TYPE_LIST_QUICKLIST_2] = {decode_quicklist, TYPE_LIST, .blob = BLOB_LISTPACK},

    [RDB_TYPE_SET] = {decode_set, .type = TYPE_SET},
    [RDB_TYPE_SET_INTSET] = {decode_intset, .type = TYPE_SET},
    [RDB_TYPE_SET_LISTPACK] = {decode_set, TYPE_SET, .blob = BLOB_LISTPACK},

    [RDB_TYPE_ZSET] = {decode_zset, .type = TYPE_ZSET},
    [RDB_TYPE_ZSET_TEXT] = {decode_zset, TYPE_ZSET, .has_text_scores = true},
    [RDB_TYPE_ZSET_ZIPLIST] = {decode_zset, TYPE_ZSET, .blob = BLOB_ZIPLIST},
    [RDB_TYPE_ZSET_LISTPACK] = {decode_zset, TYPE_ZSET, .blob = BLOB_LISTPACK},

    [RDB_TYPE_HASH] = {decode_hash, .type = TYPE_HASH},
    [RDB_TYPE_HASH_ZIPMAP] = {decode_hash, TYPE_HASH, .blob = BLOB_ZIPMAP},
    [RDB_TYPE_HASH_ZIPLIST] = {decode_hash, TYPE_HASH, .blob = BLOB_ZIPLIST},
    [RDB_TYPE_HASH_LISTPACK] = {decode_hash, TYPE_HASH, .blob = BLOB_LISTPACK},
    [RDB_TYPE_HASH_TIMED_DRAFT] = {decode_hash, TYPE_HASH, .timing = LENGTH_BEFORE},
    [RDB_TYPE_HASH_TIMED] = {decode_hash, TYPE_HASH, .timing = LENGTH_BEFORE, .has_earliest = true},
    [RDB_TYPE_HASH_LISTPACK_TIMED_DRAFT] = {decode_hash, TYPE_HASH, BLOB_LISTPACK,
                                            .timing = ITEM_AFTER},
    [RDB_TYPE_HASH_LISTPACK_TIMED] = {decode_hash, TYPE_HASH, BLOB_LISTPACK, .timing = ITEM_AFTER,
                                      .has_earliest = true},

    [RDB_TYPE_STREAM_1] = {decode_stream, TYPE_STREAM, .stream_version = 1},
    [RDB_TYPE_STREAM_2] = {decode_stream, TYPE_STREAM, .stream_version = 2},
    [RDB_TYPE_STREAM_3] = {decode_stream, TYPE_STREAM, .stream_version = 3},
    [RDB_TYPE_STREAM_4] = {decode_stream, TYPE_STREAM, .stream_version = 4},
    [RDB_TYPE_STREAM_5] = {decode_stream, TYPE_STREAM, .stream_version = 5},

    [RDB_TYPE_MODULE_DRAFT] = {.decode = refuse_module_draft},
    [RDB_TYPE_ARRAY] = {.decode = refuse_array},
};

static const Encoding *find_encoding(RdbDialect dialect, uint8_t type) {
    static const Encoding valkey_timed_hash = {decode_hash, TYPE_HASH, .timing = WORD_AFTER};
    if (dialect == DIALECT_VALKEY && type > RDB_TYPE_STREAM_3)
        return type == RDB_TYPE_VALKEY_HASH_TIMED ? &valkey_timed_hash : NULL;
    return type < COUNT_OF(encodings) && encodings[type].decode ? &encodings[type] : NULL;
}

/* ---- Values ---- */

void decoder_init(Decoder *decoder, RdbDialect dialect, Deadline now) {
    *decoder = (Decoder){.dialect = dialect, .now = now, .built = value_loose()};
}

void decoder_free(Decoder *decoder) {
    value_free_loose(&decoder->built);
    input_close(&decoder->in);
}

static NOINLINE bool decode_collection(Decoder *decoder, uint8_t type, Loaded *loaded) {
    const Encoding *encoding = find_encoding(decoder->dialect, type);
    Value *built = &decoder->built.value;
    built->packed.len = 0;
    decoder->has_expired_part = false;
    if (encoding) encoding->decode(decoder, encoding);
    else input_fail(&decoder->in, "the type %d is unknown", type);
    if (!encoding || decoder->in.has_failed) return false;

    loaded->type = encoding->type;
    loaded->value = (Value){.packed = built->packed, .large = built->large};
    built->large = NULL;
    return value_exists(&loaded->value);
}

bool decode_value(Decoder *decoder, uint8_t type, Loaded *loaded) {
    if (UNLIKELY(decoder->needed_metadata[0]))
        input_fail(&decoder->in, "Shrike lacks the key metadata class %s",
                   decoder->needed_metadata);
    if (type != RDB_TYPE_STRING)
        return type == RDB_TYPE_MODULE ? decode_custom(decoder, loaded)
                                       : decode_collection(decoder, type, loaded);
    loaded->type = TYPE_STRING;
    loaded->value = (Value){.packed = input_string(&decoder->in)};
    return !decoder->in.has_failed;
}

/* A payload has no signature, so its version tells its dialect. */
#include "persist/rdb/payload.h"

#include "persist/rdb/decode.h"

static bool has_right_checksum(Str payload) {
    Str summed = str_head(payload, payload.len - RDB_CHECKSUM_LEN);
    uint64_t stated = load_u64(payload.ptr + summed.len);
    return stated == 0 || stated == rdb_checksum(0, summed);
}

bool rdb_payload_unwrap(Str *payload, bool any_version, RdbDialect *dialect) {
    if (payload->len < RDB_PAYLOAD_FOOTER_LEN || !has_right_checksum(*payload)) return false;
    payload->len -= RDB_PAYLOAD_FOOTER_LEN;
    int version = (int)little_endian((const uint8_t *)payload->ptr + payload->len, 2);
    *dialect = version >= RDB_OLDEST_VALKEY ? DIALECT_VALKEY : DIALECT_REDIS;
    return any_version || decoder_accepts_version(*dialect, version);
}

PayloadResult rdb_payload_read(Str payload, Whereabouts where, bool is_replayed, PayloadTaker *take,
                               void *context) {
    RdbDialect dialect;
    if (!rdb_payload_unwrap(&payload, is_replayed, &dialect)) return PAYLOAD_UNTRUSTED;

    Decoder decoder;
    decoder_init(&decoder, dialect, 0);
    decoder.where = where;
    input_open_bytes(&decoder.in, payload);
    decoder.in.asks_for_room = !is_replayed;
    uint8_t type = input_byte(&decoder.in);
    if (type == RDB_OP_KEY_METADATA && dialect == DIALECT_REDIS) {
        decode_metadata(&decoder);
        type = input_byte(&decoder.in);
    }
    Loaded loaded = LOADED_BLANK;
    bool is_sound = decode_value(&decoder, type, &loaded);
    if (is_sound) take(&loaded, context);
    decoder_free(&decoder);
    return is_sound ? PAYLOAD_SOUND : decoder.in.lacks_room ? PAYLOAD_TOO_LARGE : PAYLOAD_DAMAGED;
}

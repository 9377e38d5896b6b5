/* A library is an opcode and a string. A payload is any number of them, and DUMP's footer. */
#include "persist/rdb/library.h"

#include "config/value.h"
#include "persist/rdb/input.h"
#include "persist/rdb/payload.h"
#include "persist/rdb/put.h"

static LibraryKeeper keeper;

void rdb_library_register(LibraryKeeper new_keeper) { keeper = new_keeper; }

void rdb_library_write_all(RdbOutput *out) {
    if (keeper.write_all) keeper.write_all(out);
}

bool rdb_library_take(Str code, LibraryUse use, Buf *error) {
    return keeper.take ? keeper.take(code, use, error) : value_refuse(error, "there is no engine");
}

void rdb_library_write(RdbOutput *out, Str code) {
    rdb_put_byte(out, RDB_OP_FUNCTION);
    rdb_put_any_string(out, code);
}

static bool read_code(RdbInput *in, Str *code, Buf *error) {
    uint8_t opcode = input_byte(in);
    if (opcode == RDB_OP_FUNCTION_DRAFT)
        return value_refuse(error, "Pre-GA function format not supported");
    if (opcode != RDB_OP_FUNCTION) return value_refuse(error, "given type is not a function");
    *code = input_string(in);
    if (in->lacks_room) return value_refuse(error, "not enough memory to expand the payload");
    return !in->has_failed || value_refuse(error, "Failed loading library payload");
}

bool rdb_library_read_payload(Str payload, bool is_replayed,
                              bool (*take)(Str code, void *context, Buf *error), void *context,
                              Buf *error) {
    RdbDialect dialect;
    if (!rdb_payload_unwrap(&payload, is_replayed, &dialect))
        return value_refuse(error, "DUMP payload version or checksum are wrong");
    RdbInput in = {0};
    input_open_bytes(&in, payload);
    in.asks_for_room = !is_replayed;
    bool ok = true;
    for (Str code = {0}; ok && input_offset(&in) < payload.len; input_release(&in))
        ok = read_code(&in, &code, error) && take(code, context, error);
    input_close(&in);
    return ok;
}

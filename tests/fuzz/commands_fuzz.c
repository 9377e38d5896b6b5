/* The input is a scenario of whole commands from several clients: see commands/scenario.h. The data
 * that it leaves must come back from its effects, and from its dumps. With FUZZ_TRACE set, each
 * request and reply is printed. */
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "commands/scenario.h"
#include "commands/world.h"
#include "exec/batch.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/replay.h"
#include "fuzz.h"
#include "script/functions/function.h"
#include "server/debug_digest.h"
#include "store/effects.h"

static Buf effects;
static Batch *batch;

static void keep_effects(UNUSED EffectReader *reader, Str bytes) { buf_append(&effects, bytes); }

static bool perform(Call *call) {
    Buf cause = {0};
    ReplayVerdict verdict = replay_judge(call->command, call->argv, call->argc, &cause);
    if (verdict == REPLAY_SKIP ||
        (verdict == REPLAY_RUN && replay_run(call, dispatch_again, &cause)))
        return true;
    panic("In the replay, %s", buf_cstr(&cause));
}

static void empty(void) {
    function_flush();
    fuzz_empty_store();
}

/* Runs the commands on an empty server, as a log's are run. */
static void expect_to_rebuild(DataDigest expected, Str commands, const char *source) {
    empty();
    Client client = {
        .connection.fd = -1, .db = db_at(0), .mode = MODE_REPLAY, .authenticated = true};
    Str rest = commands;
    clock_suspend_expiry(true);
    effects_suspend(true);
    limits_lift_bulk_len(true);
    ASSERT(batch_replay(batch, &client, &rest, perform));
    limits_lift_bulk_len(false);
    effects_suspend(false);
    clock_suspend_expiry(false);
    DataDigest digest = digest_all(DEPTH_FULL);
    if (memcmp(&digest, &expected, sizeof digest) == 0) return;
    fwrite(commands.ptr, 1, commands.len, stderr);
    panic("The %s above give other data", source);
}

static void write_restore(const Record *record, void *output) {
    Buf payload = {0};
    ASSERT(rdb_write_payload(&payload, record, 0, DIALECT_REDIS));
    Deadline deadline = record_deadline(record);
    REQUEST_WRITE(output, STR("RESTORE"), record_key(record),
                  NUMBER_TEXT(deadline == NO_DEADLINE ? 0 : (int64_t)deadline), buf_str(&payload),
                  STR("ABSTTL"), STR("REPLACE"));
    buf_free(&payload);
}

static Buf dump_all(void) {
    Output output = {0};
    for (int i = 0; i < db_count(); i++) {
        if (db_size(db_at(i)) > 0) REQUEST_WRITE(&output, STR("SELECT"), NUMBER_TEXT(i));
        uint64_t cursor = 0;
        while ((cursor = db_scan(db_at(i), cursor, SLOT_ANY, KIB, write_restore, &output)))
            continue;
    }
    Buf dumps = {0};
    size_t len = output_size(&output);
    if (len > 0) output_take(&output, buf_reserve(&dumps, len), len);
    dumps.len = len;
    return dumps;
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    static EffectReader reader = {READERS_LOG, .take = keep_effects};
    world_rewind();
    world_start(fuzz_start());
    scenario_start();
    effects_subscribe(&reader);
    batch = batch_create();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    random_seed(1);
    world_rewind();
    scenario_play((Str){(const char *)data, size});
    effects_cut();

    DataDigest digest = digest_all(DEPTH_FULL);
    Buf dumps = dump_all();
    expect_to_rebuild(digest, buf_str(&effects), "effects");
    expect_to_rebuild(digest, buf_str(&dumps), "dumps");
    empty();
    buf_free(&dumps);
    buf_free(&effects);
    return 0;
}

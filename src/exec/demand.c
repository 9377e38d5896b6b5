/* The estimates are generous, since one that is too low ends the process. */
#include "exec/demand.h"

#include "base/headroom.h"
#include "base/mem.h"
#include "exec/client.h"
#include "resp/encode.h"
#include "store/evict.h"

enum {
    SOURCE_COPIES = 2, /* the result, and the work towards it */
    UNIT_COPIES = 2,   /* the log's and the replicas' */
};

size_t demand_request_bytes(const Call *call) {
    size_t bytes = call->argc * ENCODE_BULK_EXTRA;
    for (size_t i = 0; i < call->argc; i++) bytes += call->argv[i].len;
    return bytes;
}

/* What has been done once, here or on a primary, cannot be refused. The memory of evicted keys
 * serves new ones at once, but shows as free only after compaction, so no write waits for that. */
bool demand_allows(const Call *call, size_t bytes) {
    if (call->client->mode & MODE_REPLAY || LIKELY(headroom_allows(bytes))) return true;
    return (evict_shed(bytes) || call->atomic) && headroom_allows_to_finish(bytes);
}

/* A command that stores a result, such as COPY or SUNIONSTORE, makes it of the keys that it only
 * reads. */
static NOINLINE size_t source_bytes(const Call *call) {
    const KeySpec *specs = call->command->row.keys;
    SourceUse use = call->command->row.sources;
    size_t sum = 0, least = SIZE_MAX;
    for (const KeySpec *spec = specs; spec < specs + COMMAND_MAX_KEY_SPECS; spec++) {
        if (!(spec->flags & KEY_RO)) continue;
        KeyRange range = command_key_range(spec, call->argv, call->argc);
        for (size_t i = range.first; i < range.end; i += range.step) {
            const Record *record = db_glance(call->db, call_key(call, i));
            size_t bytes = record ? record_memory(record) : 0;
            if (use == SOURCES_FIRST) return bytes;
            sum += bytes;
            least = MIN(least, bytes);
        }
    }
    return use == SOURCES_LEAST ? MIN(least, sum) : sum;
}

ALWAYS_INLINE size_t wanted_bytes(const Call *call, size_t request_bytes) {
    size_t bytes = DEMAND_REQUEST_COPIES * request_bytes;
    const CommandRow *row = &call->command->row;
    if (UNLIKELY(row->keys[1].kind) && row->sources != SOURCES_PART)
        bytes += SOURCE_COPIES * source_bytes(call);
    return bytes;
}

/* A request, or a unit of effects, that is of any size lies in memory from mem_alloc. So while
 * there is room for copies of all that, neither needs measuring. */
ALWAYS_INLINE bool is_plainly_met(const Call *call) {
    return LIKELY(!call->command->row.keys[1].kind &&
                  headroom_surely_allows((DEMAND_REQUEST_COPIES + UNIT_COPIES) * mem_used()));
}

static NOINLINE bool is_met_if_measured(const Call *call, size_t queued_bytes) {
    return demand_allows(call, wanted_bytes(call, queued_bytes + demand_request_bytes(call)));
}

bool demand_is_met(const Call *call, size_t queued_bytes) {
    return is_plainly_met(call) || is_met_if_measured(call, queued_bytes);
}

/* The effects so far are one buffer, which is copied as it grows and when it is handed on. Even
 * writes that add no data can pile those up. */
bool demand_is_met_midway(const Call *call) {
    unsigned flags = call->command->row.flags;
    if (!(flags & (CMD_WRITE | CMD_DENYOOM)) || is_plainly_met(call)) return true;
    size_t bytes = UNIT_COPIES * effects_unit_bytes();
    if (flags & CMD_DENYOOM) bytes += wanted_bytes(call, demand_request_bytes(call));
    else if (LIKELY(bytes < MIB)) return true;
    return demand_allows(call, bytes);
}

/* A string that grows gets half as much again to grow into. */
bool demand_check_growth(Call *call, size_t old_len, size_t len) {
    return len <= old_len || demand_allows(call, len + old_len / 2) ||
           call_refuse(call, DEMAND_OOM_ERROR);
}

bool demand_check_part(Call *call, size_t count, size_t whole_count) {
    return count == 0 ||
           demand_check_growth(call, 0, SOURCE_COPIES * (source_bytes(call) / whole_count) * count);
}

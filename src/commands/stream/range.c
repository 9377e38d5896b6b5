/* Reading a stream by ranges of ids. */
#include "commands/families.h"
#include "commands/stream/call.h"
#include "commands/stream/prefetch.h"

/* XLEN key */
static void xlen(Call *call) {
    Value value;
    if (call_read(call, 1, TYPE_STREAM, &value))
        reply_integer(call->reply, value.large ? (int64_t)as_stream(&value)->length : 0);
}

static void read_range(Call *call, bool backward) {
    IdRange range;
    if (!call_parse_id_range(call, call->argv[2 + backward], call->argv[3 - backward], &range))
        return;
    int64_t count = INT64_MAX;
    for (size_t i = 4; i < call->argc; i += 2) {
        if (i + 1 == call->argc || !str_is(call->argv[i], "count")) {
            call_syntax_error(call);
            return;
        }
        if (!call_parse_integer(call, call->argv[i + 1], &count)) return;
    }
    Value value;
    if (!call_read(call, 1, TYPE_STREAM, &value)) return;
    if (!value.large) {
        reply_array(call->reply, 0);
    } else if (count <= 0) {
        reply_null_array(call->reply);
    } else {
        StreamReader reader;
        (backward ? stream_read_backward : stream_read)(&reader, as_stream(&value), range,
                                                        (size_t)count);
        reply_entries(call->reply, &reader);
    }
}

/* XRANGE key start end [COUNT count] */
static void xrange(Call *call) { read_range(call, false); }

/* XREVRANGE key end start [COUNT count] */
static void xrevrange(Call *call) { read_range(call, true); }

#define RANGE_KEY KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), PREFETCH(entry)

static const CommandRow rows[] = {
    {"xlen", xlen, 2, CMD_READONLY | CMD_FAST, ACL_STREAM, "5.0.0", "key",
     "Counts a stream's entries.", KEYS(KEY_AT(1, KEY_RO)), PREFETCH(head)},
    {"xrange", xrange, -4, CMD_READONLY, ACL_STREAM, "5.0.0", "key start end [COUNT count:int]",
     "Returns the entries between two ids, oldest first.", RANGE_KEY},
    {"xrevrange", xrevrange, -4, CMD_READONLY, ACL_STREAM, "5.0.0",
     "key end start [COUNT count:int]", "Returns the entries between two ids, newest first.",
     RANGE_KEY},
};

void stream_range_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }

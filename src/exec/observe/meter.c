/* Metering a command. */
#include "exec/observe/meter.h"

#include "base/number.h"
#include "exec/client.h"

static uint64_t output_so_far(const Client *client) {
    return client->connection.sent_bytes + output_size(&client->reply.output);
}

static size_t header_bytes(size_t number) {
    char digits[NUMBER_MAX_LEN];
    return 1 + number_format_unsigned(digits, number) + 2;
}

/* As an array of bulk strings, even if it came as a line. */
static size_t request_bytes(const Call *call) {
    size_t bytes = header_bytes(call->argc);
    for (size_t i = 0; i < call->argc; i++)
        bytes += header_bytes(call->argv[i].len) + call->argv[i].len + 2;
    return bytes;
}

Meter meter_begin(const Call *call) { return (Meter){clock_ticks(), output_so_far(call->client)}; }

CallCost meter_read(const Call *call, Meter start, bool has_waited) {
    uint64_t ticks = clock_ticks() - start.ticks, output_bytes = output_so_far(call->client);
    return (CallCost){ticks, has_waited ? 0 : request_bytes(call),
                      output_bytes - MIN(output_bytes, start.output_bytes)};
}

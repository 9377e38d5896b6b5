/* The largest buffers are remembered for each of the last few seconds. */
#include "exec/client_stats.h"

#include "base/stats.h"

enum { RECENT_SECONDS = 8, ACTIVE_MS = 512 };

typedef struct {
    int64_t second;
    size_t input_bytes, output_bytes;
} Peaks;

static Peaks recent[RECENT_SECONDS];

void client_stats_sample(const Client *client) {
    int64_t second = clock_steady_ms() / 1000;
    Peaks *peaks = &recent[second % RECENT_SECONDS];
    if (peaks->second != second) *peaks = (Peaks){.second = second};
    peaks->input_bytes = MAX(peaks->input_bytes, client->connection.kept.capacity);
    peaks->output_bytes = MAX(peaks->output_bytes, client_output_bytes(client));
}

static void write_figures(Buf *out) {
    size_t active = 0, input_bytes = 0, output_bytes = 0;
    CHAIN_EACH (Client, client, client_list(), listed) {
        client_stats_sample(client);
        active += clock_now_ms() - client->active_ms <= ACTIVE_MS;
    }
    for (const Peaks *peaks = recent; peaks < recent + RECENT_SECONDS; peaks++) {
        if (clock_steady_ms() / 1000 - peaks->second >= RECENT_SECONDS) continue;
        input_bytes = MAX(input_bytes, peaks->input_bytes);
        output_bytes = MAX(output_bytes, peaks->output_bytes);
    }
    buf_printf(out,
               "client_recent_max_input_buffer:%zu\r\nclient_recent_max_output_buffer:%zu\r\n"
               "active_clients:%zu\r\n",
               input_bytes, output_bytes, active);
}

void client_stats_register(void) {
    static const Stat rows[] = {{"Clients", "recent", .lines = write_figures}};
    stats_register(rows, COUNT_OF(rows));
}

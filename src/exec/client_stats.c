/* The largest buffers are remembered for each of the last few seconds. A client is counted in the
 * spell of its last activity, and is active while that is one of the last few. */
#include "exec/client_stats.h"

#include "base/stats.h"

enum { RECENT_SECONDS = 8, ACTIVE_SPELLS = 4 };

typedef struct {
    int64_t second;
    size_t input_bytes, output_bytes;
} Peaks;

typedef struct {
    int64_t number;
    uint64_t clients;
} Spell;

static Peaks recent[RECENT_SECONDS];
static Spell spells[ACTIVE_SPELLS];
static uint64_t blocked_count, replica_count;

static bool is_open(const Client *client) {
    return client_is_real(client) && !(client->halt & HALT_CLOSED);
}

static void count_as(bool *is_counted, uint64_t *count, bool holds) {
    *count += (uint64_t)(holds - *is_counted);
    *is_counted = holds;
}

void client_stats_recount(Client *client) {
    count_as(&client->is_counted_blocked, &blocked_count,
             is_open(client) && client_is_blocked(client));
    count_as(&client->is_counted_replica, &replica_count,
             is_open(client) && client->mode & MODE_REPLICA);
}

static void leave_spell(const Client *client) {
    int64_t number = client->active_ms / CLIENT_STATS_SPELL_MS;
    Spell *spell = &spells[number % ACTIVE_SPELLS];
    if (client->active_ms && spell->number == number) spell->clients--;
}

NOINLINE void client_stats_move_to_now(const Client *client) {
    if (!is_open(client)) return;
    leave_spell(client);
    int64_t number = clock_steady_ms() / CLIENT_STATS_SPELL_MS;
    Spell *spell = &spells[number % ACTIVE_SPELLS];
    if (spell->number != number) *spell = (Spell){.number = number};
    spell->clients++;
}

void client_stats_forget(Client *client) {
    client_stats_recount(client);
    leave_spell(client);
}

void client_stats_sample(const Client *client) {
    int64_t second = clock_steady_ms() / 1000;
    Peaks *peaks = &recent[second % RECENT_SECONDS];
    if (peaks->second != second) *peaks = (Peaks){.second = second};
    peaks->input_bytes = MAX(peaks->input_bytes, client->connection.kept.capacity);
    peaks->output_bytes = MAX(peaks->output_bytes, client_output_bytes(client));
}

static void write_peaks(Buf *out) {
    size_t input_bytes = 0, output_bytes = 0;
    for (const Peaks *peaks = recent; peaks < recent + RECENT_SECONDS; peaks++) {
        if (clock_steady_ms() / 1000 - peaks->second >= RECENT_SECONDS) continue;
        input_bytes = MAX(input_bytes, peaks->input_bytes);
        output_bytes = MAX(output_bytes, peaks->output_bytes);
    }
    buf_printf(out, "client_recent_max_input_buffer:%zu\r\nclient_recent_max_output_buffer:%zu\r\n",
               input_bytes, output_bytes);
}

static uint64_t connected_clients(void) { return client_count() - replica_count; }

static uint64_t blocked_clients(void) { return blocked_count; }

static uint64_t active_clients(void) {
    uint64_t count = 0;
    for (const Spell *spell = spells; spell < spells + ACTIVE_SPELLS; spell++)
        if (clock_steady_ms() / CLIENT_STATS_SPELL_MS - spell->number < ACTIVE_SPELLS)
            count += spell->clients;
    return count;
}

void client_stats_register(void) {
    static const Stat rows[] = {
        {"Clients", "connected_clients", .gauge = connected_clients},
        {"Clients", "blocked_clients", .gauge = blocked_clients},
        {"Clients", "recent", .lines = write_peaks},
        {"Clients", "active_clients", .gauge = active_clients},
    };
    stats_register(rows, COUNT_OF(rows));
}

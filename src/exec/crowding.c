/* Clients are filed in classes by size, but only from the first time that one has to go until some
 * while after the last. A client moves up when it grows. That it has shrunk is noticed only when it
 * comes first in line. */
#include "exec/crowding.h"

enum {
    STEP_BITS = 3, /* each doubling of the size has 8 classes */
    CLASS_COUNT = 64 << STEP_BITS,
    EXEMPT = CLASS_COUNT,
    RANKING_LASTS_MS = 10 * 1000,
};

static struct {
    Chain classes[CLASS_COUNT + 1];
    bool is_ranking;
    int64_t asked_ms;
} crowd;

static unsigned class_of(const Client *client) {
    size_t bytes = client_memory(client);
    unsigned shift = (unsigned)(63 - STEP_BITS - __builtin_clzl(bytes));
    return (shift << STEP_BITS) + (unsigned)(bytes >> shift);
}

void crowding_forget(Client *client) {
    if (chain_is_linked(&client->ranked))
        chain_remove(&crowd.classes[client->size_class], &client->ranked);
    client->size_class = 0;
}

static void file_under(Client *client, unsigned size_class) {
    crowding_forget(client);
    if (client->halt & HALT_CLOSED) return;
    client->size_class = size_class;
    chain_append(&crowd.classes[size_class], &client->ranked);
}

bool crowding_is_exempt(const Client *client) { return client->size_class == EXEMPT; }

void crowding_exempt(Client *client, bool exempt) {
    file_under(client, exempt ? EXEMPT : class_of(client));
}

size_t crowding_exempt_bytes(void) {
    size_t bytes = 0;
    CHAIN_EACH (Client, client, &crowd.classes[EXEMPT], ranked)
        bytes += client_memory(client) - sizeof *client;
    return bytes;
}

bool crowding_is_ranking(void) { return crowd.is_ranking; }

static void raise_if_grown(Client *client) {
    unsigned size_class = class_of(client);
    if (size_class > client->size_class) file_under(client, size_class);
}

void crowding_note_growth(Client *client) {
    if (clock_steady_ms() - crowd.asked_ms > RANKING_LASTS_MS) crowd.is_ranking = false;
    if (crowd.is_ranking) raise_if_grown(client);
}

Client *crowding_largest(void) {
    if (!crowd.is_ranking) {
        CHAIN_EACH (Client, client, client_list(), listed) raise_if_grown(client);
    }
    crowd.is_ranking = true;
    crowd.asked_ms = clock_steady_ms();
    for (unsigned size_class = CLASS_COUNT; size_class-- > 0;) {
        CHAIN_EACH (Client, client, &crowd.classes[size_class], ranked) {
            if (class_of(client) >= size_class) return client;
            file_under(client, class_of(client));
        }
    }
    return NULL;
}

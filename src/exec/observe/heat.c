/* Telling the listeners of each command's keys. */
#include "exec/observe/heat.h"

#include "exec/checks.h"
#include "exec/client.h"

static Chain listeners;

void heat_listen(HeatListener *listener, bool listens) {
    if (listens == heat_is_listening(listener)) return;
    if (listens) chain_append(&listeners, &listener->link);
    else chain_remove(&listeners, &listener->link);
    checks_set_condition(CONDITION_HEAT, listeners.first != NULL);
}

static void find_keys(Heat *heat) {
    const Call *call = heat->call;
    if (!command_find_keys(call->command, call->argv, call->argc, heat->keys)) return;
    for (size_t i = 0; i < COMMAND_MAX_KEY_SPECS; i++) {
        KeyRange *keys = &heat->keys[i];
        if (call->command->row.keys[i].flags & KEY_NOT_KEY) keys->end = 0;
        if (keys->first < keys->end)
            heat->key_count += (keys->end - keys->first + keys->step - 1) / keys->step;
    }
}

/* A reply is captured when a script or a module has made the call. */
NOINLINE void heat_report(const Call *call, Meter start, bool has_waited) {
    if (call->again || call->reply->capture || client_is_log(call->client)) return;
    Heat heat = {.call = call, .cost = meter_read(call, start, has_waited)};
    find_keys(&heat);
    CHAIN_EACH (HeatListener, listener, &listeners, link) listener->hear(&heat);
}

void heat_add_keys(const Heat *heat, TopK *top, uint64_t weight) {
    for (const KeyRange *keys = heat->keys; keys < heat->keys + COMMAND_MAX_KEY_SPECS; keys++)
        for (size_t i = keys->first; i < keys->end; i += keys->step)
            topk_add(top, call_key(heat->call, i), weight);
}

unsigned heat_slot(const Heat *heat) {
    const KeyRange *keys = heat->keys;
    while (keys->first >= keys->end) keys++;
    return db_hash_slot(call_key(heat->call, keys->first).hash);
}

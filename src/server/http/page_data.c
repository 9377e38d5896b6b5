/* The page's data. INFO goes as its text, so that no field is declared again here. */
#include "server/http/page_data.h"

#include "base/number.h"
#include "exec/acl/acl.h"
#include "exec/observe/slowlog.h"
#include "server/http/big_keys.h"
#include "server/http/hot_keys.h"
#include "server/http/jot.h"
#include "server/http/readiness.h"
#include "server/http/trend.h"
#include "server/http/viewer.h"
#include "server/info.h"

enum { ROWS = 10, LABEL_BYTES = 256 };

static void write_label(Buf *out, const char *name, Str text) {
    jot_bytes(out, name, str_head(text, LABEL_BYTES));
}

static void write_info(Buf *out) {
    Buf text = {0};
    info_write(&text, NULL, 0);
    jot_bytes(out, "info", buf_str(&text));
    buf_free(&text);
}

/* ---- Slow commands ---- */

/* The log puts a note in the place of what it leaves out, and a pattern could match the note. */
static bool may_read_logged(const Client *viewer, Str key) {
    const char *note = memmem(key.ptr, key.len, "... (", strlen("... ("));
    return viewer_may_read(viewer, note ? str_head(key, (size_t)(note - key.ptr)) : key, key.len);
}

/* Any argument may tell of a key, so one who may not read all of those is shown only the command's
 * name and the keys that they may. Returns a bit for each argument. */
static uint64_t arguments_shown(const SlowView *entry, const Client *viewer) {
    if (acl_may_read_prefix(viewer, STR(""))) return UINT64_MAX;
    const Command *command = command_resolve(entry->argv, entry->argc);
    uint64_t shown = command && command->parent ? 3 : 1;
    KeyRange ranges[COMMAND_MAX_KEY_SPECS] = {0};
    if (!command || !command_accepts(command, entry->argc) ||
        !command_find_keys(command, entry->argv, entry->argc, ranges))
        return shown;
    for (const KeyRange *keys = ranges; keys < ranges + COMMAND_MAX_KEY_SPECS; keys++)
        for (size_t i = keys->first; i < keys->end; i += keys->step)
            shown |= (uint64_t)may_read_logged(viewer, entry->argv[i]) << i;
    return shown;
}

/* A renamed command's name may be a secret, so it goes by its own. */
static void write_arguments(Buf *out, const SlowView *entry, const Client *viewer) {
    const Command *command = command_find(entry->argv[0]);
    uint64_t shown = arguments_shown(entry, viewer);
    jot_open(out, "arguments", '[');
    write_label(out, NULL, command ? str_from(command->row.name) : entry->argv[0]);
    for (size_t i = 1; i < entry->argc; i++)
        if (shown >> i & 1) write_label(out, NULL, entry->argv[i]);
        else jot_null(out, NULL);
    jot_close(out, ']');
}

static void write_slow_commands(Buf *out, const Client *viewer) {
    SlowView entries[ROWS];
    size_t count = slowlog_view(entries, ROWS);
    jot_open(out, "slow", '[');
    for (const SlowView *entry = entries; entry < entries + count; entry++) {
        jot_open(out, NULL, '{');
        jot_number(out, "time", (double)entry->time_s * 1000);
        jot_number(out, "duration", (double)entry->duration_us);
        write_arguments(out, entry, viewer);
        write_label(out, "address", entry->address);
        write_label(out, "name", entry->client_name);
        jot_close(out, '}');
    }
    jot_close(out, ']');
}

/* ---- Clients ---- */

static int64_t idle_s(const Client *client) { return client_idle_ms(client) / 1000; }

static bool is_livelier(const Client *a, const Client *b) {
    return idle_s(a) != idle_s(b) ? idle_s(a) < idle_s(b) : a->commands_run > b->commands_run;
}

static size_t find_liveliest(const Client *found[ROWS + 1]) {
    size_t count = 0;
    CHAIN_EACH (Client, client, client_list(), listed) {
        size_t place = count;
        for (; place > 0 && is_livelier(client, found[place - 1]); place--)
            found[place] = found[place - 1];
        found[place] = client;
        count += count < ROWS;
    }
    return count;
}

static const char *state_of(const Client *client) {
    return client->mode & MODE_PRIMARY      ? "primary"
           : client->mode & MODE_REPLICA    ? "replica"
           : client->mode & MODE_MONITOR    ? "monitor"
           : client->mode & MODE_SUBSCRIBED ? "subscriber"
           : client_is_blocked(client)      ? "blocked"
                                            : "";
}

static void write_client(Buf *out, const Client *client) {
    Address peer = address_of_peer(client->connection.fd);
    Buf address = {0};
    address_write(&address, &peer);
    const char *name = client->name ? client->name : "";
    jot_open(out, NULL, '{');
    write_label(out, "address", buf_str(&address));
    write_label(out, "name", (Str){name, strnlen(name, LABEL_BYTES)});
    write_label(out, "user", client->user ? acl_user_name(client->user) : STR(""));
    write_label(out, "state", str_from(state_of(client)));
    write_label(out, "last", str_from(client->last_command ? client->last_command->row.name : ""));
    jot_number(out, "idle", (double)idle_s(client));
    jot_number(out, "commands", (double)client->commands_run);
    jot_number(out, "memory", (double)client_memory(client));
    jot_close(out, '}');
    buf_free(&address);
}

static void write_clients(Buf *out) {
    const Client *found[ROWS + 1];
    size_t count = find_liveliest(found);
    jot_open(out, "clients", '{');
    jot_number(out, "count", (double)client_count());
    jot_open(out, "liveliest", '[');
    for (size_t i = 0; i < count; i++) write_client(out, found[i]);
    jot_close(out, ']');
    jot_close(out, '}');
}

/* ---- The whole ---- */

void page_data_answer(Exchange *exchange, const Client *viewer) {
    Buf *out = &exchange->body;
    const char *obstacle = readiness_obstacle();
    int64_t since;
    if (!exchange->since || !number_parse(str_from(exchange->since), &since)) since = 0;
    exchange->type = "application/json";
    jot_open(out, NULL, '{');
    jot_number(out, "time", (double)clock_now_ms());
    write_label(out, "user", acl_user_name(viewer->user));
    write_label(out, "obstacle", str_from(obstacle ? obstacle : ""));
    if (viewer_may_run(viewer, "info", NULL)) {
        write_info(out);
        trend_write(out, "history", (uint64_t)since);
    }
    if (viewer_may_run(viewer, "hotkeys|get", NULL)) hot_keys_write(out, "hot", viewer, ROWS);
    if (viewer_may_run(viewer, "scan", NULL) && viewer_may_run(viewer, "memory|usage", NULL))
        big_keys_write(out, "big", viewer, ROWS);
    if (viewer_may_run(viewer, "slowlog|get", NULL)) write_slow_commands(out, viewer);
    if (viewer_may_run(viewer, "client|list", NULL)) write_clients(out);
    jot_close(out, '}');
}

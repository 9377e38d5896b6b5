/* The columns are redis-cli's. */
#include "tools/cli/stat.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/fields.h"
#include "base/number.h"
#include "base/stats.h"
#include "tools/cli/print.h"

enum { ROWS_PER_HEADING = 20, USUAL_INTERVAL_MS = 1000 };

static const char heading[] =
    "------- data ------ --------------------- load -------------------- - child -\n"
    "keys       mem      clients blocked requests            connections          \n";

typedef struct {
    int64_t keys, memory, clients, blocked, requests, connections;
    int64_t is_saving, is_rewriting, is_loading;
} Figures;

static int64_t number_in(Str text) {
    int64_t number;
    return number_parse(text, &number) ? number : 0;
}

static Figures read_figures(Str info) {
    Figures figures = {0};
    const struct {
        const char *name;
        int64_t *figure;
    } fields[] = {
        {"used_memory", &figures.memory},
        {"connected_clients", &figures.clients},
        {"blocked_clients", &figures.blocked},
        {"total_commands_processed", &figures.requests},
        {"total_connections_received", &figures.connections},
        {"rdb_bgsave_in_progress", &figures.is_saving},
        {"aof_rewrite_in_progress", &figures.is_rewriting},
        {"loading", &figures.is_loading},
    };
    while (info.len > 0) {
        Str value = field_take_line(&info), name = field_take(&value, ':');
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (str_is(name, fields[i].name)) *fields[i].figure = number_in(value);
        /* db0:keys=5,expires=0 */
        if (str_is(str_head(name, 2), "db") && str_is(field_take(&value, '='), "keys"))
            figures.keys += number_in(field_take(&value, ','));
    }
    return figures;
}

static const char *background_work(const Figures *now) {
    if (now->is_loading) return "LOAD";
    if (now->is_saving) return now->is_rewriting ? "SAVE+AOF" : "SAVE";
    return now->is_rewriting ? "AOF" : "";
}

static void print_row(const Figures *now, int64_t new_requests) {
    Buf memory = {0}, requests = {0};
    stats_write_human_bytes(&memory, (uint64_t)now->memory);
    buf_printf(&requests, "%" PRId64 " (+%" PRId64 ")", now->requests, new_requests);
    printf("%-11" PRId64 "%-8s %-8" PRId64 "%-8" PRId64 "%-19s %-12" PRId64 "%s\n", now->keys,
           buf_cstr(&memory), now->clients, now->blocked, buf_cstr(&requests), now->connections,
           background_work(now));
    buf_free(&memory);
    buf_free(&requests);
}

bool stat_run(Session *session, const Options *options) {
    int64_t earlier_requests = 0;
    for (uint64_t row = 0;; row++) {
        const Response *info = SESSION_CALL(session, STR("INFO"));
        ResponseType text_type = options->target.protocol == 3 ? RESPONSE_VERBATIM : RESPONSE_BULK;
        if (!print_unless(text_type, info, session, "INFO")) return false;
        Figures now = read_figures(info->text);
        if (row % ROWS_PER_HEADING == 0) fputs(heading, stdout);
        print_row(&now, row > 0 ? MAX(now.requests - earlier_requests, 0) : 0);
        earlier_requests = now.requests;
        if (!print_flush() || !tool_sleep(options_interval_ms(options, USUAL_INTERVAL_MS)))
            return false;
    }
}

/* The summary has a few lines for each file. */
#include "tools/check_census.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/mem.h"
#include "base/number.h"
#include "exec/replay.h"

enum { COMMANDS_NAMED = 8 };

#define TIMESTAMP_PREFIX STR("#TS:")

struct Census {
    AofPlayer player;
    RdbCensus keys;
    Arguments arguments;
    int64_t until_s;
    bool has_reached_time, has_seen_data;
    struct FileTally {
        uint64_t commands, module_commands, batches, checked_bytes, bytes;
        int64_t first_s, last_s;
    } file;
};

static void print_time(const char *before, int64_t unix_s) {
    char text[sizeof "-2147483648-01-01 00:00:00"];
    struct tm date;
    if (gmtime_r(&(time_t){unix_s}, &date) && strftime(text, sizeof text, "%F %T", &date))
        printf("%s%s UTC (%" PRId64 ")", before, text, unix_s);
}

/* ---- An RDB ---- */

static void print_counts(RdbCounts counts) {
    printf("keys: %" PRIu64 ", with a deadline: %" PRIu64 ", past it: %" PRIu64 "\n", counts.keys,
           counts.timed, counts.expired);
}

static void print_rdb(const RdbReport *rdb, const RdbCensus *keys) {
    printf("  RDB version %d, %" PRIu64 " bytes, %s", rdb->version, rdb->identity.size,
           rdb->has_checksum ? "checksum correct" : "no checksum");
    if (rdb->writer[0]) printf(", by %s", rdb->writer);
    if (rdb->created_s) print_time(", at ", rdb->created_s);
    printf("\n  ");
    print_counts(rdb->counts);
    for (int type = 0; type < TYPE_COUNT; type++)
        if (keys->by_type[type])
            printf("    %s: %" PRIu64 "\n", value_type_name(type), keys->by_type[type]);
    for (int i = 0; i < RDB_CENSUS_CUSTOMS && keys->by_custom[i].keys; i++)
        printf("      %s: %" PRIu64 "\n", keys->by_custom[i].name, keys->by_custom[i].keys);
    for (int db = 0; db <= RDB_CENSUS_DATABASES; db++) {
        if (!keys->by_database[db].keys) continue;
        printf("    db%d%s ", db, db == RDB_CENSUS_DATABASES ? " and above" : "");
        print_counts(keys->by_database[db]);
    }
    if (rdb->libraries) printf("  libraries of functions: %" PRIu64 "\n", rdb->libraries);
}

/* ---- Commands, which are tallied in their own statistics ---- */

static Command *commonest(void) {
    Command *best = NULL;
    for (Command *command = command_first(); command; command = command->next)
        if (command->stats.calls > (best ? best->stats.calls : 0)) best = command;
    return best;
}

static void end_file(Census *census) {
    struct FileTally file = census->file;
    census->file = (struct FileTally){0};
    if (file.bytes == 0) return;
    printf("  commands: %" PRIu64 ", batches: %" PRIu64 ", bytes: %" PRIu64
           ", under no checksum: %" PRIu64 "\n",
           file.commands, file.batches, file.bytes,
           file.bytes - MIN(file.checked_bytes, file.bytes));
    size_t rank = 0;
    for (Command *command; (command = commonest()); command->stats.calls = 0)
        if (rank++ < COMMANDS_NAMED)
            printf("    %s: %" PRIu64 "\n", command->row.name, command->stats.calls);
    if (file.module_commands) printf("    of modules: %" PRIu64 "\n", file.module_commands);
    if (!file.first_s) return;
    print_time("  timestamps from ", file.first_s);
    print_time(" to ", file.last_s);
    printf("\n");
}

static void begin_file(AofPlayer *player, const char *path, const RdbReport *rdb) {
    Census *census = CONTAINER_OF(player, Census, player);
    end_file(census);
    printf("%s\n", path);
    if (!rdb) return;
    print_rdb(rdb, &census->keys);
    census->keys = (RdbCensus){0};
    census->has_seen_data = true;
}

static bool take_line(Census *census, Str *entries, Buf *cause) {
    const char *end = memchr(entries->ptr, '\n', entries->len);
    Str line = str_head(*entries, end ? (size_t)(end + 1 - entries->ptr) : entries->len);
    AofBatch batch;
    int64_t time_s;
    if (aof_batch_parse(line, &batch) == LINE_BATCH) {
        census->file.batches++;
        census->file.checked_bytes += line.len + batch.length;
    } else if (str_equal(str_head(line, TIMESTAMP_PREFIX.len), TIMESTAMP_PREFIX) &&
               number_parse(str_skip(str_head(line, MAX(line.len - 2, TIMESTAMP_PREFIX.len)),
                                     TIMESTAMP_PREFIX.len),
                            &time_s)) {
        census->has_reached_time = time_s > census->until_s;
        if (census->has_reached_time) {
            buf_printf(cause, "its time there is %" PRId64, time_s);
            return false;
        }
        if (!census->file.first_s) census->file.first_s = time_s;
        census->file.last_s = time_s;
    }
    *entries = str_skip(*entries, line.len);
    return true;
}

static bool take_command(Census *census, Str *entries, Buf *cause) {
    Arguments *arguments = &census->arguments;
    Str rest = *entries;
    arguments->count = 0;
    if (!aof_entry_take_command(&rest, arguments)) {
        buf_append(cause, STR("a command is malformed"));
        return false;
    }
    Command *command = command_resolve(arguments->items, arguments->count);
    /* No module is loaded here, but by custom their commands have a dot. */
    if (!command && memchr(arguments->items[0].ptr, '.', arguments->items[0].len))
        census->file.module_commands++;
    else if (replay_judge(command, arguments->items, arguments->count, cause) == REPLAY_REFUSE)
        return false;
    if (command) (command->parent ? command->parent : command)->stats.calls++;
    census->file.commands++;
    census->has_seen_data = true;
    *entries = rest;
    return true;
}

static bool play(AofPlayer *player, Str *entries, Buf *cause) {
    Census *census = CONTAINER_OF(player, Census, player);
    size_t len = entries->len;
    while (entries->len > 0 &&
           (entries->ptr[0] == '#' ? take_line : take_command)(census, entries, cause))
        continue;
    census->file.bytes += len - entries->len;
    return entries->len == 0;
}

Census *census_create(int64_t until_s) {
    Census *census = mem_zalloc(sizeof *census);
    census->player =
        (AofPlayer){begin_file, play, {.census = &census->keys, .needs_no_modules = true}};
    census->until_s = until_s;
    return census;
}

AofPlayer *census_player(Census *census) { return &census->player; }

bool census_has_reached_time(const Census *census) { return census->has_reached_time; }

bool census_is_empty(const Census *census) { return !census->has_seen_data; }

void census_finish(Census *census) {
    end_file(census);
    mem_free(census->arguments.items);
    mem_free(census);
}

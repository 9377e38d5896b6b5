/* DEBUG: tools for tests and operators. They may hold up every client, so they are off by default.
 * As in Redis, the command table knows nothing of the subcommands. */
#include "server/debug.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "base/double.h"
#include "base/headroom.h"
#include "base/log.h"
#include "base/number.h"
#include "commands/object.h"
#include "config/config.h"
#include "exec/audience.h"
#include "exec/client.h"
#include "exec/demand.h"
#include "net/address.h"
#include "persist/dump.h"
#include "persist/rdb/write.h"
#include "replication/replication.h"
#include "server/debug_digest.h"
#include "server/debug_protocol.h"
#include "server/loading.h"
#include "store/access.h"
#include "store/durable.h"
#include "store/expire.h"
#include "store/store.h"

static int allowed;

/* ---- Looking at the data ---- */

static void reply_digest(Reply *reply, DataDigest digest) {
    char hex[2 * sizeof digest.bytes + 1];
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest.bytes[i]);
    reply_status(reply, hex);
}

static void reply_value_digests(Call *call, DigestDepth depth) {
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++)
        reply_digest(call->reply, digest_value(call->db, call_key(call, i), depth));
}

static void digest(Call *call) { reply_digest(call->reply, digest_all(DEPTH_AS_REDIS)); }
static void full_digest(Call *call) { reply_digest(call->reply, digest_all(DEPTH_FULL)); }
static void digest_values(Call *call) { reply_value_digests(call, DEPTH_AS_REDIS); }
static void full_digest_values(Call *call) { reply_value_digests(call, DEPTH_FULL); }

static size_t serialized_len(const Db *db, const Record *record) {
    Buf payload = {0};
    if (!rdb_write_payload(&payload, record, db_index(db), DIALECT_REDIS)) return 0;
    size_t len = payload.len - 1 - RDB_PAYLOAD_FOOTER_LEN; /* the first byte is the type */
    buf_free(&payload);
    return len;
}

/* DEBUG OBJECT key */
static void object(Call *call) {
    const Record *record = db_glance(call->db, call_key(call, 2));
    if (!record) {
        reply_error(call->reply, "ERR no such key");
        return;
    }
    Buf line = {0};
    buf_printf(&line, "Value at:%p refcount:1 encoding:%s serializedlength:%zu",
               (const void *)record, object_encoding(record), serialized_len(call->db, record));
    if (access_tracks_frequency()) buf_printf(&line, " lfu_freq:%d", access_frequency(record));
    else buf_printf(&line, " lru_seconds_idle:%lld", (long long)access_idle_seconds(record));
    reply_status(call->reply, buf_cstr(&line));
    buf_free(&line);
}

/* ---- Making data ---- */

static bool check_may_write(Call *call) {
    if (store_is_frozen()) return call_refuse(call, "ERR Writes are paused");
    return !loading_is_under_way() ||
           call_refuse(call, "LOADING Redis is loading the dataset in memory");
}

static void write_numbered(Buf *text, Str prefix, uint64_t number) {
    text->len = 0;
    buf_append(text, prefix);
    buf_printf(text, ":%llu", (unsigned long long)number);
}

static void cut_or_pad(Buf *text, size_t len) {
    if (len > text->len) memset(buf_reserve(text, len - text->len), 0, len - text->len);
    text->len = len;
}

/* The keys need not be replayed together, so their effects are no unit, and leave as they come.
 * Returns false if memory runs short. */
static bool create_keys(Call *call, uint64_t count, Str prefix, size_t value_len) {
    Buf name = {0}, value = {0};
    uint64_t i = 0;
    for (; i < count && headroom_allows(DEMAND_REQUEST_COPIES * (prefix.len + value_len)); i++) {
        write_numbered(&name, prefix, i);
        Entry entry = entry_open(call->db, db_key(buf_str(&name)));
        if (entry.record) continue;
        write_numbered(&value, STR("value"), i);
        if (value_len) cut_or_pad(&value, value_len);
        entry_set_string(&entry, buf_str(&value), NO_DEADLINE);
        entry_announce(&entry, EVENT_STRING, NULL);
        EFFECT(call->db, STR("SET"), entry.key.name, buf_str(&value));
        if (effects_unpublished_bytes() > MIB) effects_publish();
    }
    call->client->wrote_at = effects_offset();
    buf_free(&name);
    buf_free(&value);
    return i == count;
}

/* DEBUG POPULATE count [prefix [size]] */
static void populate(Call *call) {
    uint64_t count, value_len = 0;
    if (!check_may_write(call) ||
        !call_parse_count(call, call->argv[2], &count, CALL_COUNT_ERROR) ||
        (call->argc > 4 && !call_parse_count(call, call->argv[4], &value_len, CALL_COUNT_ERROR)))
        return;
    if (value_len > call_max_string_len()) {
        reply_error(call->reply, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    } else if (durable_checks_writes() && durable_check_write(0) == WRITE_REFUSED) {
        reply_error(call->reply, "%s", durable_refusal());
    } else if (create_keys(call, count, call->argc > 3 ? call->argv[3] : STR("key"), value_len)) {
        reply_ok(call->reply);
    } else {
        reply_error(call->reply, DEMAND_OOM_ERROR);
    }
}

/* ---- Loading the data again ---- */

/* A log cannot be cut, or read back, in the middle of a transaction's effects. */
static bool check_may_reload(Call *call) {
    return check_may_write(call) &&
           (!effects_in_unit() ||
            call_refuse(call, "ERR Command not allowed inside a transaction"));
}

static void reply_loaded(Call *call, bool loaded, const char *failure, Buf *cause) {
    if (loaded) {
        reply_ok(call->reply);
    } else {
        log_warning("DEBUG cannot load the data again: %s", buf_cstr(cause));
        reply_error(call->reply, "ERR %s, check server logs.", failure);
    }
    buf_free(cause);
}

/* DEBUG RELOAD [NOSAVE] [NOFLUSH] [MERGE] */
static void reload(Call *call) {
    bool saves = true, keeps_data = false, merges = false;
    for (size_t i = 2; i < call->argc; i++) {
        if (str_is(call->argv[i], "nosave")) saves = false;
        else if (str_is(call->argv[i], "noflush")) keeps_data = true;
        else if (str_is(call->argv[i], "merge")) merges = true;
        else {
            reply_error(call->reply,
                        "ERR DEBUG RELOAD only supports the MERGE, NOFLUSH and NOSAVE options.");
            return;
        }
    }
    if (!check_may_reload(call)) return;
    if (!saves) replication_disown_data();
    Buf cause = {0};
    if (saves && !dump_save_blocking()) reply_error(call->reply, "ERR");
    else
        reply_loaded(call, loading_reload_dump(keeps_data, merges, &cause),
                     "Error trying to load the RDB dump", &cause);
}

/* DEBUG LOADAOF */
static void loadaof(Call *call) {
    Buf cause = {0};
    if (check_may_reload(call))
        reply_loaded(call, loading_reload_log(&cause), "Error trying to load the AOF files",
                     &cause);
}

/* ---- Steering the server. As in Redis, what is not a number counts as zero. ---- */

/* DEBUG SLEEP seconds */
static void sleep_for(Call *call) {
    double seconds;
    if (double_parse(call->argv[2], &seconds) && seconds > 0) {
        int64_t ns = (int64_t)(MIN(seconds, INT32_MAX) * 1e9);
        struct timespec left = {ns / 1000000000, ns % 1000000000};
        while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
    }
    if (!call->atomic) clock_advance();
    reply_ok(call->reply);
}

/* DEBUG SET-ACTIVE-EXPIRE <0 | 1> */
static void set_active_expire(Call *call) {
    int64_t active;
    expire_set_active(number_parse(call->argv[2], &active) && active != 0);
    reply_ok(call->reply);
}

/* ---- The command ---- */

static void help(Call *call);

static const struct {
    const char *name;
    void (*handler)(Call *call);
    size_t least, most; /* arguments after the name */
    const char *syntax, *summary;
} subcommands[] = {
    {"DIGEST", digest, 0, 0, "", "Hashes all the data, as Redis does."},
    {"DIGEST-VALUE", digest_values, 0, SIZE_MAX, " [<key> ...]", "Hashes each value, likewise."},
    {"FULL-DIGEST", full_digest, 0, 0, "",
     "Like DIGEST, but also covers the times of deadlines, and streams' groups and producers."},
    {"FULL-DIGEST-VALUE", full_digest_values, 0, SIZE_MAX, " [<key> ...]",
     "Hashes each value, likewise."},
    {"LOADAOF", loadaof, 0, 0, "", "Replaces the data with what the append-only file holds."},
    {"OBJECT", object, 1, 1, " <key>", "Tells how a key is stored and used."},
    {"POPULATE", populate, 1, 3, " <count> [<prefix> [<size>]]",
     "Creates the strings key:0, key:1 and so on, where they are missing."},
    {"PROTOCOL", debug_protocol, 1, 1, " <type>", "Answers with a sample of a type of reply."},
    {"RELOAD", reload, 0, SIZE_MAX, " [NOSAVE] [NOFLUSH] [MERGE]",
     "Saves the dump, and loads it in place of the data, or beside it, or over it."},
    {"SET-ACTIVE-EXPIRE", set_active_expire, 1, 1, " <0|1>",
     "With 0, what is past its deadline stays until a command looks it up."},
    {"SLEEP", sleep_for, 1, 1, " <seconds>", "Holds up the whole server."},
    {"HELP", help, 0, 0, "", "Lists the subcommands."},
};

static void help(Call *call) {
    reply_array(call->reply, 1 + 2 * COUNT_OF(subcommands));
    reply_status(call->reply, "DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        char line[128];
        snprintf(line, sizeof line, "%s%s", subcommands[i].name, subcommands[i].syntax);
        reply_status(call->reply, line);
        snprintf(line, sizeof line, "    %s", subcommands[i].summary);
        reply_status(call->reply, line);
    }
}

/* DEBUG subcommand [argument ...] */
static void debug(Call *call) {
    if (!audience_check(call, allowed, "DEBUG", "enable-debug-command")) return;
    size_t count = call->argc - 2;
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (str_is(call->argv[1], subcommands[i].name) && count >= subcommands[i].least &&
            count <= subcommands[i].most) {
            subcommands[i].handler(call);
            return;
        }
    }
    call_subcommand_error(call);
}

void debug_register(void) {
    static const Setting settings[] = {
        {"enable-debug-command", .type = SETTING_ENUM, .value = &allowed, .initial = "no",
         .flags = SETTING_IMMUTABLE, .choices = audience_names,
         .summary = "Who may use DEBUG: nobody, everybody, or clients on this machine."},
    };
    static const CommandRow rows[] = {
        {"debug", debug, -2, CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE, 0, "1.0.0",
         "subcommand [argument ...]", "Runs one of the tools for tests that DEBUG HELP lists.",
         NO_KEYS},
    };
    config_register(settings, COUNT_OF(settings));
    command_register("server", rows, COUNT_OF(rows));
}

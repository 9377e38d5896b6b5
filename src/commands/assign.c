/* Setting strings whole: SET, MSET and their variants. */
#include "base/number.h"
#include "commands/comparison.h"
#include "commands/families.h"
#include "commands/lifetime.h"
#include "commands/restate.h"
#include "commands/string_value.h"
#include "event/news.h"
#include "exec/client.h"

/* NX and XX. */
typedef enum { PRESENCE_ANY, PRESENCE_MISSING, PRESENCE_EXISTING } Presence;

typedef struct {
    Presence presence;
    Comparison comparison;
    bool get;
    Lifetime lifetime;
    Deadline deadline; /* what the lifetime comes to */
    bool is_msetex;    /* which announces the deadline before the value, and SET after it */
} SetOptions;

static const SetOptions no_options = {.deadline = NO_DEADLINE};

static bool take_presence(SetOptions *options, Str word) {
    Presence presence = str_is(word, "nx")   ? PRESENCE_MISSING
                        : str_is(word, "xx") ? PRESENCE_EXISTING
                                             : PRESENCE_ANY;
    if (!presence || (options->presence && options->presence != presence)) return false;
    options->presence = presence;
    return true;
}

/* As in Redis, a comparison cannot follow NX or XX, though they can follow it. */
static bool take_single_key_option(SetOptions *options, const Call *call, size_t *at) {
    if (str_is(call->argv[*at], "get")) {
        options->get = true;
        return true;
    }
    ComparisonKind kind = comparison_named(call->argv[*at]), earlier = options->comparison.kind;
    if (!kind || (earlier && earlier != kind) || options->presence || *at + 1 == call->argc)
        return false;
    options->comparison = (Comparison){kind, call->argv[++*at]};
    return true;
}

static bool parse_options(Call *call, size_t first, bool single_key, SetOptions *options) {
    *options = no_options;
    options->is_msetex = !single_key;
    for (size_t i = first; i < call->argc; i++) {
        /* Of an EX or PX that is repeated, Redis's log has only the last as PXAT. */
        if (call->client->mode & MODE_REPLAY && str_is(call->argv[i], "pxat"))
            options->lifetime = no_options.lifetime;
        if (lifetime_take(&options->lifetime, call, &i, LIFETIME_KEEPTTL) ||
            take_presence(options, call->argv[i]) ||
            (single_key && take_single_key_option(options, call, &i)))
            continue;
        call_syntax_error(call);
        return false;
    }
    return lifetime_deadline(call, options->lifetime, &options->deadline);
}

static bool presence_allows(Presence presence, const Record *record) {
    return presence != (record ? PRESENCE_MISSING : PRESENCE_EXISTING);
}

static NOINLINE void assign_aloud(Entry *entry, Str value, Deadline deadline,
                                  const SetOptions *options) {
    bool existed = entry->record;
    ValueType old_type = existed ? record_type(entry->record) : TYPE_STRING;
    if (existed) news_tell_fate(entry, FATE_OVERWRITTEN);
    entry_set_string(entry, value, deadline);
    if (!entry->record) {
        if (existed) lifetime_announce(entry);
        return;
    }
    bool expires = options->deadline != NO_DEADLINE;
    if (existed) entry_announce_overwrite(entry, old_type);
    if (expires && options->is_msetex) lifetime_announce(entry);
    entry_announce(entry, EVENT_STRING, "set");
    if (expires && !options->is_msetex) lifetime_announce(entry);
}

ALWAYS_INLINE void assign(Entry *entry, Str value, const SetOptions *options) {
    bool keeps_deadline = options->lifetime.kind == LIFETIME_KEEPTTL;
    Deadline deadline = keeps_deadline ? entry_deadline(entry) : options->deadline;
    if (UNLIKELY(gate_is_watched() || deadline <= (Deadline)clock_expiry_ms())) {
        assign_aloud(entry, value, deadline, options);
        return;
    }
    entry_set_string(entry, value, deadline);
    entry_announce(entry, EVENT_STRING, "set"); /* which is only counted */
}

/* For a command with options, whose effect is a SET with none but PXAT. */
static FLATTEN void assign_and_restate(Call *call, Entry *entry, Str value,
                                       const SetOptions *options) {
    bool existed = entry->record;
    assign(entry, value, options);
    if (call_own_effects(call) && (existed || entry->record)) restate_key(entry);
}

/* ---- One key */

static FLATTEN void set_plainly(Call *call) {
    Entry entry = call_open(call, 1);
    assign(&entry, call->argv[2], &no_options);
    reply_ok(call->reply);
}

static void set_with(Call *call, const SetOptions *options) {
    Entry entry = options->get ? entry_open_read(call->db, call_key(call, 1)) : call_open(call, 1);
    if (options->get && !call_check_type(call, entry.record, TYPE_STRING)) return;

    bool allowed = presence_allows(options->presence, entry.record);
    if (allowed && options->comparison.kind) {
        /* To compare with a value is to read it, which counts as a hit. */
        const Record *compared = NULL;
        if (entry.record && !string_read(call, 1, &compared)) return;
        if (!comparison_test(call, options->comparison, compared, &allowed)) return;
    }

    if (options->get) string_reply(call->reply, entry.record);
    else if (allowed) reply_ok(call->reply);
    else reply_null(call->reply);
    if (allowed) assign_and_restate(call, &entry, call->argv[2], options);
}

/* SET key value [option ...] */
static void set(Call *call) {
    SetOptions options;
    if (LIKELY(call->argc == 3)) set_plainly(call);
    else if (parse_options(call, 3, true, &options)) set_with(call, &options);
}

static unsigned set_key_flags(const Str *argv, size_t argc) {
    for (size_t i = 3; i < argc; i++)
        if (str_is(argv[i], "get")) return KEY_RW | KEY_ACCESS | KEY_UPDATE;
    return KEY_UPDATE | (comparison_is_among(argv + 3, argc - 3) ? KEY_RW : KEY_OW);
}

/* SETEX key seconds value, and PSETEX */
static void set_expiring(Call *call, LifetimeKind kind) {
    SetOptions options = {.lifetime = {kind, call->argv[2]}};
    if (!lifetime_deadline(call, options.lifetime, &options.deadline)) return;
    Entry entry = call_open(call, 1);
    assign_and_restate(call, &entry, call->argv[3], &options);
    reply_ok(call->reply);
}

static void setex(Call *call) { set_expiring(call, LIFETIME_EX); }
static void psetex(Call *call) { set_expiring(call, LIFETIME_PX); }

/* GETSET key value */
static void getset(Call *call) {
    set_with(call, &(SetOptions){.get = true, .deadline = NO_DEADLINE});
}

/* SETNX key value */
static void setnx(Call *call) {
    Entry entry = call_open(call, 1);
    bool missing = !entry.record;
    if (missing) assign(&entry, call->argv[2], &no_options);
    reply_integer(call->reply, missing);
}

/* ---- Several keys */

/* Sets all of the pairs in the arguments from `first` up to `end`, or none. Says which. */
static bool set_pairs(Call *call, size_t first, size_t end, const SetOptions *options) {
    for (size_t i = first; options->presence && i < end; i += 2)
        if (!presence_allows(options->presence, call_open(call, i).record)) return false;
    for (size_t i = first; i < end; i += 2) {
        Entry entry = call_open(call, i);
        if (options->is_msetex) assign_and_restate(call, &entry, call->argv[i + 1], options);
        else assign(&entry, call->argv[i + 1], options);
    }
    return true;
}

/* MSET key value ... */
static void mset(Call *call) {
    if (call->argc % 2 == 0) {
        call_arity_error(call);
        return;
    }
    set_pairs(call, 1, call->argc, &no_options);
    reply_ok(call->reply);
}

/* MSETNX key value ... */
static void msetnx(Call *call) {
    static const SetOptions options = {.presence = PRESENCE_MISSING, .deadline = NO_DEADLINE};
    if (call->argc % 2 == 0) call_arity_error(call);
    else reply_integer(call->reply, set_pairs(call, 1, call->argc, &options));
}

/* MSETEX numkeys key value ... [option ...] */
static void msetex(Call *call) {
    int64_t pairs;
    if (!number_parse(call->argv[1], &pairs) || pairs < 1 || pairs > INT32_MAX) {
        reply_error(call->reply, "ERR invalid numkeys value");
        return;
    }
    size_t end = 2 + 2 * (size_t)pairs;
    SetOptions options;
    if (end > call->argc) reply_error(call->reply, "ERR wrong number of key-value pairs");
    else if (parse_options(call, end, false, &options))
        reply_integer(call->reply, set_pairs(call, 2, end, &options));
}

#define SPREAD_OVER_SHARDS "request_policy:multi_shard response_policy:all_succeeded"

static const CommandRow rows[] = {
    {"set", set, -3, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "1.0.0",
     "key value [NX | XX | " COMPARISON_SYNTAX "] [GET] [" LIFETIME_SYNTAX " | KEEPTTL]",
     "Stores a string, in place of whatever the key held.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE | KEY_VARIABLE)), .key_flags = set_key_flags},
    {"setex", setex, 4, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "2.0.0", "key seconds:int value",
     "Stores a string for some seconds, like SET with EX.", KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE))},
    {"psetex", psetex, 4, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "2.6.0",
     "key milliseconds:int value", "Stores a string for some milliseconds, like SET with PX.",
     KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE))},
    {"getset", getset, 3, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_STRING, "1.0.0", "key value",
     "Exchanges a string for a new one, like SET with GET.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE))},
    {"setnx", setnx, 3, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_STRING, "1.0.0", "key value",
     "Stores a string unless the key is taken.", KEYS(KEY_AT(1, KEY_OW | KEY_INSERT))},
    {"mset", mset, -3, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "1.0.1", "<key value> ...",
     "Stores several strings at once.", KEYS(KEY_RANGE(1, -1, 2, KEY_OW | KEY_UPDATE)),
     .tips = SPREAD_OVER_SHARDS},
    {"msetnx", msetnx, -3, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "1.0.1", "<key value> ...",
     "Stores several strings at once, or none if any key is taken.",
     KEYS(KEY_RANGE(1, -1, 2, KEY_OW | KEY_INSERT))},
    {"msetex", msetex, -4, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "8.4.0",
     "numkeys:int <key value> ... [NX | XX] [" LIFETIME_SYNTAX " | KEEPTTL]",
     "Stores several strings at once, with one condition and one deadline for all.",
     KEYS(KEY_COUNTED(1, 2, KEY_OW | KEY_UPDATE)), .tips = SPREAD_OVER_SHARDS},
};

void assign_commands_register(void) { command_register("string", rows, COUNT_OF(rows)); }

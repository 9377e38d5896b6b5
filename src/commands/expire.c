/* Setting, reading and clearing the deadlines of keys. */
#include "base/clock.h"
#include "commands/families.h"
#include "commands/lifetime.h"

typedef struct {
    bool nx, xx, gt, lt;
} Conditions;

static bool parse_conditions(Call *call, Conditions *only) {
    *only = (Conditions){0};
    for (size_t i = 3; i < call->argc; i++) {
        Str word = call->argv[i];
        if (str_is(word, "nx")) only->nx = true;
        else if (str_is(word, "xx")) only->xx = true;
        else if (str_is(word, "gt")) only->gt = true;
        else if (str_is(word, "lt")) only->lt = true;
        else {
            reply_error(call->reply, "ERR Unsupported option %.*s", STR_ARG(word));
            return false;
        }
    }
    if (only->nx && (only->xx || only->gt || only->lt))
        reply_error(call->reply,
                    "ERR NX and XX, GT or LT options at the same time are not compatible");
    else if (only->gt && only->lt)
        reply_error(call->reply, "ERR GT and LT options at the same time are not compatible");
    else return true;
    return false;
}

static bool conditions_allow(Conditions only, Deadline current, Deadline next) {
    return (!only.nx || current == NO_DEADLINE) && (!only.xx || current != NO_DEADLINE) &&
           (!only.gt || next > current) && (!only.lt || next < current);
}

/* EXPIRE key seconds [condition ...], and its three variants */
static void set_deadline(Call *call, LifetimeKind kind) {
    Conditions only;
    Deadline deadline;
    if (!parse_conditions(call, &only) ||
        !lifetime_signed_deadline(call, (Lifetime){kind, call->argv[2]}, &deadline))
        return;
    Entry entry = call_open(call, 1);
    bool allowed = entry.record && conditions_allow(only, entry_deadline(&entry), deadline);
    if (allowed) lifetime_apply(call, &entry, deadline);
    reply_integer(call->reply, allowed);
}

static void expire(Call *call) { set_deadline(call, LIFETIME_EX); }
static void pexpire(Call *call) { set_deadline(call, LIFETIME_PX); }
static void expireat(Call *call) { set_deadline(call, LIFETIME_EXAT); }
static void pexpireat(Call *call) { set_deadline(call, LIFETIME_PXAT); }

/* PERSIST key */
static void persist(Call *call) {
    Entry entry = call_open(call, 1);
    bool had_deadline = entry_deadline(&entry) != NO_DEADLINE;
    if (had_deadline) lifetime_apply(call, &entry, NO_DEADLINE);
    reply_integer(call->reply, had_deadline);
}

/* TTL key, and its three variants: the time from `origin_ms` to the deadline, to the nearest unit.
 */
ALWAYS_INLINE void report_deadline(Call *call, int64_t origin_ms, uint64_t unit_ms) {
    enum { NO_SUCH_KEY = -2, NEVER_EXPIRES = -1 };
    const Record *record = db_peek(call->db, call_key(call, 1));
    Deadline deadline = record ? record_deadline(record) : NO_DEADLINE;
    if (deadline == NO_DEADLINE) reply_integer(call->reply, record ? NEVER_EXPIRES : NO_SUCH_KEY);
    else reply_integer(call->reply, (int64_t)((deadline - origin_ms + unit_ms / 2) / unit_ms));
}

static void ttl(Call *call) { report_deadline(call, clock_now_ms(), 1000); }
static void pttl(Call *call) { report_deadline(call, clock_now_ms(), 1); }
static void expiretime(Call *call) { report_deadline(call, 0, 1000); }
static void pexpiretime(Call *call) { report_deadline(call, 0, 1); }

#define CONDITIONS " [NX | XX | GT | LT]"
#define WRITTEN_KEY KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE))
#define READ_KEY KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))

static const CommandRow rows[] = {
    {"expire", expire, -3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "1.0.0",
     "key seconds:int" CONDITIONS, "Gives a key some seconds to live.", WRITTEN_KEY},
    {"pexpire", pexpire, -3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "2.6.0",
     "key milliseconds:int" CONDITIONS, "Gives a key some milliseconds to live.", WRITTEN_KEY},
    {"expireat", expireat, -3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "1.2.0",
     "key unix-time-seconds:time" CONDITIONS, "Gives a key a deadline in Unix seconds.",
     WRITTEN_KEY},
    {"pexpireat", pexpireat, -3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "2.6.0",
     "key unix-time-milliseconds:time" CONDITIONS, "Gives a key a deadline in Unix milliseconds.",
     WRITTEN_KEY},
    {"persist", persist, 2, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "2.2.0", "key",
     "Clears a key's deadline.", WRITTEN_KEY},
    {"ttl", ttl, 2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "1.0.0", "key",
     "Tells how many seconds a key has left.", READ_KEY, .tips = "nondeterministic_output"},
    {"pttl", pttl, 2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "2.6.0", "key",
     "Tells how many milliseconds a key has left.", READ_KEY, .tips = "nondeterministic_output"},
    {"expiretime", expiretime, 2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "7.0.0", "key",
     "Tells a key's deadline in Unix seconds.", READ_KEY},
    {"pexpiretime", pexpiretime, 2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "7.0.0", "key",
     "Tells a key's deadline in Unix milliseconds.", READ_KEY},
};

void expire_commands_register(void) { command_register("generic", rows, COUNT_OF(rows)); }

/* The deadlines of a hash's fields: the HEXPIRE family, and HGETEX and HSETEX. */
#include "base/number.h"
#include "commands/families.h"
#include "commands/hash/fields.h"
#include "exec/client.h"

/* What these commands answer for each field. */
enum { NO_SUCH_FIELD = -2, NEVER_EXPIRES = -1, UNCHANGED = 0, CHANGED = 1, DELETED = 2 };

/* ---- Arguments. The options and the FIELDS clause may come in any order. Each function has
 * replied with an error when it returns false. */

static bool refuse_word(Call *call, Str word) {
    reply_error(call->reply, "ERR unknown argument: %.*s", STR_ARG(word));
    return false;
}

/* Unlike a key's, a field's time may be zero, and has an upper limit. */
static bool parse_deadline(Call *call, Lifetime lifetime, Deadline *deadline) {
    int64_t time;
    if (lifetime.time.len > 0 && lifetime.time.ptr[0] == '-' && number_parse(lifetime.time, &time))
        return call_refuse(call, "ERR invalid expire time, must be >= 0");
    if (!lifetime_signed_deadline(call, lifetime, deadline)) return false;
    /* Valkey has no such limit, and what it has accepted must be applied. */
    if (call->client->mode & MODE_REPLAY) *deadline = MIN(*deadline, HASH_DEADLINE_MAX);
    if (*deadline <= HASH_DEADLINE_MAX) return true;
    reply_error(call->reply, "ERR invalid expire time in '%s' command", call->command->row.name);
    return false;
}

/* Takes the clause that begins at `*at`, and leaves `*at` on its last word. `names` comes with its
 * step alone. The two errors are for a clause that is cut short, and for a bad count. */
static bool take_clause(Call *call, size_t *at, HashNames *names, size_t least_words,
                        const char *too_short, const char *bad_count) {
    int64_t count;
    if (names->first) return call_refuse(call, "ERR FIELDS keyword specified multiple times");
    if (*at + least_words > call->argc) {
        if (too_short) return call_refuse(call, too_short);
        call_arity_error(call);
        return false;
    }
    if (!number_parse(call->argv[*at + 1], &count) || count < 1 || count > INT32_MAX)
        return call_refuse(call, bad_count);
    *names = (HashNames){call->argv + *at + 2, (size_t)count, names->step};
    *at += 1 + names->count * names->step;
    return *at < call->argc || call_refuse(call, "ERR wrong number of arguments");
}

enum { IF_NX = 1, IF_XX = 2, IF_GT = 4, IF_LT = 8 };

static unsigned condition_named(Str word) {
    if (str_is(word, "nx")) return IF_NX;
    if (str_is(word, "xx")) return IF_XX;
    if (str_is(word, "gt")) return IF_GT;
    return str_is(word, "lt") ? IF_LT : 0;
}

/* What follows the time in HEXPIRE and its like. */
static bool parse_expire(Call *call, HashNames *names, unsigned *condition) {
    *names = (HashNames){.step = 1};
    *condition = 0;
    for (size_t i = 3; i < call->argc; i++) {
        Str word = call->argv[i];
        if (str_is(word, "fields")) {
            if (!take_clause(call, &i, names, 3,
                             "ERR FIELDS requires at least numfields and one field argument",
                             "ERR Parameter `numFields` should be greater than 0"))
                return false;
        } else if (condition_named(word)) {
            *condition |= condition_named(word);
        } else {
            return refuse_word(call, word);
        }
    }
    if (!names->first) return call_refuse(call, "ERR missing FIELDS argument");
    return !(*condition & (*condition - 1)) ||
           call_refuse(call, "ERR Multiple condition flags specified");
}

/* The arguments of HGETEX or HSETEX. */
typedef struct {
    HashNames names;
    LifetimeKind kind;
    Deadline deadline;
    enum { ANY_FIELDS, NEW_FIELDS, OLD_FIELDS } only;
} Options;

static bool take_lifetime(Call *call, size_t *at, LifetimeKind kind, bool sets, Options *options) {
    if (options->kind != LIFETIME_UNSAID) {
        reply_error(call->reply,
                    "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified",
                    sets ? "KEEPTTL" : "PERSIST");
        return false;
    }
    options->kind = kind;
    if (!lifetime_has_time(kind)) return true;
    if (++*at == call->argc) return call_refuse(call, "ERR missing expire time");
    return parse_deadline(call, (Lifetime){kind, call->argv[*at]}, &options->deadline);
}

static bool take_option(Call *call, size_t *at, bool sets, Options *options) {
    Str word = call->argv[*at];
    if (str_is(word, "fields"))
        return take_clause(call, at, &options->names, 2, NULL, "ERR invalid number of fields");
    LifetimeKind kind = lifetime_kind_named(word);
    if (lifetime_has_time(kind) || kind == (sets ? LIFETIME_KEEPTTL : LIFETIME_PERSIST))
        return take_lifetime(call, at, kind, sets, options);
    if (!sets || !(str_is(word, "fnx") || str_is(word, "fxx"))) return refuse_word(call, word);
    if (options->only != ANY_FIELDS)
        return call_refuse(call, "ERR Only one of FXX or FNX arguments can be specified");
    options->only = str_is(word, "fnx") ? NEW_FIELDS : OLD_FIELDS;
    return true;
}

static bool parse_options(Call *call, bool sets, Options *options) {
    *options = (Options){.names.step = sets ? 2 : 1, .deadline = NO_DEADLINE};
    for (size_t i = 2; i < call->argc; i++)
        if (!take_option(call, &i, sets, options)) return false;
    ASSERT(options->names.first); /* the arity asks for more words than the options can take */
    return true;
}

/* ---- Setting and clearing deadlines */

static void expire_now(Edit *edit, const HashSlot *slot) {
    hash_remove(&edit->value, slot);
    edit_count_expired_part();
}

/* A deadline that has come deletes the field, and NO_DEADLINE clears its own. Returns the answer.
 */
static int apply(Edit *edit, const HashSlot *slot, Deadline deadline, Changed *changed) {
    if (!slot->exists) return NO_SUCH_FIELD;
    if (deadline == NO_DEADLINE && slot->field.deadline == NO_DEADLINE) return NEVER_EXPIRES;
    changed_add(changed, slot);
    if (fields_deadline_has_come(deadline)) {
        expire_now(edit, slot);
        return DELETED;
    }
    hash_set_deadline(&edit->value, slot, deadline);
    return CHANGED;
}

static bool condition_allows(unsigned condition, Deadline current, Deadline next) {
    switch (condition) {
    case IF_NX: return current == NO_DEADLINE;
    case IF_XX: return current != NO_DEADLINE;
    case IF_GT: return next > current;
    case IF_LT: return next < current;
    default: return true;
    }
}

static void apply_to_all(Call *call, Edit *edit, HashNames names, unsigned condition,
                         Deadline deadline) {
    Changed changed;
    changed_begin(&changed, names);
    reply_array(call->reply, names.count);
    for (size_t i = 0; i < names.count; i++) {
        HashSlot slot;
        bool refused = hash_find_nth(&edit->value, names, i, &slot) &&
                       !condition_allows(condition, slot.field.deadline, deadline);
        reply_integer(call->reply, refused ? UNCHANGED : apply(edit, &slot, deadline, &changed));
    }
    changed_commit(call, &changed, edit, deadline);
}

/* HEXPIRE key seconds [condition] FIELDS count field ..., and its three variants */
static void set_deadlines(Call *call, LifetimeKind kind) {
    Edit edit;
    Deadline deadline;
    HashNames names;
    unsigned condition;
    if (call_edit(call, 1, TYPE_HASH, &edit) &&
        parse_deadline(call, (Lifetime){kind, call->argv[2]}, &deadline) &&
        parse_expire(call, &names, &condition))
        apply_to_all(call, &edit, names, condition, deadline);
}

static void hexpire(Call *call) { set_deadlines(call, LIFETIME_EX); }
static void hpexpire(Call *call) { set_deadlines(call, LIFETIME_PX); }
static void hexpireat(Call *call) { set_deadlines(call, LIFETIME_EXAT); }
static void hpexpireat(Call *call) { set_deadlines(call, LIFETIME_PXAT); }

/* HPERSIST key FIELDS count field ... */
static void hpersist(Call *call) {
    Edit edit;
    HashNames names;
    if (call_edit(call, 1, TYPE_HASH, &edit) && fields_parse(call, &names))
        apply_to_all(call, &edit, names, 0, NO_DEADLINE);
}

/* HGETEX key [lifetime] FIELDS count field ... */
static void hgetex(Call *call) {
    Edit edit;
    Options options;
    if (!call_edit(call, 1, TYPE_HASH, &edit) || !parse_options(call, false, &options)) return;
    Changed changed;
    changed_begin(&changed, options.names);
    reply_array(call->reply, options.names.count);
    for (size_t i = 0; i < options.names.count; i++) {
        HashSlot slot;
        hash_find_nth(&edit.value, options.names, i, &slot);
        fields_reply(call->reply, &slot);
        if (options.kind != LIFETIME_UNSAID) apply(&edit, &slot, options.deadline, &changed);
    }
    changed_commit(call, &changed, &edit, options.deadline);
}

static bool all_fields_qualify(const Value *hash, const Options *options) {
    HashSlot slot;
    for (size_t i = 0; options->only != ANY_FIELDS && i < options->names.count; i++)
        if (hash_find_nth(hash, options->names, i, &slot) != (options->only == OLD_FIELDS))
            return false;
    return true;
}

/* Comes once the fields are set. With a deadline that has come, only their deletion is left. */
static void restate_fields(const Edit *edit, HashNames names, LifetimeKind kind,
                           Deadline deadline) {
    if (!fields_deadline_has_come(deadline)) {
        effects_begin(edit->entry.db, 2 + 2 * names.count);
        effects_word(STR("HSET"));
        effects_word(edit->entry.key.name);
        for (size_t i = 0; i < 2 * names.count; i++) effects_word(names.first[i]);
    }
    if (deadline != NO_DEADLINE) fields_restate_deadline(edit, names, deadline);
    for (size_t i = 0; kind == LIFETIME_KEEPTTL && i < names.count; i++) {
        HashSlot slot;
        hash_find_nth(&edit->value, names, i, &slot);
        fields_restate_kept_deadline(edit, &slot);
    }
}

/* HSETEX key [FNX | FXX] [lifetime] FIELDS count field value ... */
static void hsetex(Call *call) {
    Edit edit;
    Options options;
    if (!parse_options(call, true, &options) || !call_edit(call, 1, TYPE_HASH, &edit)) return;
    bool sets = all_fields_qualify(&edit.value, &options);
    reply_integer(call->reply, sets);
    if (!sets) return;

    /* With a deadline that has come, the fields are set and then deleted, with both events. */
    Deadline deadline = options.deadline;
    bool has_come = fields_deadline_has_come(deadline);
    fields_set(&edit.value, options.names, has_come ? NO_DEADLINE : deadline,
               options.kind == LIFETIME_KEEPTTL);
    if (call_own_effects(call)) restate_fields(&edit, options.names, options.kind, deadline);
    fields_announce(&edit, "hset", options.names);
    for (size_t i = 0; has_come && i < options.names.count; i++) {
        HashSlot slot;
        if (hash_find_nth(&edit.value, options.names, i, &slot)) expire_now(&edit, &slot);
    }
    if (deadline != NO_DEADLINE)
        fields_announce(&edit, fields_deadline_event(deadline), options.names);
    edit_finish(&edit);
}

/* ---- Reading deadlines */

/* HTTL key FIELDS count field ..., and its three variants: the time from `origin_ms` to each
 * deadline, rounded up to a unit. */
ALWAYS_INLINE void report_deadlines(Call *call, int64_t origin_ms, uint64_t unit_ms) {
    Value hash;
    HashNames names;
    if (!call_read(call, 1, TYPE_HASH, &hash) || !fields_parse(call, &names)) return;
    reply_array(call->reply, names.count);
    for (size_t i = 0; i < names.count; i++) {
        HashSlot slot;
        int64_t answer = hash_find_nth(&hash, names, i, &slot) ? NEVER_EXPIRES : NO_SUCH_FIELD;
        if (slot.field.deadline != NO_DEADLINE)
            answer = (int64_t)((slot.field.deadline - origin_ms + unit_ms - 1) / unit_ms);
        reply_integer(call->reply, answer);
    }
}

static void httl(Call *call) { report_deadlines(call, clock_now_ms(), 1000); }
static void hpttl(Call *call) { report_deadlines(call, clock_now_ms(), 1); }
static void hexpiretime(Call *call) { report_deadlines(call, 0, 1000); }
static void hpexpiretime(Call *call) { report_deadlines(call, 0, 1); }

#define WRITES (CMD_WRITE | CMD_FAST)
#define READS (CMD_READONLY | CMD_FAST)
#define CONDITIONAL_FIELDS " [NX | XX | GT | LT] " FIELDS_SYNTAX
#define CLAUSE(flags) KEYS(KEY_AT(1, flags)), FIELDS_PREFETCH(fields_prefetch_clause)
#define WRITTEN CLAUSE(KEY_RW | KEY_UPDATE)
#define READ CLAUSE(KEY_RO | KEY_ACCESS)

static const CommandRow rows[] = {
    {"hexpire", hexpire, -6, WRITES, ACL_HASH, "7.4.0", "key seconds:int" CONDITIONAL_FIELDS,
     "Gives fields some seconds to live.", WRITTEN},
    {"hpexpire", hpexpire, -6, WRITES, ACL_HASH, "7.4.0", "key milliseconds:int" CONDITIONAL_FIELDS,
     "Gives fields some milliseconds to live.", WRITTEN},
    {"hexpireat", hexpireat, -6, WRITES, ACL_HASH, "7.4.0",
     "key unix-time-seconds:time" CONDITIONAL_FIELDS, "Gives fields a deadline in Unix seconds.",
     WRITTEN},
    {"hpexpireat", hpexpireat, -6, WRITES, ACL_HASH, "7.4.0",
     "key unix-time-milliseconds:time" CONDITIONAL_FIELDS,
     "Gives fields a deadline in Unix milliseconds.", WRITTEN},
    {"hpersist", hpersist, -5, WRITES, ACL_HASH, "7.4.0", "key " FIELDS_SYNTAX,
     "Clears the deadlines of fields.", WRITTEN},
    {"httl", httl, -5, READS, ACL_HASH, "7.4.0", "key " FIELDS_SYNTAX,
     "Tells how many seconds each field has left.", READ, .tips = "nondeterministic_output"},
    {"hpttl", hpttl, -5, READS, ACL_HASH, "7.4.0", "key " FIELDS_SYNTAX,
     "Tells how many milliseconds each field has left.", READ, .tips = "nondeterministic_output"},
    {"hexpiretime", hexpiretime, -5, READS, ACL_HASH, "7.4.0", "key " FIELDS_SYNTAX,
     "Tells each field's deadline in Unix seconds.", READ},
    {"hpexpiretime", hpexpiretime, -5, READS, ACL_HASH, "7.4.0", "key " FIELDS_SYNTAX,
     "Tells each field's deadline in Unix milliseconds.", READ},
    {"hgetex", hgetex, -5, WRITES, ACL_HASH, "8.0.0",
     "key [" LIFETIME_SYNTAX " | PERSIST] " FIELDS_SYNTAX,
     "Reads fields, and sets or clears their deadlines.", CLAUSE(KEY_RW | KEY_ACCESS | KEY_UPDATE)},
    {"hsetex", hsetex, -6, WRITES | CMD_DENYOOM, ACL_HASH, "8.0.0",
     "key [FNX | FXX] [" LIFETIME_SYNTAX " | KEEPTTL] FIELDS numfields:int <field value> ...",
     "Sets fields with a deadline: all of them, or if the condition fails, none.",
     KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)), FIELDS_PREFETCH(fields_prefetch_clause_pairs)},
};

void hash_expire_commands_register(void) { command_register("hash", rows, COUNT_OF(rows)); }

/* Reads the options that say how long a value lives, and turns them into deadlines. */
#include "commands/lifetime.h"

#include "base/clock.h"
#include "commands/restate.h"

LifetimeKind lifetime_kind_named(Str word) {
    if (str_is(word, "ex")) return LIFETIME_EX;
    if (str_is(word, "px")) return LIFETIME_PX;
    if (str_is(word, "exat")) return LIFETIME_EXAT;
    if (str_is(word, "pxat")) return LIFETIME_PXAT;
    if (str_is(word, "keepttl")) return LIFETIME_KEEPTTL;
    if (str_is(word, "persist")) return LIFETIME_PERSIST;
    return LIFETIME_UNSAID;
}

bool lifetime_take(Lifetime *lifetime, const Call *call, size_t *at, LifetimeKind bare) {
    LifetimeKind kind = lifetime_kind_named(call->argv[*at]);
    if (lifetime->kind != LIFETIME_UNSAID && lifetime->kind != kind) return false;
    if (lifetime_has_time(kind) && *at + 1 < call->argc) lifetime->time = call->argv[++*at];
    else if (kind != bare) return false;
    lifetime->kind = kind;
    return true;
}

void lifetime_announce(const Entry *entry) {
    const char *event = entry_deadline(entry) == NO_DEADLINE ? "persist" : "expire";
    entry_announce(entry, EVENT_GENERIC, entry->record ? event : "del");
}

void lifetime_apply(Call *call, Entry *entry, Deadline deadline) {
    entry_set_deadline(entry, deadline);
    lifetime_announce(entry);
    if (call_own_effects(call)) restate_deadline(entry);
}

static bool resolve(Call *call, Lifetime lifetime, int64_t least, Deadline *deadline) {
    int64_t time, ms;
    if (!call_parse_integer(call, lifetime.time, &time)) return false;
    bool in_seconds = lifetime.kind == LIFETIME_EX || lifetime.kind == LIFETIME_EXAT;
    bool from_now = lifetime.kind == LIFETIME_EX || lifetime.kind == LIFETIME_PX;
    if (time < least || __builtin_mul_overflow(time, in_seconds ? 1000 : 1, &ms) ||
        __builtin_add_overflow(ms, from_now ? clock_now_ms() : 0, &ms)) {
        reply_error(call->reply, "ERR invalid expire time in '%s' command",
                    call->command->row.name);
        return false;
    }
    *deadline = (Deadline)MAX(ms, 0);
    return true;
}

bool lifetime_deadline(Call *call, Lifetime lifetime, Deadline *deadline) {
    *deadline = NO_DEADLINE;
    return !lifetime_has_time(lifetime.kind) || resolve(call, lifetime, 1, deadline);
}

bool lifetime_signed_deadline(Call *call, Lifetime lifetime, Deadline *deadline) {
    return resolve(call, lifetime, INT64_MIN, deadline);
}

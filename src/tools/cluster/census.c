/* Redis 8.8 counts no keys in a slot that it neither owns nor imports, though it may have some.
 * Taken at its word, it would have them left behind when the slot gets an owner. So a node with
 * such keys imports each slot for the moment of the count, in a transaction that no client can see
 * into. */
#include "tools/cluster/census.h"

#include "base/fields.h"

static void send_count(Member *member, int slot) {
    SESSION_SEND(member->session, STR("CLUSTER"), STR("COUNTKEYSINSLOT"), NUMBER_TEXT(slot));
}

/* Ends a transaction of this many commands, and returns the first one's reply. The rest follow it.
 */
static const Response *execute(Member *member, size_t count) {
    SESSION_SEND(member->session, STR("EXEC"));
    for (size_t i = 0; i <= count; i++)
        if (!MEMBER_NEXT(member)) return NULL;
    const Response *replies = MEMBER_NEXT(member);
    if (!replies) return NULL;
    if (replies->count != count) {
        dialog_say("[ERR] Node %s has not run a transaction.", member->name);
        return NULL;
    }
    for (size_t i = 1; i <= count; i++)
        if (!fleet_accept(member, replies + i)) return NULL;
    return replies + 1;
}

static bool count_hidden(Member *member, int64_t *hidden) {
    SESSION_SEND(member->session, STR("MULTI"));
    for (int slot = 0; slot < SLOT_COUNT; slot++) send_count(member, slot);
    SESSION_SEND(member->session, STR("DBSIZE"));
    const Response *replies = execute(member, SLOT_COUNT + 1);
    if (!replies) return false;
    *hidden = replies[SLOT_COUNT].integer;
    for (int slot = 0; slot < SLOT_COUNT; slot++) *hidden -= replies[slot].integer;
    return true;
}

static bool count_by_importing(Member *member, const SlotBits *slots, int64_t *counts) {
    enum { OPEN, COUNT, CLOSE, STEPS };
    size_t sent = 0;
    SESSION_SEND(member->session, STR("MULTI"));
    SLOT_BITS_EACH (slot, slots) {
        SESSION_SEND(member->session, STR("CLUSTER"), STR("SETSLOT"), NUMBER_TEXT(slot),
                     STR("IMPORTING"), fleet_id(member));
        send_count(member, slot);
        SESSION_SEND(member->session, STR("CLUSTER"), STR("SETSLOT"), NUMBER_TEXT(slot),
                     STR("STABLE"));
        sent += STEPS;
    }
    const Response *replies = execute(member, sent);
    if (!replies) return false;
    SLOT_BITS_EACH (slot, slots) {
        counts[slot] = replies[COUNT].integer;
        replies += STEPS;
    }
    return true;
}

bool census_count_keys(Member *member, const SlotBits *slots, int64_t *counts) {
    SLOT_BITS_EACH (slot, slots) send_count(member, slot);
    SLOT_BITS_EACH (slot, slots) {
        const Response *count = MEMBER_NEXT(member);
        if (!count) return false;
        counts[slot] = count->integer;
    }
    SlotBits foreign = slot_bits_without(slots, &member->slots);
    foreign = slot_bits_without(&foreign, &member->importing);
    if (member->family != FAMILY_REDIS || slot_bits_is_empty(&foreign)) return true;
    int64_t hidden;
    return count_hidden(member, &hidden) &&
           (hidden == 0 || count_by_importing(member, &foreign, counts));
}

bool census_check_databases(const Fleet *fleet) {
    MEMBERS_EACH (member, fleet) {
        if (member->family != FAMILY_VALKEY) continue;
        const Response *info = MEMBER_CALL(member, STR("INFO"), STR("keyspace"));
        if (!info) return false;
        for (Str rest = info->text; rest.len;) {
            Str counts = field_take_line(&rest), name = field_take(&counts, ':');
            if (counts.len && !str_is(name, "db0"))
                return dialog_fail("[ERR] Node %s has keys in %.*s, and only those of db0 can be "
                                   "moved.",
                                   member->name, STR_ARG(name));
        }
    }
    return true;
}

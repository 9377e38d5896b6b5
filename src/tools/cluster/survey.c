/* The actions info and check. Scripts match on their lines, which are therefore redis-cli's. */
#include "tools/cluster/survey.h"

#include <inttypes.h>
#include <stdio.h>

#include "tools/cluster/census.h"

Faults survey_faults(const Fleet *fleet) {
    Faults faults = {0};
    memset(&faults.uncovered, 0xff, sizeof faults.uncovered);
    MEMBERS_EACH (member, fleet) {
        SLOT_BITS_EACH (slot, &member->slots) {
            if (!slot_bits_has(&faults.uncovered, slot))
                slot_bits_put(&faults.contested, slot, true);
            slot_bits_put(&faults.uncovered, slot, false);
        }
        SLOT_BITS_EACH (slot, &member->migrating) slot_bits_put(&faults.open, slot, true);
        SLOT_BITS_EACH (slot, &member->importing) slot_bits_put(&faults.open, slot, true);
    }
    return faults;
}

void survey_show_member(const Fleet *fleet, const Member *member) {
    char summary[sizeof " (16384 slots) master" + NUMBER_MAX_LEN];
    snprintf(summary, sizeof summary, " (%d slots) %s", member->slot_count,
             member->is_primary ? "master" : "slave");
    dialog_say("%c: %s %s", member->is_primary ? 'M' : 'S', member->id.text, member->name);
    dialog_say_slots("   slots:", &member->slots, summary);
    size_t replicas = fleet_count_replicas(fleet, member);
    if (*member->primary_id.text) dialog_say("   replicates %s", member->primary_id.text);
    else if (replicas) dialog_say("   %zu additional replica(s)", replicas);
}

/* Returns whether there are none. */
static bool warn_of_slots(const SlotBits *slots, const Member *member, const char *state) {
    if (slot_bits_is_empty(slots)) return true;
    Buf list = {0};
    SLOT_BITS_EACH (slot, slots) buf_printf(&list, "%s%d", list.len ? "," : "", slot);
    if (member)
        dialog_say("[WARNING] Node %s has slots in %s state %s.", member->name, state,
                   buf_cstr(&list));
    else dialog_say("[WARNING] The following slots %s: %s.", state, buf_cstr(&list));
    buf_free(&list);
    return false;
}

static bool report_open_slots(const Fleet *fleet, const Faults *faults) {
    dialog_say(">>> Check for open slots...");
    MEMBERS_EACH (member, fleet) {
        warn_of_slots(&member->migrating, member, "migrating");
        warn_of_slots(&member->importing, member, "importing");
    }
    return warn_of_slots(&faults->open, NULL, "are open");
}

static bool report_coverage(const Faults *faults) {
    dialog_say(">>> Check slots coverage...");
    if (!slot_bits_is_empty(&faults->uncovered))
        return dialog_fail("[ERR] Not all %d slots are covered by nodes.", SLOT_COUNT);
    dialog_say("[OK] All %d slots covered.", SLOT_COUNT);
    return true;
}

bool survey_find_strays(const Fleet *fleet, SlotBits *slots) {
    static int64_t counts[SLOT_COUNT];
    SlotBits all;
    memset(&all, 0xff, sizeof all);
    MEMBERS_EACH (member, fleet) {
        if (!member->is_primary) continue;
        SlotBits foreign = slot_bits_without(&all, &member->slots);
        if (!census_count_keys(member, &foreign, counts)) return false;
        SLOT_BITS_EACH (slot, &foreign)
            if (counts[slot]) slot_bits_put(slots, slot, true);
    }
    return true;
}

static bool report_owners(const Fleet *fleet, Faults *faults) {
    dialog_say(">>> Check for multiple slot owners...");
    if (!survey_find_strays(fleet, &faults->contested) ||
        !warn_of_slots(&faults->contested, NULL, "have multiple owners"))
        return false;
    dialog_say("[OK] No multiple owners found.");
    return true;
}

bool survey_report(const Fleet *fleet, const Request *request) {
    dialog_say(">>> Performing Cluster Check (using node %s)", fleet->members[0]->name);
    MEMBERS_EACH (member, fleet) survey_show_member(fleet, member);
    bool is_sound = fleet_agrees_on_owners(fleet);
    dialog_say(is_sound ? "[OK] All nodes agree about slots configuration."
                        : "[ERR] Nodes don't agree about configuration!");
    Faults faults = survey_faults(fleet);
    is_sound &= report_open_slots(fleet, &faults);
    is_sound &= report_coverage(&faults);
    if (request->seeks_multiple_owners) is_sound &= report_owners(fleet, &faults);
    return is_sound;
}

bool manager_info(Fleet *fleet, UNUSED const Request *request) {
    int64_t keys = 0;
    int primaries = 0;
    MEMBERS_EACH (member, fleet) {
        if (!member->is_primary) continue;
        const Response *size = MEMBER_CALL(member, STR("DBSIZE"));
        if (!size) return false;
        dialog_say("%s (%.8s...) -> %" PRId64 " keys | %d slots | %zu slaves.", member->name,
                   member->id.text, size->integer, member->slot_count,
                   fleet_count_replicas(fleet, member));
        keys += size->integer;
        primaries++;
    }
    dialog_say("[OK] %" PRId64 " keys in %d masters.", keys, primaries);
    dialog_say("%.2f keys per slot on average.", (double)keys / SLOT_COUNT);
    return true;
}

bool manager_check(Fleet *fleet, const Request *request) {
    return manager_info(fleet, request) && survey_report(fleet, request);
}

/* The action fix. It first gives each slot one owner, since no key can move while the cluster is
 * down. It then gathers each troubled slot's keys on one node, and closes the slot. */
#include "base/mem.h"
#include "tools/cluster/census.h"
#include "tools/cluster/mover.h"
#include "tools/cluster/survey.h"

/* Who has a slot's keys. */
typedef struct {
    Member *richest; /* of those that may own it, or NULL */
    int64_t most_keys;
    int holders;
} Holding;

/* Where some claim a slot, only they may own it. Between equals, the later epoch wins. */
static bool find_holdings(const Fleet *fleet, const Faults *faults, const SlotBits *slots,
                          Holding *holdings) {
    static int64_t counts[SLOT_COUNT];
    MEMBERS_EACH (member, fleet) {
        if (!member->is_primary) continue;
        if (!census_count_keys(member, slots, counts)) return false;
        SLOT_BITS_EACH (slot, slots) {
            Holding *holding = &holdings[slot];
            holding->holders += counts[slot] > 0;
            bool may_own = slot_bits_has(&faults->uncovered, slot)
                               ? counts[slot] > 0
                               : slot_bits_has(&member->slots, slot);
            if (may_own &&
                (!holding->richest || counts[slot] > holding->most_keys ||
                 (counts[slot] == holding->most_keys && member->epoch > holding->richest->epoch))) {
                holding->richest = member;
                holding->most_keys = counts[slot];
            }
        }
    }
    return true;
}

/* ---- Owners */

static bool confirm_covering(const Request *request, const SlotBits *uncovered,
                             const Holding *holdings) {
    static const struct {
        const char *heading, *question;
    } kinds[] = {
        {"The following uncovered slots have no keys across the cluster:\n",
         "Fix these slots by covering with a random node? (type 'yes' to accept): "},
        {"The following uncovered slots have keys in just one node:\n",
         "Fix these slots by covering with those nodes? (type 'yes' to accept): "},
        {"The following uncovered slots have keys in multiple nodes:\n",
         "Fix these slots by moving keys into a single node? (type 'yes' to accept): "},
    };
    for (int kind = 0; kind < (int)COUNT_OF(kinds); kind++) {
        SlotBits slots = {0};
        SLOT_BITS_EACH (slot, uncovered)
            slot_bits_put(&slots, slot, MIN(holdings[slot].holders, 2) == kind);
        if (slot_bits_is_empty(&slots)) continue;
        dialog_say_slots(kinds[kind].heading, &slots, "");
        if (dialog_confirm(kinds[kind].question, request->says_yes) != CONSENT_GIVEN) return false;
    }
    return true;
}

static Member *find_least_loaded(const Fleet *fleet) {
    Member *least = NULL;
    MEMBERS_EACH (member, fleet)
        if (member->is_primary && (!least || member->slot_count < least->slot_count))
            least = member;
    return least;
}

/* A node that is outbid for a slot deletes its keys there, and a new epoch raises all of a node's
 * bids. So every loser gives its claims up before any owner is appointed. */
static bool withdraw_claims(Member *member, const SlotBits *slots, const Holding *holdings) {
    SlotBits lost = {0};
    SLOT_BITS_EACH (slot, slots)
        slot_bits_put(&lost, slot,
                      slot_bits_has(&member->slots, slot) && holdings[slot].richest != member);
    for (SlotRun run = SLOT_RUNS; slot_bits_next_run(&lost, &run);)
        if (!MEMBER_CALL(member, STR("CLUSTER"), STR("DELSLOTSRANGE"), NUMBER_TEXT(run.first),
                         NUMBER_TEXT(run.last)))
            return false;
    return true;
}

static bool appoint(const Fleet *fleet, const SlotBits *slots, Member *owner) {
    Buf ending = {0};
    buf_printf(&ending, " with %s", owner->name);
    dialog_say_slots(">>> Covering slots ", slots, buf_cstr(&ending));
    buf_free(&ending);
    return mover_set_slots(owner, slots, STR("NODE"), owner) &&
           MEMBER_CALL(owner, STR("CLUSTER"), STR("BUMPEPOCH")) &&
           mover_announce(fleet, slots, owner);
}

static bool appoint_all(const Fleet *fleet, const SlotBits *slots, const Holding *holdings) {
    const Member *least_loaded = find_least_loaded(fleet);
    if (!least_loaded) return dialog_fail("[ERR] No master can be reached.");
    MEMBERS_EACH (member, fleet)
        if (!withdraw_claims(member, slots, holdings)) return false;
    MEMBERS_EACH (member, fleet) {
        SlotBits own = {0};
        SLOT_BITS_EACH (slot, slots) {
            const Member *richest = holdings[slot].richest;
            slot_bits_put(&own, slot, member == (richest ? richest : least_loaded));
        }
        if (!slot_bits_is_empty(&own) && !appoint(fleet, &own, member)) return false;
    }
    return true;
}

/* Adds to `scattered` the slots whose keys may now be on other nodes than their owner. */
static bool settle_owners(Fleet *fleet, const Request *request, const Faults *faults,
                          SlotBits *scattered) {
    SlotBits slots = faults->uncovered;
    SLOT_BITS_EACH (slot, &faults->contested) slot_bits_put(&slots, slot, true);
    Holding *holdings = mem_zalloc(SLOT_COUNT * sizeof *holdings);
    bool ok = find_holdings(fleet, faults, &slots, holdings) &&
              confirm_covering(request, &faults->uncovered, holdings) &&
              appoint_all(fleet, &slots, holdings);
    /* A rival takes writes until it withdraws, so it may have keys that were not counted. */
    SLOT_BITS_EACH (slot, &slots)
        if (holdings[slot].holders > 1 || slot_bits_has(&faults->contested, slot))
            slot_bits_put(scattered, slot, true);
    mem_free(holdings);
    return ok && fleet_await_agreement(fleet, AGREE_ON_OWNERS | AGREE_IT_IS_UP);
}

/* ---- Keys */

/* Where a slot is and where it is to be. They differ if a move has got so far that clients are sent
 * to its target: then going on hides no key from them, and going back would. */
typedef struct {
    Member *owner, *home;
} Course;

static Course find_course(const Fleet *fleet, int slot) {
    Member *owner = NULL, *importer = NULL;
    MEMBERS_EACH (member, fleet) {
        if (slot_bits_has(&member->slots, slot)) owner = member;
        else if (slot_bits_has(&member->importing, slot)) importer = member;
    }
    bool goes_on = owner && importer && slot_bits_has(&owner->migrating, slot);
    return (Course){owner, goes_on ? importer : owner};
}

/* Takes the slots that have the same course as the first. */
static SlotBits take_alike(const Fleet *fleet, SlotBits *slots, Course course) {
    SlotBits alike = {0};
    SLOT_BITS_EACH (slot, slots) {
        Course other = find_course(fleet, slot);
        if (other.owner != course.owner || other.home != course.home) continue;
        slot_bits_put(slots, slot, false);
        slot_bits_put(&alike, slot, true);
    }
    return alike;
}

static bool gather(Mover *mover, const SlotBits *slots, Course course) {
    static int64_t counts[SLOT_COUNT];
    MEMBERS_EACH (member, mover->fleet) {
        if (!member->is_primary || member == course.owner || member == course.home) continue;
        if (!census_count_keys(member, slots, counts)) return false;
        SlotBits held = {0};
        SLOT_BITS_EACH (slot, slots) slot_bits_put(&held, slot, counts[slot] > 0);
        if (!slot_bits_is_empty(&held) &&
            !(mover_set_slots(member, &held, STR("IMPORTING"), course.owner) &&
              mover_drain(mover, member, course.home, &held)))
            return false;
        if (!mover_set_slots(member, slots, STR("STABLE"), NULL)) return false;
    }
    return true;
}

static bool close_slots(Mover *mover, SlotBits slots) {
    while (!slot_bits_is_empty(&slots)) {
        int first = slot_bits_find(&slots, 0, true);
        Course course = find_course(mover->fleet, first);
        if (!course.owner) return dialog_fail("[ERR] Slot %d has lost its owner.", first);
        SlotBits alike = take_alike(mover->fleet, &slots, course);
        dialog_say(">>> Gathering keys on %s", course.home->name);
        dialog_say_slots("    and closing slots ", &alike, "");
        SLOT_BITS_EACH (slot, &alike) mover->slots_to_move += course.owner != course.home;
        bool ok = course.owner == course.home
                      ? mover_set_slots(course.owner, &alike, STR("STABLE"), NULL) &&
                            gather(mover, &alike, course)
                      : gather(mover, &alike, course) &&
                            mover_move(mover, course.owner, course.home, &alike);
        if (!ok) return false;
    }
    return true;
}

bool manager_fix(Fleet *fleet, const Request *request) {
    if (manager_check(fleet, request)) return true;
    /* Even one with no slots has the keys that it was importing. */
    if (fleet->unreachable_primaries && !request->ignores_unreachable)
        return dialog_fail("*** %zu masters cannot be reached, and a repair without them loses "
                           "their keys.\n*** If they are gone for good, or replicas have taken "
                           "over, add --cluster-fix-with-unreachable-masters.",
                           fleet->unreachable_primaries);
    if (!census_check_databases(fleet)) return false;
    Faults faults = survey_faults(fleet);
    SlotBits troubled = faults.open;
    Mover mover = {.fleet = fleet, .request = request};
    return (!request->seeks_multiple_owners || survey_find_strays(fleet, &troubled)) &&
           settle_owners(fleet, request, &faults, &troubled) && close_slots(&mover, troubled) &&
           fleet_await_agreement(fleet, AGREE_ON_OWNERS) && survey_report(fleet, request);
}

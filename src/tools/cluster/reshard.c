/* The actions reshard and rebalance, which plan transfers of slots and hand them to the mover. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fields.h"
#include "base/mem.h"
#include "tools/cluster/census.h"
#include "tools/cluster/mover.h"
#include "tools/cluster/survey.h"

/* A primary's part of some number of slots. */
typedef struct {
    Member *member;
    double weight;
    int count;
} Share;

typedef struct {
    Share *items; /* with room for the whole fleet */
    size_t count;
    double weight;
} Shares;

static void add_share(Shares *shares, Member *member, double weight) {
    for (size_t i = 0; i < shares->count; i++)
        if (shares->items[i].member == member) return;
    shares->items[shares->count++] = (Share){member, weight, 0};
    shares->weight += weight;
}

/* Each gets the whole part of its due, and the rest go to those that this leaves furthest short. */
static void apportion(Shares *shares, int total) {
    int left = total;
    for (size_t i = 0; i < shares->count; i++)
        left -= shares->items[i].count = (int)(total * shares->items[i].weight / shares->weight);
    for (; left > 0; left--) {
        Share *neediest = shares->items;
        double most = -1;
        for (Share *share = shares->items; share < shares->items + shares->count; share++) {
            double lack = total * share->weight / shares->weight - share->count;
            if (lack <= most) continue;
            neediest = share;
            most = lack;
        }
        neediest->count++;
    }
}

static SlotBits lowest_slots(const Member *member, int count) {
    SlotBits slots = {0};
    SLOT_BITS_EACH (slot, &member->slots)
        if (count-- > 0) slot_bits_put(&slots, slot, true);
    return slots;
}

static bool transfer(Mover *mover, Member *source, Member *target, int count) {
    dialog_say("Moving %d slots from %s to %s", count, source->name, target->name);
    if (mover->request->simulates) {
        source->slot_count -= count;
        target->slot_count += count;
        return true;
    }
    SlotBits slots = lowest_slots(source, count);
    return mover_move(mover, source, target, &slots);
}

static bool conclude(const Mover *mover) {
    if (!fleet_await_agreement(mover->fleet, AGREE_ON_OWNERS)) return false;
    dialog_say("[OK] Moved %d slots.", mover->slots_moved);
    return true;
}

static bool with_shares(Fleet *fleet, const Request *request, const char *doing,
                        bool (*act)(Mover *mover, Shares *shares)) {
    Faults faults = survey_faults(fleet);
    if (!survey_report(fleet, request) || !slot_bits_is_empty(&faults.contested))
        return dialog_fail("*** Please fix your cluster problems before %s", doing);
    if (!census_check_databases(fleet)) return false;
    Mover mover = {.fleet = fleet, .request = request};
    Shares shares = {.items = mem_resize_array(NULL, fleet->count, sizeof(Share))};
    bool ok = act(&mover, &shares);
    mem_free(shares.items);
    return ok;
}

/* ---- reshard. A flag that is wrong ends it, and an answer that is wrong is asked for again. */

static Member *find_primary(const Fleet *fleet, Str id) {
    Member *member = fleet_find(fleet, id);
    if (member && member->is_primary) return member;
    dialog_say("*** The specified node (%.*s) is not known or not a master, please retry.",
               STR_ARG(id));
    return NULL;
}

static bool choose_count(int64_t *count) {
    char answer[ANSWER_BYTES];
    while (*count < 1 || *count > SLOT_COUNT) {
        if (!dialog_ask("How many slots do you want to move (from 1 to 16384)? ", answer))
            return false;
        if (!number_parse(str_from(answer), count)) *count = 0;
    }
    return true;
}

static Member *choose_target(const Fleet *fleet, const char *id) {
    if (id) return find_primary(fleet, str_from(id));
    Member *target = NULL;
    char answer[ANSWER_BYTES];
    while (!target && dialog_ask("What is the receiving node ID? ", answer))
        target = find_primary(fleet, str_from(answer));
    return target;
}

static bool add_source(const Fleet *fleet, Shares *sources, const Member *target, Str id) {
    if (str_is(id, "all")) {
        MEMBERS_EACH (member, fleet)
            if (member != target && member->slot_count)
                add_share(sources, member, member->slot_count);
        return true;
    }
    Member *source = find_primary(fleet, id);
    if (!source) return false;
    if (source == target)
        return dialog_fail("*** It is not possible to use the target node as source node.");
    add_share(sources, source, source->slot_count);
    return true;
}

static bool choose_sources(const Fleet *fleet, Shares *sources, const Member *target,
                           const char *ids) {
    if (ids) {
        for (Str rest = str_from(ids); rest.len;)
            if (!add_source(fleet, sources, target, field_take(&rest, ','))) return false;
        return true;
    }
    dialog_say("Please enter all the source node IDs.\n"
               "  Type 'all' for every other master, or 'done' after the last ID.");
    char answer[ANSWER_BYTES] = "", prompt[sizeof "Source node #: " + NUMBER_MAX_LEN];
    while (!str_is(str_from(answer), "all")) {
        snprintf(prompt, sizeof prompt, "Source node #%zu: ", sources->count + 1);
        if (!dialog_ask(prompt, answer)) return false;
        if (str_is(str_from(answer), "done")) break;
        add_source(fleet, sources, target, str_from(answer));
    }
    return true;
}

static void show_plan(const Mover *mover, const Shares *sources, const Member *target) {
    dialog_say("\nReady to move %d slots.\n  Destination node:", mover->slots_to_move);
    survey_show_member(mover->fleet, target);
    dialog_say("  Resharding plan:");
    for (const Share *share = sources->items; share < sources->items + sources->count; share++) {
        SlotBits slots = lowest_slots(share->member, share->count);
        SLOT_BITS_EACH (slot, &slots)
            dialog_say("    Moving slot %d from %s", slot, share->member->id.text);
    }
}

static bool reshard(Mover *mover, Shares *sources) {
    const Request *request = mover->request;
    int64_t count = request->slots;
    Member *target = choose_count(&count) ? choose_target(mover->fleet, request->to) : NULL;
    if (!target || !choose_sources(mover->fleet, sources, target, request->from)) return false;
    if (sources->weight == 0) return dialog_fail("*** No source node has slots to give.");
    mover->slots_to_move = MIN((int)count, (int)sources->weight);
    apportion(sources, mover->slots_to_move);
    show_plan(mover, sources, target);
    if (request->simulates) return true;
    if (dialog_confirm("Do you want to proceed with the proposed reshard plan (yes/no)? ",
                       request->says_yes) != CONSENT_GIVEN)
        return false;
    mover_stop_gently();
    for (const Share *share = sources->items; share < sources->items + sources->count; share++)
        if (share->count && !transfer(mover, share->member, target, share->count)) return false;
    return conclude(mover);
}

bool manager_reshard(Fleet *fleet, const Request *request) {
    return with_shares(fleet, request, "resharding", reshard);
}

/* ---- rebalance */

/* The id may be cut short, as long as it names one primary. */
static bool add_weight(const Fleet *fleet, Shares *shares, const char *text) {
    enum { MAX_WEIGHT = 1000000000 };
    Str number = str_from(text), id = field_take(&number, '=');
    char *end;
    double weight = strtod(number.ptr, &end);
    if (!id.len || !number.len || *end || !(weight >= 0 && weight <= MAX_WEIGHT))
        return dialog_fail("*** Invalid weight '%s': it must be ID=NUMBER.", text);
    Member *named = NULL;
    MEMBERS_EACH (member, fleet) {
        if (!member->is_primary || strncasecmp(member->id.text, id.ptr, id.len) != 0) continue;
        if (named) return dialog_fail("*** Several masters' IDs begin with %.*s", STR_ARG(id));
        named = member;
    }
    if (!named) return dialog_fail("*** No such master node %.*s", STR_ARG(id));
    add_share(shares, named, weight);
    return true;
}

static int surplus(const Share *share) { return share->member->slot_count - share->count; }

/* One slot more or less may be all that rounding allows, and then moving it would gain nothing. */
static bool is_unbalanced(const Shares *shares, double threshold_percent) {
    for (const Share *share = shares->items; share < shares->items + shares->count; share++) {
        int has = share->member->slot_count;
        double gap = fabs(has - SLOT_COUNT * share->weight / shares->weight);
        if (gap >= 1 && 100 * gap > threshold_percent * has) return true;
    }
    return false;
}

static bool level(Mover *mover, Shares *shares) {
    Share *end = shares->items + shares->count, *giver = shares->items;
    for (Share *taker = shares->items; taker < end; taker++) {
        while (surplus(taker) < 0) {
            while (surplus(giver) <= 0) giver++;
            int count = MIN(surplus(giver), -surplus(taker));
            if (!transfer(mover, giver->member, taker->member, count)) return false;
        }
    }
    return true;
}

static bool rebalance(Mover *mover, Shares *shares) {
    const Request *request = mover->request;
    for (size_t i = 0; i < request->weight_count; i++)
        if (!add_weight(mover->fleet, shares, request->weights[i])) return false;
    MEMBERS_EACH (member, mover->fleet)
        if (member->slot_count || (member->is_primary && request->uses_empty_primaries))
            add_share(shares, member, 1);
    if (shares->weight == 0) return dialog_fail("*** Some master must have a weight above 0.");
    if (!is_unbalanced(shares, request->threshold_percent)) {
        dialog_say("*** No rebalancing needed! All nodes are within the %.2f%% threshold.",
                   request->threshold_percent);
        return true;
    }
    apportion(shares, SLOT_COUNT);
    for (size_t i = 0; i < shares->count; i++)
        mover->slots_to_move += MAX(surplus(&shares->items[i]), 0);
    dialog_say(">>> Rebalancing across %zu nodes. Total weight = %.2f", shares->count,
               shares->weight);
    mover_stop_gently();
    return level(mover, shares) && (request->simulates || conclude(mover));
}

bool manager_rebalance(Fleet *fleet, const Request *request) {
    return with_shares(fleet, request, "rebalancing", rebalance);
}

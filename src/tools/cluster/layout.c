/* Nodes are dealt out from each host in turn. Replicas then swap primaries while that helps. */
#include "tools/cluster/layout.h"

#include <stdlib.h>

#include "base/mem.h"

enum { SIBLING_CLASH = 1, PRIMARY_CLASH = 1 << 16 };

typedef struct {
    Member *member;
    size_t host;  /* the index of its first node on the command line */
    size_t turn;  /* how many of that host's nodes come before it */
    size_t shard; /* the index of its primary's place */
} Place;

typedef struct {
    Place *places; /* the primaries' come first */
    size_t count, primary_count;
} Layout;

static const char *host_of(const Member *member) { return session_target(member->session)->host; }

static int compare_turns(const void *first, const void *second) {
    const Place *a = first, *b = second;
    if (a->turn != b->turn) return a->turn < b->turn ? -1 : 1;
    return (a->host > b->host) - (a->host < b->host);
}

static void deal(Layout *layout, const Fleet *fleet) {
    for (size_t i = 0; i < layout->count; i++) {
        Place *place = &layout->places[i];
        *place = (Place){fleet->members[i], .host = i};
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcasecmp(host_of(fleet->members[earlier]), host_of(place->member)) != 0) continue;
            place->host = layout->places[earlier].host;
            place->turn++;
        }
    }
    qsort(layout->places, layout->count, sizeof(Place), compare_turns);
    for (size_t i = 0; i < layout->count; i++) layout->places[i].shard = i % layout->primary_count;
}

/* How much of its shard shares the replica's host. */
static size_t clashes(const Layout *layout, const Place *replica) {
    size_t sum = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const Place *other = &layout->places[i];
        if (other != replica && other->shard == replica->shard && other->host == replica->host)
            sum += i < layout->primary_count ? PRIMARY_CLASH : SIBLING_CLASH;
    }
    return sum;
}

static void swap_shards(Place *a, Place *b) {
    size_t shard = a->shard;
    a->shard = b->shard;
    b->shard = shard;
}

/* Each swap lowers the sum of all clashes, so they come to an end. */
static bool improve(Layout *layout, Place *replica) {
    size_t own = clashes(layout, replica);
    for (size_t i = layout->primary_count; own && i < layout->count; i++) {
        Place *other = &layout->places[i];
        if (other->host == replica->host) continue;
        size_t before = own + clashes(layout, other);
        swap_shards(replica, other);
        if (clashes(layout, replica) + clashes(layout, other) < before) return true;
        swap_shards(replica, other);
    }
    return false;
}

static int first_slot(const Layout *layout, size_t shard) {
    return (int)((shard * SLOT_COUNT + layout->primary_count / 2) / layout->primary_count);
}

static void assign_slots(const Layout *layout, size_t shard) {
    Member *member = layout->places[shard].member;
    int first = first_slot(layout, shard), end = first_slot(layout, shard + 1);
    for (int slot = first; slot < end; slot++) slot_bits_put(&member->slots, slot, true);
    member->slot_count = end - first;
    dialog_say("Master[%zu] -> Slots %d - %d", shard, first, end - 1);
}

static void assign_replicas(const Layout *layout) {
    size_t worst = 0;
    for (size_t i = layout->primary_count; i < layout->count; i++) {
        const Place *place = &layout->places[i];
        const Member *primary = layout->places[place->shard].member;
        place->member->is_primary = false;
        place->member->primary_id = primary->id;
        dialog_say("Adding replica %s to %s", place->member->name, primary->name);
        worst = MAX(worst, clashes(layout, place));
    }
    if (worst >= PRIMARY_CLASH)
        dialog_say("[WARNING] Some slaves are in the same host as their master");
    else if (worst) dialog_say("[WARNING] Some slaves of the same master are in the same host");
}

void layout_propose(Fleet *fleet, size_t primary_count) {
    ASSERT(primary_count > 0 && primary_count <= fleet->count);
    Layout layout = {mem_resize_array(NULL, fleet->count, sizeof(Place)), fleet->count,
                     primary_count};
    deal(&layout, fleet);
    for (bool has_improved = true; has_improved;) {
        has_improved = false;
        for (size_t i = primary_count; i < layout.count; i++)
            has_improved |= improve(&layout, &layout.places[i]);
    }
    for (size_t shard = 0; shard < primary_count; shard++) assign_slots(&layout, shard);
    assign_replicas(&layout);
    mem_free(layout.places);
}

/* Random members of a dictionary. */
#include "base/mem.h"
#include "base/random.h"
#include "types/dict.h"

enum { BATCH = 32 };

typedef struct {
    const Member **members;
    size_t wanted, unseen;
} Selection;

static void select_by_chance(void *member, void *context) {
    Selection *selection = context;
    if (random_below(selection->unseen--) < selection->wanted)
        selection->members[--selection->wanted] = member;
}

/* Draws until it has enough, knowing a repeat by a set of the members' addresses. */
static void draw_distinct(const Dict *dict, size_t count, const Member **members,
                          const Member **drawn, size_t slots) {
    memset(drawn, 0, slots * sizeof(Member *));
    while (count > 0) {
        const Member *member = table_random(&dict->table);
        size_t at =
            (unsigned __int128)hash_bytes((Str){(char *)&member, sizeof(Member *)}) * slots >> 64;
        while (drawn[at] && drawn[at] != member) at = at + 1 == slots ? 0 : at + 1;
        if (!drawn[at]) drawn[at] = members[--count] = member;
    }
}

static bool give(const Member **members, size_t count, DictTaker *take, void *context) {
    for (size_t i = 0; i < count; i++) table_prefetch_item(members[i]);
    return take(members, count, context);
}

static void sample_distinct(const Dict *dict, size_t count, DictTaker *take, void *context) {
    size_t slots = count < dict_count(dict) / 4 ? 2 * count : 0;
    const Member *room[3 * BATCH], **members = room;
    if (count + slots > COUNT_OF(room))
        members = mem_resize_array(NULL, count + slots, sizeof(Member *));
    if (slots) draw_distinct(dict, count, members, members + count, slots);
    else dict_visit(dict, select_by_chance, &(Selection){members, count, dict_count(dict)});
    for (size_t done = 0; done < count; done += BATCH)
        if (!give(members + done, MIN(count - done, BATCH), take, context)) break;
    if (members != room) mem_free(members);
}

void dict_sample(const Dict *dict, size_t count, bool repeats, DictTaker *take, void *context) {
    if (!repeats && count > 1) {
        sample_distinct(dict, count, take, context);
        return;
    }
    for (size_t batch; count > 0; count -= batch) {
        const Member *members[BATCH];
        batch = MIN(count, BATCH);
        for (size_t i = 0; i < batch; i++) members[i] = table_random(&dict->table);
        if (!give(members, batch, take, context)) return;
    }
}

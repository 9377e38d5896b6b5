/* A module changes a value through its pointer, unseen, so a walk must take the value before that
 * can happen: when its key is opened, or named by a command of a module. At its start it takes
 * those whose keys are open, or named by a command that has yet to be answered.
 *
 * A module may also keep a pointer, and use it at any time. Only its effects give that away. */
#include "module/type/lending.h"

#include "base/log.h"
#include "base/mem.h"
#include "module/key/key.h"
#include "module/type/type.h"
#include "persist/dump.h"
#include "persist/snapshot/snapshot.h"
#include "store/customs.h"
#include "store/walk.h"

static bool pointers_are_kept;

/* A value that is only looked at in the saving of another must not be written into its midst. */
Custom *lending_take_in_hand(RedisModuleKey *key) {
    const Record *record = key_record(key);
    Custom *custom = customs_in(record);
    if (!custom || type_is_saving()) return custom;
    customs_preserve(key->db, record);
    key_note_loan(key);
    return custom;
}

/* ---- The keys that a command names ---- */

static Places keys_of(const Call *call) {
    Places places = {0};
    if (!command_list_keys(call->command, call->argv, call->argc, &places)) places.count = 0;
    return places;
}

struct Loans {
    size_t count;
    RedisModuleKey keys[];
};

Loans *lending_begin(const Call *call) {
    if (!custom_types()->first) return NULL;
    Places places = keys_of(call);
    Loans *loans = mem_alloc(sizeof *loans + places.count * sizeof *loans->keys);
    loans->count = places.count;
    for (size_t i = 0; i < places.count; i++) {
        RedisModuleString *name = module_string_create(NULL, call->argv[places.all[i].index]);
        key_init(&loans->keys[i], NULL, call->db, name, REDISMODULE_READ);
        lending_take_in_hand(&loans->keys[i]);
        module_string_release(name);
    }
    mem_free(places.all);
    return loans;
}

void lending_end(Loans *loans) {
    for (size_t i = 0; loans && i < loans->count; i++) key_finish(&loans->keys[i]);
    mem_free(loans);
}

static bool walk_has_more(void) { return snapshot_running() && walk_handed_over() < walk_total(); }

void lending_before_command(const Call *call) {
    if (UNLIKELY(walk_has_more())) lending_end(lending_begin(call));
}

/* ---- Kept pointers ---- */

void lending_judge_effect(const Call *effect) {
    if (LIKELY(!walk_has_more()) || pointers_are_kept) return;
    size_t handed_over = walk_handed_over();
    lending_end(lending_begin(effect));
    if (walk_handed_over() == handed_over) return;
    log_warning("A module has replicated %s without opening its key. The snapshot begins again, "
                "and from now on each saves all modules' values at its start",
                effect->command->row.name);
    pointers_are_kept = true;
    if (dump_is_saving_in_background()) dump_schedule(); /* the other kinds are retried anyway */
    snapshot_cancel();
}

static void preserve(RedisModuleKey *key, UNUSED void *context) {
    const Record *record = key_record(key);
    if (customs_in(record)) customs_preserve(key->db, record);
}

void lending_begin_walk(void) {
    key_visit_lent(preserve, NULL);
    for (int i = 0; pointers_are_kept && i < db_count(); i++) customs_preserve_all(db_at(i));
}

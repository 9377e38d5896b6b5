/* A table of members, each a name with perhaps a value and a deadline. It is the large form of sets
 * and hashes, and the index by name of sorted sets.
 *
 * For reading in bulk, use `table` directly (table_walk, table_scan, table_random, table_find_due,
 * table_earliest): its items are Members. Changes go through the functions here. */
#pragma once

#include "base/hash.h"
#include "types/table/table.h"
#include "types/value.h"

/* It stays where it is until it is updated or removed, or between commands, compacted. */
typedef struct Member Member;

enum { DICT_ANY_VALUE = -1 };

typedef struct {
    Large large;
    Table table;
    int value_len; /* that of every value, which is then not stored, or DICT_ANY_VALUE */
    size_t member_bytes;
    size_t timed_count; /* of the members that have a deadline */
    struct DictSave *save;
} Dict;

/* A dictionary that is the whole of a large value. */
Dict *dict_create(int value_len);

/* For a larger structure that begins with a Dict: the parts of its own LargeKind. Dismantling
 * leaves the structure itself to the caller, and `relocate` is as for table_compact. */
void dict_init(Dict *dict, int value_len);
bool dict_dismantle(Dict *dict, uint64_t *cursor);
bool dict_compact(Dict *dict, uint64_t *cursor, void *(*relocate)(void *member, void *context),
                  void *context);
size_t dict_memory(const Dict *dict);

static inline size_t dict_count(const Dict *dict) { return dict->table.count; }

Str member_name(const Member *member);
Deadline member_deadline(const Member *member);
Str dict_value(const Dict *dict, const Member *member);

/* Deadlines mean nothing here: a member is found until it is removed. */
const Member *dict_find(const Dict *dict, Key name);
/* The name must be new. */
const Member *dict_add(Dict *dict, Key name, Str value, Deadline deadline);
/* Returns the member, which has not moved if its size is the same. `value` may be its own. */
const Member *dict_update(Dict *dict, uint64_t hash, const Member *member, Str value,
                          Deadline deadline);
void dict_remove(Dict *dict, uint64_t hash, const Member *member);

/* Adding many new names at once, several times as fast as with dict_add, to a dictionary that has
 * few members and is not being saved. It is of no other use until dict_load_end. */
typedef struct {
    Dict *dict;
    TableEntry *entries;
    size_t count, capacity;
} DictLoad;

/* It will have no more than `most` members in all. */
void dict_load_begin(DictLoad *load, Dict *dict, size_t most);
void dict_load(DictLoad *load, Str name, Str value, Deadline deadline);
void dict_load_end(DictLoad *load);

/* Visits every member, in one go. */
void dict_visit(const Dict *dict, TableVisitor *visit, void *context);

/* Takes some members, which are being loaded, and returns false if it wants no more. */
typedef bool DictTaker(const Member *const *members, size_t count, void *context);

/* Gives `count` random members. There must be as many, or if they may repeat, one. */
void dict_sample(const Dict *dict, size_t count, bool repeats, DictTaker *take, void *context);

/* The stages of finding up to DICT_PREFETCH_NAMES names, `step` apart, in the Dict that begins
 * `prefetch->large`. Returns whether there are more. The members that it has found so far, which
 * may be wrong ones, are in `prefetch->pointers`; `prefetch->words` are its own until it is done.
 */
enum { DICT_PREFETCH_NAMES = 4 };
bool dict_prefetch(Prefetch *prefetch, const Str *names, size_t count, size_t step);

/* Loads what finding many names will need, for a command that is about to. */
enum { DICT_PREFETCH_MANY = 32 };
void dict_prefetch_many(const Dict *dict, const Key *names, size_t count);
/* Finds up to that many names. Returns a bit for each that is there, whose member it writes. */
uint32_t dict_find_many(const Dict *dict, const Str *names, size_t count, const Member **members);

/* Saving: the sink is given each member of this instant exactly once, as it is now, either by a
 * step or just before that member first changes. One save may run at a time. It ends with the step
 * that returns false, or with dict_save_cancel, and must end before the dictionary is freed. */
typedef void DictSink(Str name, Str value, Deadline deadline, void *context);
void dict_save_begin(Dict *dict, DictSink *sink, void *context);
bool dict_save_step(Dict *dict);
void dict_save_cancel(Dict *dict);
/* The heap memory that all running saves take. */
size_t dict_saves_memory(void);
/* Whether a save points to members, which compaction must then leave where they are. */
bool dict_is_pinned(const Dict *dict);

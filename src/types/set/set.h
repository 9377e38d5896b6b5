/* Sets of byte strings. A member that a function hands out lasts only until that function, or the
 * visitor that was given it, returns: a small set of integers keeps no text. */
#pragma once

#include "types/dict.h"
#include "types/set/integers.h"

extern const ValueClass set_class;

size_t set_count(const Value *set);
/* The members, if the set is kept as integers, and otherwise none. */
Integers set_integers(const Value *set);
bool set_contains(const Value *set, Str member);

/* Takes up to SET_BATCH members, and returns false to end the visit. It must not change the set. */
enum { SET_BATCH = DICT_PREFETCH_MANY };
typedef bool SetVisitor(const Str *members, size_t count, void *context);

/* Gives every member once: small sets of integers in rising order, other small sets in the order of
 * their arrival. */
void set_visit(const Value *set, SetVisitor *visit, void *context);

/* Tests up to SET_BATCH members, and returns a bit for each that is there. On a large set this is
 * several times as fast as set_contains. */
uint32_t set_contains_many(const Value *set, const Str *members, size_t count);

/* The large form, whose values are empty, or NULL while the set is small. */
static inline Dict *set_dict(const Value *set) { return (Dict *)set->large; }

/* For `count` members that are about to be added, of which `first` is one. Like Redis, it chooses
 * the form as if none were repeated. */
void set_expect(Value *set, Str first, size_t count);

/* Fills the empty collection with rising values. */
void set_assign_integers(Value *set, const int64_t *values, size_t count);

/* Both return how many members they added or removed. */
size_t set_add(Value *set, const Str *members, size_t count);
size_t set_remove(Value *set, const Str *members, size_t count);

/* Gives `count` random members. The set must have as many, or if they may repeat, one. */
void set_sample(const Value *set, size_t count, bool repeats, SetVisitor *visit, void *context);
/* Gives that many different ones, and removes them, whatever the visitor returns. */
void set_pop(Value *set, size_t count, SetVisitor *visit, void *context);

/* One step of SSCAN, with table_scan's promises. A small set is given whole. */
uint64_t set_scan(const Value *set, uint64_t cursor, size_t count, SetVisitor *visit,
                  void *context);

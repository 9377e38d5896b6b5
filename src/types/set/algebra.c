/* Set algebra, mostly without building anything.
 *
 * Each operation streams a set through a sieve: batches of its members are looked up in the other
 * sets, and those that pass go to the visitor. A union is each set sifted by those before it. Only
 * where that would cost a lookup in each of very many sets are those first gathered into one. Small
 * sets of integers are combined as numbers instead. */
#include "types/set/algebra.h"

#include <stdlib.h>

#include "base/mem.h"
#include "types/set/private.h"

enum { FEW_SETS = 6, MERGED_SETS_MAX = 256, INLINE_INTEGERS = 2048 };

static size_t total_count(const Value *sets, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += set_count(&sets[i]);
    return total;
}

/* ---- Putting the sets in order ---- */

static int by_rising_count(const void *a, const void *b) {
    size_t a_count = set_count(a), b_count = set_count(b);
    return (a_count > b_count) - (a_count < b_count);
}

static void bring_to_front(Value *sets, size_t index) {
    Value first = sets[0];
    sets[0] = sets[index];
    sets[index] = first;
}

/* Leaves out the sets that make no difference, and puts the best one to start from first. Returns
 * how many are left, which is none if the result is plainly empty. */
static size_t arrange(SetOperation operation, Value *sets, size_t count) {
    size_t kept = 0, smallest = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t members = set_count(&sets[i]);
        if (members == 0) {
            if (operation == SET_INTERSECTION || (operation == SET_DIFFERENCE && i == 0)) return 0;
        } else if (kept > 0 && value_is_same(&sets[i], &sets[0])) {
            if (operation == SET_DIFFERENCE) return 0;
        } else {
            sets[kept] = sets[i];
            if (members < set_count(&sets[smallest])) smallest = kept;
            if (members > set_count(&sets[largest])) largest = kept;
            kept++;
        }
    }
    if (operation == SET_UNION && sets[largest].large) bring_to_front(sets, largest);
    if (operation == SET_INTERSECTION) {
        bring_to_front(sets, smallest);
        if (kept > 2) qsort(sets + 1, kept - 1, sizeof *sets, by_rising_count);
    }
    return kept;
}

/* ---- Integers ---- */

typedef struct {
    int64_t *values;
    size_t count;
    int64_t room[INLINE_INTEGERS];
} Numbers;

static Integers integers_of(const Value *set) { return small_integers(small_of(set)); }

/* A merge needs room for every set's members, however often one set is named. */
static bool suits_integers(SetOperation operation, const Value *sets, size_t count) {
    if (operation == SET_UNION && count > MERGED_SETS_MAX) return false;
    for (size_t i = 0; i < count; i++)
        if (!set_is_integers(&sets[i])) return false;
    return true;
}

/* A merge sort, for which both arrays have room for all the members. */
// NOLINTNEXTLINE(misc-no-recursion): each level halves the count
static size_t unite_integers(const Value *sets, size_t count, int64_t *out, int64_t *spare) {
    if (count == 1) {
        integers_unpack(integers_of(sets), out);
        return set_count(sets);
    }
    size_t half = count / 2, lower = unite_integers(sets, half, spare, out);
    size_t upper = unite_integers(sets + half, count - half, spare + lower, out);
    return integers_merge(spare, lower, spare + lower, upper, out);
}

static void combine_integers(SetOperation operation, const Value *sets, size_t count,
                             Numbers *out) {
    size_t united = operation == SET_UNION ? count : 1, most = total_count(sets, united);
    out->values =
        2 * most <= INLINE_INTEGERS ? out->room : mem_resize_array(NULL, 2 * most, sizeof(int64_t));
    out->count = unite_integers(sets, united, out->values, out->values + most);
    for (size_t i = united; i < count; i++)
        out->count = integers_sift(out->values, out->count, integers_of(&sets[i]),
                                   operation == SET_INTERSECTION);
}

static void numbers_free(Numbers *numbers) {
    if (numbers->values != numbers->room) mem_free(numbers->values);
}

/* ---- Any sets ---- */

typedef struct {
    const Value *sets;
    size_t count;
    bool keeps_members; /* passes what is in all of the sets, rather than what is in none */
    SetVisitor *visit;
    void *context;
    bool is_over;
} Sieve;

static bool sift(const Str *members, size_t count, void *context) {
    Sieve *sieve = context;
    Str kept[SET_BATCH];
    for (size_t i = 0; i < sieve->count && count > 0; i++) {
        uint32_t found = set_contains_many(&sieve->sets[i], members, count);
        uint32_t passed = sieve->keeps_members ? found : ~found & UINT32_MAX >> (32 - count);
        for (count = 0; passed; passed &= passed - 1)
            kept[count++] = members[__builtin_ctz(passed)];
        members = kept;
    }
    sieve->is_over = count > 0 && !sieve->visit(members, count, sieve->context);
    return !sieve->is_over;
}

static bool add_to(const Str *members, size_t count, void *set) {
    set_add(set, members, count);
    return true;
}

static void gather(const Value *sets, size_t count, Value *all) {
    for (size_t i = 0; i < count; i++) set_visit(&sets[i], add_to, all);
}

static void combine_any(SetOperation operation, const Value *sets, size_t count, SetVisitor *visit,
                        void *context) {
    Sieve sieve = {sets + 1, count - 1, operation == SET_INTERSECTION, visit, context, false};
    if (operation == SET_UNION && count <= FEW_SETS) {
        sieve.sets = sets;
        for (sieve.count = 0; sieve.count < count && !sieve.is_over; sieve.count++)
            set_visit(&sets[sieve.count], sift, &sieve);
    } else if (operation == SET_UNION) {
        LooseValue all = value_loose();
        gather(sets, count, &all.value);
        set_visit(&all.value, visit, context);
        value_free_loose(&all);
    } else if (operation == SET_DIFFERENCE && count > FEW_SETS &&
               total_count(sets + 1, count - 1) / (count / FEW_SETS) < set_count(sets)) {
        LooseValue others = value_loose();
        gather(sets + 1, count - 1, &others.value);
        sieve.sets = &others.value;
        sieve.count = 1;
        set_visit(sets, sift, &sieve);
        value_free_loose(&others);
    } else {
        set_visit(sets, sift, &sieve);
    }
}

void set_combine(SetOperation operation, Value *sets, size_t count, SetVisitor *visit,
                 void *context) {
    count = arrange(operation, sets, count);
    if (count == 0) return;
    if (suits_integers(operation, sets, count)) {
        Numbers numbers;
        combine_integers(operation, sets, count, &numbers);
        set_visit_integers((Integers){(const char *)numbers.values, numbers.count, sizeof(int64_t)},
                           visit, context);
        numbers_free(&numbers);
    } else {
        combine_any(operation, sets, count, visit, context);
    }
}

void set_combine_into(SetOperation operation, Value *sets, size_t count, Value *result) {
    count = arrange(operation, sets, count);
    if (count == 0) return;
    if (suits_integers(operation, sets, count)) {
        Numbers numbers;
        combine_integers(operation, sets, count, &numbers);
        set_assign_integers(result, numbers.values, numbers.count);
        numbers_free(&numbers);
    } else if (operation == SET_UNION && count > FEW_SETS) {
        gather(sets, count, result);
    } else {
        if (operation == SET_UNION) set_expect_distinct(result, set_count(sets));
        SetBuilder builder = {.set = result,
                              .most = total_count(sets, operation == SET_UNION ? count : 1)};
        combine_any(operation, sets, count, set_build, &builder);
        set_build_end(&builder);
    }
}

/* The packed form of a sorted set: a two-byte count, and then the entries in order.
 *
 * An entry is a packed number, the name, and the score. The number is eight times the name's
 * length, plus the score's width: a whole score takes 0 to 6 bytes, and width 7 stands for a
 * double. */
#include "types/packed.h"
#include "types/forms.h"
#include "types/wanted.h"
#include "types/zset/private.h"

enum {
    COUNT_BYTES = sizeof(uint16_t),
    WIDTH_BITS = 3,
    DOUBLE_WIDTH = 7,
    /* Whatever the settings say, since every operation takes time in proportion. */
    MAX_BYTES = 64 * KIB,
};

typedef struct {
    Str name;
    unsigned width;
} Packed;

static size_t score_bytes(unsigned width) { return width + (width == DOUBLE_WIDTH); }

ALWAYS_INLINE Packed take_entry(const char **at) {
    uint64_t head = packed_take_number(at);
    Packed entry = {{*at, head >> WIDTH_BITS}, head % (1 << WIDTH_BITS)};
    *at += entry.name.len + score_bytes(entry.width);
    return entry;
}

ALWAYS_INLINE double entry_score(Packed entry) {
    const char *at = entry.name.ptr + entry.name.len;
    if (entry.width == DOUBLE_WIDTH) {
        double score;
        memcpy(&score, at, sizeof score);
        return score;
    }
    if (entry.width == 0) return 0;
    /* A word that ends with the score has it on top, and usually lies within the entry. */
    uint64_t word = 0;
    if (LIKELY(entry.name.len + entry.width >= sizeof word - 1))
        word = load_u64(at + entry.width - sizeof word);
    else
        for (unsigned i = 0; i < entry.width; i++)
            word = word >> 8 | (uint64_t)(uint8_t)at[i] << 56;
    return (double)((int64_t)word >> (64 - 8 * entry.width));
}

static unsigned width_for(double score) {
    if (score == 0) return 0;
    if (fabs(score) >= 0x1p47 || (double)(int64_t)score != score) return DOUBLE_WIDTH;
    return (unsigned)(64 - __builtin_clrsbl((int64_t)score) + 7) / 8;
}

static size_t entry_size(ZsetItem item) {
    return packed_number_size(item.name.len << WIDTH_BITS) + item.name.len +
           score_bytes(width_for(item.score));
}

static char *put_entry(char *at, ZsetItem item) {
    unsigned width = width_for(item.score);
    at = packed_put_number(at, item.name.len << WIDTH_BITS | width);
    str_copy(at, item.name);
    at += item.name.len;
    if (width == DOUBLE_WIDTH) return mempcpy(at, &item.score, sizeof item.score);
    uint64_t word = (uint64_t)(int64_t)item.score;
    for (; width > 0; width--, word >>= 8) *at++ = (char)word;
    return at;
}

size_t zset_packed_count(Str packed) {
    uint16_t count = 0;
    if (packed.len) memcpy(&count, packed.ptr, sizeof count);
    return count;
}

static void set_count_of(Value *zset, size_t count) {
    memcpy(value_bytes(zset), &(uint16_t){(uint16_t)count}, COUNT_BYTES);
}

static const char *first_entry(Str packed) {
    return packed.len ? packed.ptr + COUNT_BYTES : packed.ptr;
}

static const char *skip_entries(const char *at, size_t count) {
    while (count--) take_entry(&at);
    return at;
}

/* Where a member lies. Without one, its score is NaN, and it has no bytes, at the end. */
typedef struct {
    size_t rank, offset, size;
    double score;
} Place;

/* As a set does, it tells most names apart by their length and last byte, with one branch. */
ALWAYS_INLINE Place find(Str packed, Str name) {
    packed_prefetch(packed);
    const char *at = first_entry(packed);
    size_t count = zset_packed_count(packed);
    uint8_t last = name.len ? (uint8_t)name.ptr[name.len - 1] : 0, mask = name.len ? UINT8_MAX : 0;
    for (size_t rank = 0; rank < count; rank++) {
        const char *start = at;
        Packed entry = take_entry(&at);
        const uint8_t *end = (const uint8_t *)entry.name.ptr + entry.name.len;
        if (UNLIKELY(((entry.name.len ^ name.len) | ((end[-1] ^ last) & mask)) == 0) &&
            str_equal_short(entry.name, name))
            return (Place){rank, (size_t)(start - packed.ptr), (size_t)(at - start),
                           entry_score(entry)};
    }
    return (Place){count, packed.len, 0, NAN};
}

double zset_packed_find(Str packed, Str name, size_t *rank) {
    Place place = find(packed, name);
    *rank = place.rank;
    return place.score;
}

void zset_packed_scores(Str packed, const Str *names, size_t count, double *scores) {
    if (count <= WANTED_FEW) {
        for (size_t i = 0; i < count; i++) scores[i] = find(packed, names[i]).score;
        return;
    }
    Wanted wanted;
    wanted_begin(&wanted, names, count);
    for (const char *at = first_entry(packed); at < packed.ptr + packed.len;) {
        Packed entry = take_entry(&at);
        for (uint32_t left = wanted_match(&wanted, entry.name); left; left &= left - 1)
            scores[__builtin_ctz(left)] = entry_score(entry);
    }
}

size_t zset_packed_count_below(Str packed, double score, bool or_equal) {
    packed_prefetch(packed);
    const char *at = first_entry(packed);
    size_t rank = 0;
    for (size_t count = zset_packed_count(packed); rank < count; rank++) {
        double other = entry_score(take_entry(&at));
        if (or_equal ? other > score : other >= score) break;
    }
    return rank;
}

size_t zset_packed_count_below_name(Str packed, Str name, bool or_equal) {
    const char *at = first_entry(packed);
    size_t rank = 0, count = zset_packed_count(packed);
    while (rank < count && str_compare(take_entry(&at).name, name) < or_equal) rank++;
    return rank;
}

void zset_packed_read(ZsetReader *reader, size_t first, size_t count) {
    const char *at = reader->packed_next;
    if (!at && first > 0) packed_prefetch(reader->zset.packed);
    if (!at) at = skip_entries(first_entry(reader->zset.packed), first);
    for (size_t i = 0; i < count; i++) {
        Packed entry = take_entry(&at);
        reader->names[i] = entry.name;
        reader->scores[i] = entry_score(entry);
    }
    if (!(reader->how & ZSET_BACKWARDS)) reader->packed_next = at;
}

static bool fits(size_t count, size_t longest_name, size_t bytes) {
    return count <= (uint64_t)forms()->zset_max_entries &&
           longest_name <= (uint64_t)forms()->zset_max_value && bytes <= MAX_BYTES;
}

/* The offset of the first entry that is not before `item`. */
static size_t offset_for(Str packed, ZsetItem item) {
    const char *at = packed.ptr + COUNT_BYTES;
    for (const char *next = at; at < packed.ptr + packed.len; at = next) {
        Packed entry = take_entry(&next);
        if (!zset_is_before((ZsetItem){entry.name, entry_score(entry)}, item)) break;
    }
    return (size_t)(at - packed.ptr);
}

/* Resizes the old entry, so that the value is spliced once at most, and slides those in between. */
static void replace(Value *zset, Place old, ZsetItem item) {
    size_t offset = offset_for(zset->packed, item), size = entry_size(item);
    char *gap = value_splice(zset, old.offset, old.size, size);
    if (offset > old.offset) {
        size_t between = offset - old.offset - old.size;
        memmove(gap, gap + size, between);
        gap += between;
    } else {
        size_t between = old.offset - offset;
        gap -= between;
        memmove(gap + size, gap, between);
    }
    put_entry(gap, item);
}

bool zset_packed_add(Value *zset, Str name, double *score, unsigned options, ZsetOutcome *outcome) {
    Place old = find(zset->packed, name);
    *outcome = zset_decide(old.score, score, options);
    ZsetItem item = {name, *score};
    if (*outcome == ZSET_UPDATED) replace(zset, old, item);
    if (*outcome != ZSET_ADDED) return true;
    if (old.rank == 0) return zset_packed_fill(zset, &item, 1);
    if (!fits(old.rank + 1, name.len, zset->packed.len + entry_size(item))) return false;
    replace(zset, old, item);
    set_count_of(zset, old.rank + 1);
    return true;
}

FLATTEN bool zset_packed_fill(Value *zset, const ZsetItem *items, size_t count) {
    size_t bytes = COUNT_BYTES;
    for (size_t i = 0; i < count; i++) {
        bytes += entry_size(items[i]);
        if (!fits(count, items[i].name.len, bytes)) return false;
    }
    char *at = value_splice(zset, 0, 0, bytes) + COUNT_BYTES;
    for (size_t i = 0; i < count; i++) at = put_entry(at, items[i]);
    set_count_of(zset, count);
    return true;
}

void zset_packed_remove_ranks(Value *zset, size_t first, size_t count) {
    size_t left = zset_packed_count(zset->packed) - count;
    if (left == 0) {
        value_splice(zset, 0, zset->packed.len, 0);
        return;
    }
    const char *start = skip_entries(first_entry(zset->packed), first);
    value_splice(zset, (size_t)(start - zset->packed.ptr),
                 (size_t)(skip_entries(start, count) - start), 0);
    set_count_of(zset, left);
}

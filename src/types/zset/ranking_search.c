/* Searching and reading a ranking. */
#include "types/zset/ranking_private.h"

enum { KEYS_PER_LINE = CACHE_LINE / sizeof(uint64_t) };

/* Picks a cache line and then a key in it, by comparisons that do not wait for each other. */
ALWAYS_INLINE unsigned count_keys_below(const Node *node, uint64_t key) {
    unsigned lines = 0, rest = 0;
#pragma GCC unroll 8
    for (size_t i = KEYS_PER_LINE - 1; i < NODE_MAX; i += KEYS_PER_LINE)
        lines += node->keys[i] < key;
    const uint64_t *line = node->keys + (size_t)lines * KEYS_PER_LINE;
#pragma GCC unroll 8
    for (size_t i = 0; i < KEYS_PER_LINE - 1; i++) rest += line[i] < key;
    return lines * KEYS_PER_LINE + rest;
}

/* The first 16 bytes of a name, padded with zeros. Where two of these differ, they order as the
 * names do. */
ALWAYS_INLINE unsigned __int128 name_prefix(Str name) {
    uint64_t first = 0, second = 0;
    if (name.len >= 8) {
        size_t len = MIN(name.len, 16), half_shift = 4 * (16 - len);
        first = load_u64(name.ptr);
        second = load_u64(name.ptr + len - 8) >> half_shift >> half_shift;
    } else if (name.len >= 4) {
        first = load_u32(name.ptr) | (uint64_t)load_u32(name.ptr + name.len - 4)
                                         << 8 * (name.len - 4);
    } else {
        for (size_t i = 0; i < name.len; i++) first |= (uint64_t)(uint8_t)name.ptr[i] << 8 * i;
    }
    return (unsigned __int128)__builtin_bswap64(first) << 64 | __builtin_bswap64(second);
}

/* The first of the entries from `low` up to `high` whose name is not below `name`, or with
 * `or_equal` is above it. Each name may be a cache miss, so it loads those of three halvings at
 * once. */
static NOINLINE unsigned search_names(const Node *node, unsigned low, unsigned high, Str name,
                                      bool or_equal) {
    unsigned __int128 prefix = name_prefix(name);
    for (unsigned stride = 8; stride > 0; stride /= 8) {
        for (unsigned end = low + stride; end <= MIN(high, low + 7 * stride); end += stride)
            table_prefetch_item(node_member(node, end - 1));
        for (unsigned step = 4 * stride; step >= stride; step /= 2) {
            if (low + step > high) continue;
            Str other = member_name(node_member(node, low + step - 1));
            unsigned __int128 other_prefix = name_prefix(other);
            bool is_below = other_prefix < prefix;
            if (other_prefix == prefix) is_below = str_compare(other, name) < or_equal;
            low += step & -(unsigned)is_below;
        }
    }
    return low;
}

/* Records a step through a branch, and returns the child. What lies beyond all goes to the last. */
ALWAYS_INLINE Node *descend(Step *step, Node *node, unsigned index) {
    if (UNLIKELY(node->keys[index] == NO_KEY)) index--;
    *step = (Step){node, index};
    return as_branch(node)->children[index];
}

ALWAYS_INLINE unsigned search_entry(const Node *node, uint64_t key, const Member *member) {
    unsigned index = count_keys_below(node, key);
    if (LIKELY(node->keys[index] != key)) return index;
    return search_names(node, index, count_keys_below(node, key + 1), member_name(member), false);
}

/* In its own leaf, a member is known by its address. */
ALWAYS_INLINE unsigned search_own_leaf(const Node *leaf, uint64_t key, const Member *member) {
    unsigned index = count_keys_below(leaf, key);
    while (leaf->keys[index + 1] == key && node_member(leaf, index) != member) index++;
    DEBUG_ASSERT(leaf->keys[index] == key && node_member(leaf, index) == member);
    return index;
}

void ranking_find(const Ranking *ranking, uint64_t key, const Member *member, bool is_there,
                  Path path) {
    Node *node = ranking->root;
    for (unsigned level = ranking->height; level > 0; level--)
        node = descend(&path[level], node, search_entry(node, key, member));
    path[0] = (Step){node, is_there ? search_own_leaf(node, key, member)
                                    : search_entry(node, key, member)};
}

/* It counts from the nearer end of each node, so the highest are as near as the lowest. */
void ranking_find_rank(const Ranking *ranking, size_t rank, Path path) {
    Node *node = ranking->root;
    size_t total = ranking->count;
    for (unsigned level = ranking->height; level > 0; level--) {
        const size_t *sizes = as_branch(node)->sizes;
        unsigned index = 0;
        if (rank < total / 2) {
            while (rank >= sizes[index]) rank -= sizes[index++];
        } else {
            for (index = node->count; total > rank;) total -= sizes[--index];
            rank -= total;
        }
        total = sizes[index];
        path[level] = (Step){node, index};
        node = as_branch(node)->children[index];
    }
    path[0] = (Step){node, (unsigned)rank};
}

static size_t rank_of_path(const Ranking *ranking, const Path path) {
    size_t rank = path[0].index;
    for (unsigned level = 1; level <= ranking->height; level++) {
        const size_t *sizes = as_branch(path[level].node)->sizes;
        for (unsigned i = 0; i < path[level].index; i++) rank += sizes[i];
    }
    return rank;
}

size_t ranking_rank(const Ranking *ranking, double score, const Member *member) {
    Path path;
    ranking_find(ranking, ranking_key(score), member, true, path);
    return rank_of_path(ranking, path);
}

ALWAYS_INLINE Node *find_leaf(const Ranking *ranking, uint64_t key, Path path) {
    Node *node = ranking->root;
    for (unsigned level = ranking->height; level > 0; level--)
        node = descend(&path[level], node, count_keys_below(node, key));
    return node;
}

size_t ranking_count_below(const Ranking *ranking, double score, bool or_equal) {
    if (!ranking->root) return 0;
    Path path;
    uint64_t key = ranking_key(score) + or_equal;
    Node *leaf = find_leaf(ranking, key, path);
    path[0] = (Step){leaf, count_keys_below(leaf, key)};
    return rank_of_path(ranking, path);
}

size_t ranking_count_below_name(const Ranking *ranking, Str name, bool or_equal) {
    Node *node = ranking->root;
    if (!node) return 0;
    Path path;
    for (unsigned level = ranking->height; level > 0; level--)
        node = descend(&path[level], node, search_names(node, 0, node->count, name, or_equal));
    path[0] = (Step){node, search_names(node, 0, node->count, name, or_equal)};
    return rank_of_path(ranking, path);
}

ALWAYS_INLINE void prefetch_lines(const Node *leaf, size_t from, size_t to) {
#pragma GCC unroll 16
    for (; from < to; from += CACHE_LINE) cache_load((const char *)leaf + from);
}

void ranking_prefetch(const Ranking *ranking, double score, bool with_references) {
    if (ranking->height == 0) return;
    Path path;
    const Node *leaf = find_leaf(ranking, ranking_key(score), path);
    prefetch_lines(leaf, 0, offsetof(Node, refs));
    if (with_references) prefetch_lines(leaf, offsetof(Node, refs), sizeof(Node));
}

void ranking_read(const Ranking *ranking, size_t first, size_t count, double *scores,
                  const Member **members) {
    for (size_t done = 0; done < count;) {
        Path path;
        ranking_find_rank(ranking, first + done, path);
        const Node *leaf = path[0].node;
        for (size_t i = path[0].index; i < leaf->count && done < count; i++, done++) {
            scores[done] = ranking_score(leaf->keys[i]);
            members[done] = node_member(leaf, i);
        }
    }
}

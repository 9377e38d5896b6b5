/* Changing a ranking. */
#include "types/zset/ranking_private.h"

/* With less room than this in a neighbour, sharing would soon have to be done again. */
enum { WORTH_SHARING = 4 };

static size_t node_bytes(unsigned level) { return level ? sizeof(Branch) : sizeof(Node); }

static Node *node_create(Ranking *ranking, unsigned level) {
    Node *node = heap_alloc(node_bytes(level));
    ranking->bytes += node_bytes(level);
    memset(node->keys, 0xff, sizeof node->keys);
    node->count = 0;
    return node;
}

static void node_free(Ranking *ranking, Node *node, unsigned level) {
    heap_free(node, node_bytes(level));
    ranking->bytes -= node_bytes(level);
}

ALWAYS_INLINE void move_entries(Step to, Step from, size_t count, unsigned level) {
    memmove(to.node->keys + to.index, from.node->keys + from.index, count * sizeof(uint64_t));
    memmove(to.node->refs + (size_t)to.index * REF_BYTES,
            from.node->refs + (size_t)from.index * REF_BYTES, count * REF_BYTES);
    if (level == 0) return;
    Branch *target = as_branch(to.node), *source = as_branch(from.node);
    memmove(target->children + to.index, source->children + from.index, count * sizeof(Node *));
    memmove(target->sizes + to.index, source->sizes + from.index, count * sizeof(size_t));
}

ALWAYS_INLINE void open_gap(Step at, unsigned count, unsigned level) {
    move_entries((Step){at.node, at.index + count}, at, at.node->count - at.index, level);
    at.node->count += count;
}

ALWAYS_INLINE void close_gap(Step at, unsigned count, unsigned level) {
    Node *node = at.node;
    node->count -= count;
    move_entries(at, (Step){node, at.index + count}, node->count - at.index, level);
    for (unsigned i = 0; i < count; i++) node->keys[node->count + i] = NO_KEY;
}

static Node *child_at(Step step) { return as_branch(step.node)->children[step.index]; }

static size_t *size_at(Step step) { return &as_branch(step.node)->sizes[step.index]; }

static Step beside(Step step, int distance) { return (Step){step.node, step.index + distance}; }

static void copy_separator(Step step) {
    const Node *child = child_at(step);
    step.node->keys[step.index] = child->keys[child->count - 1];
    node_set_member(step.node, step.index, node_member(child, child->count - 1));
}

/* For when the last entry of the path's node at `level` may have changed. */
static void copy_separators_up(const Ranking *ranking, const Path path, unsigned level) {
    while (++level <= ranking->height) {
        copy_separator(path[level]);
        if (path[level].index + 1 < path[level].node->count) return;
    }
}

/* Works out all that a branch knows of a child, which is at `level`. */
static void describe_child(Step step, unsigned level) {
    Node *child = child_at(step);
    size_t size = level ? 0 : child->count;
    for (unsigned i = 0; level && i < child->count; i++) size += as_branch(child)->sizes[i];
    *size_at(step) = size;
    copy_separator(step);
}

/* Moves entries between a child at `level` and the next, so that the first has `left_count`. If
 * that is all of them, the second goes. */
static void share(Ranking *ranking, Step step, unsigned level, unsigned left_count) {
    Node *left = child_at(step), *right = child_at(beside(step, 1));
    if (left_count > left->count) {
        unsigned moved = left_count - left->count;
        move_entries((Step){left, left->count}, (Step){right, 0}, moved, level);
        left->count = left_count;
        close_gap((Step){right, 0}, moved, level);
    } else {
        unsigned moved = left->count - left_count;
        open_gap((Step){right, 0}, moved, level);
        move_entries((Step){right, 0}, (Step){left, left_count}, moved, level);
        close_gap((Step){left, left_count}, moved, level);
    }
    describe_child(step, level);
    if (right->count > 0) {
        describe_child(beside(step, 1), level);
        return;
    }
    node_free(ranking, right, level);
    close_gap(beside(step, 1), 1, level + 1);
}

/* A leaf's count is known without loading the leaf. */
static unsigned child_count(Step step, unsigned level) {
    return level ? child_at(step)->count : (unsigned)*size_at(step);
}

/* Of the two pairs of neighbours that a child is in, the first of the emptier, and its count. */
static unsigned pick_pair(Step *step, unsigned level) {
    unsigned before = step->index > 0 ? child_count(beside(*step, -1), level) : UINT32_MAX;
    unsigned after =
        step->index + 1 < step->node->count ? child_count(beside(*step, 1), level) : UINT32_MAX;
    unsigned own = child_count(*step, level);
    step->index -= before < after;
    return own + MIN(before, after);
}

static void split(Ranking *ranking, Step step, unsigned level) {
    open_gap(beside(step, 1), 1, level + 1);
    as_branch(step.node)->children[step.index + 1] = node_create(ranking, level);
    share(ranking, step, level, NODE_MAX / 2);
}

static void split_root(Ranking *ranking) {
    ASSERT(ranking->height + 1 < MAX_LEVELS);
    Node *root = node_create(ranking, ranking->height + 1);
    root->count = 1;
    as_branch(root)->children[0] = ranking->root;
    split(ranking, (Step){root, 0}, ranking->height++);
    ranking->root = root;
}

/* One step towards room in the path's leaf, which is full. It leaves the path out of date. */
static NOINLINE void make_room(Ranking *ranking, const Path path) {
    for (unsigned level = 0; level < ranking->height; level++) {
        Step parent = path[level + 1], pair = parent;
        unsigned total = pick_pair(&pair, level);
        if (total + WORTH_SHARING <= 2 * NODE_MAX) share(ranking, pair, level, total / 2);
        else if (parent.node->count < NODE_MAX) split(ranking, parent, level);
        else continue;
        return;
    }
    split_root(ranking);
}

static void find_end(const Ranking *ranking, Path path) {
    Node *node = ranking->root;
    for (unsigned level = ranking->height; level > 0; level--) {
        path[level] = (Step){node, node->count - 1};
        node = child_at(path[level]);
    }
    path[0] = (Step){node, node->count};
}

/* Tells the branches above that the path's leaf has `count` new entries at the path's place. */
ALWAYS_INLINE void note_added(Ranking *ranking, const Path path, unsigned count) {
    ranking->count += count;
    for (unsigned level = 1; level <= ranking->height; level++) *size_at(path[level]) += count;
    if (path[0].index + count == path[0].node->count) copy_separators_up(ranking, path, 0);
}

void ranking_insert(Ranking *ranking, double score, const Member *member) {
    if (UNLIKELY(!ranking->root)) ranking->root = node_create(ranking, 0);
    uint64_t key = ranking_key(score);
    Path path;
    for (;; make_room(ranking, path)) {
        ranking_find(ranking, key, member, false, path);
        if (LIKELY(path[0].node->count < NODE_MAX)) break;
    }
    Step at = path[0];
    open_gap(at, 1, 0);
    at.node->keys[at.index] = key;
    node_set_member(at.node, at.index, member);
    note_added(ranking, path, 1);
}

void ranking_append(Ranking *ranking, const double *scores, const Member *const *members,
                    size_t count) {
    for (size_t done = 0; done < count;) {
        if (!ranking->root) ranking->root = node_create(ranking, 0);
        Path path;
        find_end(ranking, path);
        Node *leaf = path[0].node;
        if (leaf->count == NODE_MAX) {
            make_room(ranking, path);
            continue;
        }
        for (; done < count && leaf->count < NODE_MAX; done++) {
            leaf->keys[leaf->count] = ranking_key(scores[done]);
            node_set_member(leaf, leaf->count++, members[done]);
        }
        note_added(ranking, path, leaf->count - path[0].index);
    }
}

/* Refills the path's leaf from a neighbour, and then any branch that a merger has left too small.
 */
static NOINLINE void refill(Ranking *ranking, Path path) {
    unsigned level = 0;
    for (; level < ranking->height && path[level].node->count < NODE_MIN; level++) {
        Step pair = path[level + 1];
        unsigned total = pick_pair(&pair, level);
        share(ranking, pair, level, total <= NODE_MAX ? total : total / 2);
    }
    copy_separators_up(ranking, path, level);

    Node *root = ranking->root;
    if (root->count > (ranking->height > 0)) return;
    ranking->root = ranking->height ? child_at((Step){root, 0}) : NULL;
    node_free(ranking, root, ranking->height);
    if (ranking->height) ranking->height--;
}

ALWAYS_INLINE void remove_at(Ranking *ranking, Path path, unsigned count) {
    Step at = path[0];
    close_gap(at, count, 0);
    ranking->count -= count;
    for (unsigned level = 1; level <= ranking->height; level++) *size_at(path[level]) -= count;
    if (UNLIKELY(at.node->count < NODE_MIN)) refill(ranking, path);
    else if (at.index == at.node->count) copy_separators_up(ranking, path, 0);
}

void ranking_remove(Ranking *ranking, double score, const Member *member) {
    Path path;
    ranking_find(ranking, ranking_key(score), member, true, path);
    remove_at(ranking, path, 1);
}

size_t ranking_take(Ranking *ranking, size_t first, size_t limit,
                    const Member *members[RANKING_LEAF_MAX]) {
    Path path;
    ranking_find_rank(ranking, first, path);
    unsigned count = (unsigned)MIN(limit, path[0].node->count - path[0].index);
    for (unsigned i = 0; i < count; i++) members[i] = node_member(path[0].node, path[0].index + i);
    remove_at(ranking, path, count);
    return count;
}

size_t ranking_compact(Ranking *ranking, size_t first, RankingRelocate *relocate, void *context) {
    Path path;
    ranking_find_rank(ranking, first, path);
    Node **link = &ranking->root;
    for (unsigned level = ranking->height;; level--) {
        path[level].node = *link = heap_relocate(*link);
        if (level == 0) break;
        link = &as_branch(*link)->children[path[level].index];
    }
    Node *leaf = *link;
    for (unsigned i = 0; i < leaf->count; i++)
        if (heap_should_move(node_member(leaf, i))) table_prefetch_item(node_member(leaf, i));
    for (unsigned i = 0; i < leaf->count; i++)
        node_set_member(leaf, i, relocate(node_member(leaf, i), context));
    copy_separators_up(ranking, path, 0);
    return first - path[0].index + leaf->count;
}

bool ranking_dismantle(Ranking *ranking) {
    for (unsigned freed = 0; ranking->root && freed < NODE_MAX; freed++) {
        Node *parent = NULL, *node = ranking->root;
        unsigned level = ranking->height;
        for (; level > 0 && node->count > 0; level--) {
            parent = node;
            node = child_at((Step){node, node->count - 1});
        }
        node_free(ranking, node, level);
        if (parent) parent->count--;
        else ranking->root = NULL;
    }
    return ranking->root != NULL;
}

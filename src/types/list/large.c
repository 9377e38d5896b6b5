/* The large form of a list: a deque of chunks, kept in the tree of tree.h.
 *
 * The chunk at an end has room to push into, and a pop only moves a mark. That room is in
 * proportion to the list, so a short list stays tight and a long one gets a whole chunk at a time.
 * Chunks in the middle fit exactly, and a change there builds a new one. */
#include "types/list/large.h"

#include "base/heap.h"
#include "types/packed.h"

enum {
    ROOM_SHARE = 16,          /* an end gets room for this fraction of the items */
    DROP_AT_ONCE_ITEMS = 256, /* more are freed in steps */
    STEP_PIECES = 32,         /* a step ends after this many pieces, */
    STEP_PAYLOAD = 128 * KIB, /* or after this many bytes of items */
    SAVE_STEP_ITEMS = 256,
    LONG_LIST_ITEMS = 16 * 1024,
};

static const Room NO_ROOM = {0};

/* ---- The whole ---- */

static LargeList *create(Branch root);

static bool dismantle(Large *large, UNUSED uint64_t *cursor) {
    Branch *root = &((LargeList *)large)->root;
    for (size_t i = 0, bytes = 0; root->piece; i++) {
        if (i == STEP_PIECES || bytes >= STEP_PAYLOAD) return true;
        Path path;
        tree_open_garbage(root, STEP_PAYLOAD, &path);
        bytes += branch_bytes(path_end(&path));
        tree_delete(&path);
    }
    heap_free_pinned(large);
    return false;
}

static bool compact(Large *large, uint64_t *cursor) {
    Branch *root = &((LargeList *)large)->root;
    size_t index = *cursor;
    for (size_t i = 0, payload = 0; index < root->count; i++) {
        if (i == STEP_PIECES || payload >= STEP_PAYLOAD) break;
        payload += tree_relocate(root, &index).payload;
    }
    *cursor = index;
    return index < root->count;
}

static Large *copy(const Large *large) {
    return &create(tree_copy(((const LargeList *)large)->root))->large;
}

static size_t memory(const Large *large) {
    size_t items = branch_bytes(&((const LargeList *)large)->root);
    return sizeof(LargeList) + sizeof(Chunk) + items + items / 64;
}

static LargeList *create(Branch root) {
    static const LargeKind kind = {dismantle, compact, copy, .memory = memory};
    LargeList *list = large_create(&kind, sizeof *list);
    list->root = root;
    return list;
}

LargeList *large_list_create(Run run) {
    return create(run.count ? chunk_create(&run, 1, NO_ROOM) : (Branch){0});
}

static LargeList *snapshot(const LargeList *list) {
    if (list->root.piece) list->root.piece->shares++;
    return create(list->root);
}

/* Replaces the path's chunk with one of these runs, which may lie in it, or with two if they are
 * too much for one. */
static void rebuild(const Path *path, const Run *runs, size_t count, Room room) {
    Chunk *old = branch_chunk(path_end(path));
    Branch branches[2] = {chunk_create(runs, count, room)};
    chunk_free(old);
    Chunk *whole = branch_chunk(&branches[0]);
    Run run = chunk_run(whole);
    bool splits = run.count > RUN_MAX_ITEMS || run_size(run) > RUN_MAX_BYTES;
    if (splits) {
        size_t half = 1; /* by bytes, so that each side is sure to fit */
        while (run_size(run_head(run, half)) < run_size(run) / 2) half++;
        Run halves[] = {run_head(run, half), run_skip(run, half)};
        for (size_t i = 0; i < 2; i++) branches[i] = chunk_create(&halves[i], 1, NO_ROOM);
        chunk_free(whole);
    }
    tree_replace(path, branches, splits ? 2 : 1);
}

/* ---- The ends ---- */

ALWAYS_INLINE Chunk *open_end(LargeList *list, ListEnd end, Path *path) {
    return tree_open(&list->root, end == LIST_HEAD ? 0 : list->root.count - 1, path);
}

/* Room for as many more items like those of `run` as suit the list and fit in a chunk. */
static Room room_for(const LargeList *list, ListEnd end, size_t count, size_t len) {
    size_t typical = (len + count - 1) / count;
    size_t slots = MIN(list->root.count / ROOM_SHARE + 2, RUN_MAX_ITEMS - count);
    slots = MIN(slots, (RUN_MAX_BYTES - count - len) / (typical + 1));
    return (Room){end, slots, slots * typical};
}

static bool is_worth_growing(Run run) {
    return run.count < RUN_MAX_ITEMS / 8 * 7 && run_size(run) < RUN_MAX_BYTES / 8 * 7;
}

/* Pushes where the chunk at that end has no room. */
static NOINLINE void push_with_room(LargeList *list, ListEnd end, const Path *path, Run item) {
    Chunk *chunk = branch_chunk(path_end(path));
    Run old = chunk_run(chunk);
    size_t near = end == LIST_TAIL, far = !near;
    if (is_worth_growing(old)) {
        Run runs[2];
        runs[near] = item;
        runs[far] = old;
        rebuild(path, runs, 2, room_for(list, end, old.count + 1, old.len + item.len));
        return;
    }
    Branch branches[2];
    branches[near] = chunk_create(&item, 1, room_for(list, end, 1, item.len));
    branches[far] = *path_end(path);
    if (chunk->slots + chunk->capacity - run_size(old) > RUN_MAX_BYTES / 128) {
        branches[far] = chunk_create(&old, 1, NO_ROOM);
        chunk_free(chunk);
    }
    tree_replace(path, branches, 2);
}

ALWAYS_INLINE bool has_room(const Chunk *chunk, ListEnd end, size_t len) {
    if (end == LIST_HEAD) return chunk->first_slot > 0 && chunk->first_byte >= len;
    return chunk->first_slot + chunk->count < chunk->slots &&
           chunk->first_byte + chunk->len + len <= chunk->capacity;
}

void large_list_push(LargeList *list, ListEnd end, Str item) {
    RunOfOne storage;
    Run one = run_of_one(&storage, item);
    if (UNLIKELY(!list->root.piece)) {
        list->root = chunk_create(&one, 1, room_for(list, end, 1, one.len));
        return;
    }
    Path path;
    Chunk *chunk = open_end(list, end, &path);
    if (UNLIKELY(!has_room(chunk, end, one.len))) {
        push_with_room(list, end, &path, one);
        return;
    }
    size_t slot = end == LIST_HEAD ? --chunk->first_slot : chunk->first_slot + chunk->count;
    size_t byte = end == LIST_HEAD ? chunk->first_byte -= one.len : chunk->first_byte + chunk->len;
    chunk->count++;
    chunk->len += one.len;
    chunk->has_stubs |= one.has_stubs;
    chunk->data[slot] = storage.size;
    tree_adjust(&path, 1, (ptrdiff_t)item.len);
    str_copy((char *)chunk->data + chunk->slots + byte, (Str){one.bytes, one.len});
}

/* A run of as many of the items as fit in one chunk with `other`. */
static FLATTEN Run run_of_many(RunBuffer *buffer, const Str *items, size_t count, Run other) {
    Run run = {buffer->sizes, buffer->bytes, 0, 0, false};
    size_t room = RUN_MAX_BYTES - run_size(other);
    for (count = MIN(count, RUN_MAX_ITEMS - other.count); run.count < count; run.count++) {
        Str item = items[run.count];
        if (run_size(run) + 1 + (item.len < RUN_APART ? item.len : sizeof(Stub)) > room) break;
        RunOfOne storage;
        Run one = run_of_one(&storage, item);
        buffer->sizes[run.count] = storage.size;
        str_copy(buffer->bytes + run.len, (Str){one.bytes, one.len});
        run.len += one.len;
        run.has_stubs |= one.has_stubs;
    }
    return run;
}

NOINLINE void large_list_append(LargeList *list, const Str *items, size_t count) {
    if (!list->root.piece && count > 0) {
        large_list_push(list, LIST_TAIL, *items++);
        count--;
    }
    for (size_t done = 0; done < count;) {
        Path path;
        RunBuffer buffer;
        Run old = chunk_run(open_end(list, LIST_TAIL, &path));
        bool grows = is_worth_growing(old);
        Run run = run_of_many(&buffer, items + done, count - done, grows ? old : (Run){0});
        if (grows) rebuild(&path, (Run[]){old, run}, 2, NO_ROOM);
        else tree_replace(&path, (Branch[]){*path_end(&path), chunk_create(&run, 1, NO_ROOM)}, 2);
        done += run.count;
    }
}

/* Drops whole pieces, and returns how many items of the next chunk are left to drop. */
static NOINLINE size_t drop_pieces(LargeList *list, ListEnd end, size_t count) {
    /* While a snapshot shares them, dropping pieces frees nothing. It is dismantled in steps. */
    LargeList *garbage = count > DROP_AT_ONCE_ITEMS ? snapshot(list) : NULL;
    while (count > 0) {
        Path path;
        tree_open_end(&list->root, end, count, &path);
        if (path_end(&path)->count > count) break;
        count -= path_end(&path)->count;
        tree_delete(&path);
    }
    if (garbage) large_free(&garbage->large);
    return count;
}

static NOINLINE void tighten(const Path *path) {
    Run run = chunk_run(branch_chunk(path_end(path)));
    rebuild(path, &run, 1, NO_ROOM);
}

void large_list_drop(LargeList *list, ListEnd end, size_t count) {
    Path path;
    Chunk *chunk = open_end(list, end, &path);
    if (UNLIKELY(count >= chunk->count)) {
        count = drop_pieces(list, end, count);
        if (count == 0) return;
        chunk = open_end(list, end, &path);
    }
    Run dropped = run_end(chunk_run(chunk), end, count);
    tree_adjust(&path, -(ptrdiff_t)count, -(ptrdiff_t)run_payload(dropped));
    run_release(dropped);
    chunk->count -= dropped.count;
    chunk->len -= dropped.len;
    if (end == LIST_HEAD) {
        chunk->first_slot += dropped.count;
        chunk->first_byte += dropped.len;
    }
    size_t spare_slots = chunk->slots - chunk->count;
    if (UNLIKELY(spare_slots > 2 * (list->root.count / ROOM_SHARE + 4))) tighten(&path);
}

/* ---- The middle ---- */

void large_list_put(LargeList *list, size_t index, bool replaces, Str item) {
    Path path;
    Run run = chunk_run(tree_open(&list->root, index, &path));
    Run rest = run_skip(run, path.index), replaced = run_head(rest, replaces);
    if (replaces && item.len < RUN_APART && rest.sizes[0] == item.len) {
        str_copy((char *)rest.bytes, item);
        return;
    }
    run_release(replaced);
    RunOfOne storage;
    Run runs[] = {run_head(run, path.index), run_of_one(&storage, item), run_skip(rest, replaces)};
    rebuild(&path, runs, COUNT_OF(runs), NO_ROOM);
}

/* Makes one chunk of the two that meet before the item at `index`, if it would be far from full. */
static void merge_at(LargeList *list, size_t index) {
    if (index == 0 || index == list->root.count) return;
    size_t places[] = {index - 1, index};
    Run runs[] = {tree_find(&list->root, &places[0]), tree_find(&list->root, &places[1])};
    if (places[1] > 0 || runs[0].count + runs[1].count > RUN_MAX_ITEMS / 4 * 3 ||
        run_size(runs[0]) + run_size(runs[1]) > RUN_MAX_BYTES / 4 * 3)
        return;
    Path path;
    Chunk *second = tree_open(&list->root, index, &path);
    tree_replace(&path, NULL, 0);
    runs[0] = chunk_run(tree_open(&list->root, index - 1, &path));
    runs[1] = chunk_run(second);
    rebuild(&path, runs, 2, NO_ROOM);
    chunk_free(second);
}

void large_list_remove(LargeList *list, size_t start, const RunMatches *matches, ListEnd from) {
    Path path;
    Run run = chunk_run(tree_open(&list->root, start, &path));
    if (matches->count == run.count) {
        tree_delete(&path);
        return;
    }
    RunBuffer buffer;
    run = run_without(run, matches, from, &buffer);
    rebuild(&path, &run, 1, NO_ROOM);
    /* Only with the side that the search has been through, so that it can go on at a boundary. */
    merge_at(list, from == LIST_HEAD ? start : start + run.count);
}

/* ---- Prefetching and saving ---- */

static void prefetch_bytes(const void *start, size_t len) { packed_prefetch((Str){start, len}); }

/* Each stage goes down one piece. The last two are for the chunk's sizes and for the item. */
bool list_prefetch(Prefetch *prefetch, int64_t index) {
    const Branch *branch = prefetch->pointers[0];
    uint64_t *within = &prefetch->words[0], *has_sizes = &prefetch->words[1];
    if (prefetch->stage == 0) {
        branch = &((const LargeList *)prefetch->large)->root;
        *within = index < 0 ? branch->count + (uint64_t)index : (uint64_t)index;
        if (*within >= branch->count) return false;
    } else if (branch->piece->width) {
        branch = node_find(branch_node(branch), branch->count, within);
    } else {
        Run run = chunk_run(branch_chunk(branch));
        if (!(*has_sizes)++ && *within > 0 && *within < run.count - 1) {
            prefetch_bytes(run.sizes, run.count);
            return true;
        }
        prefetch_bytes(run.bytes + run_offset(run, *within), CACHE_LINE + 1);
        return false;
    }
    prefetch_bytes(branch->piece, CACHE_LINE + 1);
    prefetch->pointers[0] = branch;
    return true;
}

/* There is room for few very long lists, so their ends are likely to be in the cache already. */
bool list_prefetch_end(Prefetch *prefetch, ListEnd end) {
    return ((const LargeList *)prefetch->large)->root.count < LONG_LIST_ITEMS &&
           list_prefetch(prefetch, end == LIST_HEAD ? 0 : -1);
}

ListSave *list_save_begin(const Value *list) { return snapshot((const LargeList *)list->large); }

/* What has been saved is dropped, so that the list need no longer copy it. */
bool list_save_step(ListSave *save, ListSink *sink, void *context) {
    Str items[SAVE_STEP_ITEMS];
    size_t available = MIN(save->root.count, COUNT_OF(items)), count = 0;
    list_read(&(Value){.large = &save->large}, 0, available, items);
    for (size_t payload = 0; count < available && payload < STEP_PAYLOAD; count++) {
        sink(items[count], context);
        payload += items[count].len;
    }
    if (count == save->root.count) {
        list_save_cancel(save);
        return false;
    }
    large_list_drop(save, LIST_HEAD, count);
    return true;
}

void list_save_cancel(ListSave *save) { large_free(&save->large); }

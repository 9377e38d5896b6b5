/* Linear hashing, with exactly as many buckets as nodes. */
#include "types/index.h"

#include "base/mem.h"

enum { MIN_CAPACITY = 8 };

static size_t top_bit(size_t number) { return 1UL << (63 - __builtin_clzl(number)); }

static IndexNode **bucket_for(const Index *index, uint64_t hash) {
    size_t half = top_bit(index->count), at = hash & (2 * half - 1);
    return &index->buckets[at < index->count ? at : at - half];
}

static void link_all(Index *index, IndexNode *node) {
    for (IndexNode *next; node; node = next) {
        IndexNode **bucket = bucket_for(index, node->hash);
        next = node->next;
        node->next = *bucket;
        *bucket = node;
    }
}

static void set_capacity(Index *index, size_t capacity) {
    index->buckets = mem_resize_array(index->buckets, capacity, sizeof(IndexNode *));
    index->capacity = capacity;
}

IndexNode *index_first(const Index *index, uint64_t hash) {
    return index->count ? *bucket_for(index, hash) : NULL;
}

static void prefetch_along(IndexNode *const *link, int step) {
    for (; step > 0 && *link; step--) link = &(*link)->next;
    cache_load(link);
}

void index_prefetch(const Index *index, uint64_t hash, int step) {
    if (index->count == 0) return;
    prefetch_along(bucket_for(index, hash), step);
    prefetch_along(&index->buckets[index->count - top_bit(index->count)], step); /* to be split */
    prefetch_along(&index->buckets[index->count - 1], step);                     /* to be merged */
}

void index_add(Index *index, IndexNode *node, uint64_t hash) {
    if (index->count == index->capacity) set_capacity(index, MAX(2 * index->count, MIN_CAPACITY));
    size_t added = index->count++;
    index->buckets[added] = NULL;
    *node = (IndexNode){.hash = hash};
    if (added > 0) { /* the new bucket takes its share of an older one's nodes */
        node->next = index->buckets[added - top_bit(added)];
        index->buckets[added - top_bit(added)] = NULL;
    }
    link_all(index, node);
}

void index_remove(Index *index, IndexNode *node) {
    IndexNode **link = bucket_for(index, node->hash);
    while (*link != node) link = &(*link)->next;
    *link = node->next;
    if (--index->count == 0) {
        mem_free(index->buckets);
        *index = (Index){0};
        return;
    }
    link_all(index, index->buckets[index->count]);
    if (index->count < index->capacity / 4) set_capacity(index, index->capacity / 2);
}

/* The Space-Saving algorithm of Metwally, Agrawal and El Abbadi. A new name takes over the counter
 * with the least count, and inherits that count, since so much of its own may have gone unseen. The
 * counters are in a heap by count, and in an index by name. */
#include "types/topk.h"

#include <stdlib.h>

#include "base/mem.h"
#include "types/index.h"

typedef struct {
    IndexNode by_name;
    uint64_t count, inherited;
    size_t place; /* in the heap */
    size_t name_len;
    Buf head;
} Counter;

struct TopK {
    size_t capacity;
    uint64_t total;
    Index by_name;
    Counter **heap; /* the least first. Those that have yet to be used count as 0 */
    Counter counters[];
};

TopK *topk_create(size_t capacity) {
    TopK *top = mem_zalloc(sizeof *top + capacity * sizeof(Counter));
    top->capacity = capacity;
    top->heap = mem_resize_array(NULL, capacity, sizeof(Counter *));
    for (size_t i = 0; i < capacity; i++) (top->heap[i] = &top->counters[i])->place = i;
    return top;
}

/* An empty name's head has memory too. */
static bool is_used(const Counter *counter) { return counter->head.ptr != NULL; }

void topk_free(TopK *top) {
    if (!top) return;
    for (Counter *counter = top->counters; counter < top->counters + top->capacity; counter++) {
        if (is_used(counter)) index_remove(&top->by_name, &counter->by_name);
        buf_free(&counter->head);
    }
    mem_free(top->heap);
    mem_free(top);
}

static Counter *find(const TopK *top, Key key) {
    for (IndexNode *node = index_first(&top->by_name, key.hash); node; node = node->next) {
        Counter *counter = CONTAINER_OF(node, Counter, by_name);
        if (node->hash == key.hash && counter->name_len == key.name.len &&
            str_equal(buf_str(&counter->head), str_head(key.name, TOPK_NAME_BYTES)))
            return counter;
    }
    return NULL;
}

static Counter *take_over_least(TopK *top, Key key) {
    Counter *counter = top->heap[0];
    if (is_used(counter)) index_remove(&top->by_name, &counter->by_name);
    index_add(&top->by_name, &counter->by_name, key.hash);
    counter->inherited = counter->count;
    counter->name_len = key.name.len;
    counter->head.len = 0;
    buf_reserve(&counter->head, 1);
    buf_append(&counter->head, str_head(key.name, TOPK_NAME_BYTES));
    return counter;
}

static void sink(TopK *top, Counter *counter) {
    Counter **heap = top->heap;
    size_t place = counter->place;
    for (size_t child; (child = 2 * place + 1) < top->capacity; place = child) {
        if (child + 1 < top->capacity && heap[child + 1]->count < heap[child]->count) child++;
        if (heap[child]->count >= counter->count) break;
        (heap[place] = heap[child])->place = place;
    }
    (heap[place] = counter)->place = place;
}

void topk_add(TopK *top, Key key, uint64_t weight) {
    if (weight == 0) return;
    Counter *counter = find(top, key);
    if (!counter) counter = take_over_least(top, key);
    counter->count += weight;
    top->total += weight;
    sink(top, counter);
}

/* The heap keeps its order. */
void topk_halve(TopK *top) {
    top->total /= 2;
    for (Counter *counter = top->counters; counter < top->counters + top->capacity; counter++) {
        counter->count /= 2;
        counter->inherited /= 2;
    }
}

uint64_t topk_total(const TopK *top) { return top->total; }

static int compare_items(const void *left, const void *right) {
    const TopItem *a = left, *b = right;
    return a->weight == b->weight ? str_compare(a->head, b->head) : a->weight < b->weight ? 1 : -1;
}

TopItem *topk_list(const TopK *top, size_t *count) {
    TopItem *items = mem_resize_array(NULL, top->capacity, sizeof *items);
    *count = 0;
    for (const Counter *each = top->counters; each < top->counters + top->capacity; each++)
        if (each->count > each->inherited)
            items[(*count)++] =
                (TopItem){buf_str(&each->head), each->name_len, each->count - each->inherited};
    qsort(items, *count, sizeof *items, compare_items);
    return items;
}

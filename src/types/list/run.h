/* A run of list items: a byte for the size of each, and elsewhere their bytes, end to end. Both
 * forms of a list are made of runs.
 *
 * With the sizes on their own an item costs one byte, a run reads as easily backwards as forwards,
 * and an item is found by adding up sizes, eight at a time. An item too long for such a size lies
 * apart, in a block of its own, and the run holds a stub. So a run is short, whatever its items. */
#pragma once

#include "types/list/list.h"

/* With a header, a run stays within the sizes that the heap rounds finely. */
enum { RUN_MAX_ITEMS = 512, RUN_MAX_BYTES = 4 * KIB - 32, RUN_APART = UINT8_MAX };

/* It borrows its memory. */
typedef struct {
    const uint8_t *sizes; /* RUN_APART for a stub */
    const char *bytes;
    uint32_t count, len;
    bool has_stubs; /* may be true of a run that has none */
} Run;

typedef struct __attribute__((packed)) {
    struct ApartItem *block;
    size_t len;
} Stub;

/* Where a run of one item is kept. */
typedef struct {
    uint8_t size;
    Stub stub;
} RunOfOne;

/* A long item is copied to a block, and the run then holds a share of it. */
Run run_of_one(RunOfOne *storage, Str item);

/* The bytes that it takes, sizes included. */
static inline size_t run_size(Run run) { return (size_t)run.count + run.len; }

/* The sum of the items' lengths. */
size_t run_payload(Run run);

/* Where the item at `index` begins among the bytes. `index` may be the count. */
size_t run_offset(Run run, size_t index);

/* The first `count` items, all but those, and the `count` items at an end. */
Run run_head(Run run, size_t count);
Run run_skip(Run run, size_t count);
Run run_end(Run run, ListEnd end, size_t count);

Str run_item(Run run, size_t index);
void run_read(Run run, size_t start, size_t count, Str *items);

typedef struct {
    size_t count;
    uint16_t indexes[RUN_MAX_ITEMS];
} RunMatches;

/* Finds up to `most` items equal to `item`, and lists them in the order in which it met them. */
void run_match(Run run, Str item, ListEnd from, size_t most, RunMatches *matches);

typedef struct {
    uint8_t sizes[RUN_MAX_ITEMS];
    char bytes[RUN_MAX_BYTES];
} RunBuffer;

/* Copies the run without what run_match found from that end, and releases those items. */
Run run_without(Run run, const RunMatches *matches, ListEnd from, RunBuffer *buffer);

/* A block that lies apart counts the stubs that share it, and goes with the last. */
void run_retain(Run run);
void run_release(Run run);
/* Passes the blocks that nothing else shares through heap_relocate, and mends their stubs. */
void run_relocate(Run run);

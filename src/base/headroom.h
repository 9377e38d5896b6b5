/* How much more memory the process can take before it fails to allocate or is killed. The limits
 * are the machine's memory, the cgroup's, and that on address space. For the executor's thread
 * only. */
#pragma once

#include "base/core.h"

/* The lowest of the limits. */
size_t headroom_limit(void);

/* Call after any fork. Until then there is room for anything. */
void headroom_start(void);
/* Call often: memory also comes and goes in ways that no count shows. */
void headroom_forget(void);

/* What is left, with the reserve. */
size_t headroom_left(void);
/* The same, for the heap's slabs. */
size_t headroom_left_for_slabs(void);

/* Whether the data may grow by so much, and leave a reserve for reads, deletes and saves. */
bool headroom_allows(size_t bytes);
/* A quicker test, which may say no where that would say yes. */
bool headroom_surely_allows(size_t bytes);
/* Like the first, with half of the reserve: for work that is halfway, or that eviction pays for. */
bool headroom_allows_to_finish(size_t bytes);

/* As the system counts it, or 0 if that cannot be read. */
size_t headroom_resident_bytes(void);

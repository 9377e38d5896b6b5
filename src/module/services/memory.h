/* Memory that a module holds. It counts as data, against maxmemory. Safe from any thread. */
#pragma once

#include "base/mem.h"

/* As their namesakes in base/mem.h. What a module will pass to RedisModule_Free comes from here. */
MEM_RESULT void *module_memory_alloc(size_t size);
MEM_RESULT void *module_memory_realloc(void *block, size_t size);
void module_memory_free(void *block);

/* The compiled scripts of EVAL and SCRIPT LOAD, and their interpreter. */
#pragma once

#include "base/chain.h"
#include "exec/call.h"
#include "script/engine.h"
#include "script/sha1.h"

typedef enum { BY_SHA, BY_SOURCE, INDEX_COUNT } ScriptIndex;

typedef struct Script {
    char sha[SHA1_HEX_LEN];
    Str source;     /* with its shebang */
    unsigned flags; /* ScriptFlag */
    int function;   /* in the registry */
    bool has_shortcut;

    /* Private. */
    bool is_loaded;
    size_t bytes;
    Link by_use;
    struct Script *next[INDEX_COUNT];
} Script;

/* Declares the cache's statistics. */
void cache_register(void);

/* It is made when it is first needed. */
Engine *cache_engine(void);

/* A script lasts until the next is added, or the cache is flushed. Finding one counts as a use. */
const Script *cache_find(Str sha);
/* Compiles it, unless it is there already. `is_loaded` for SCRIPT LOAD, whose scripts are kept
 * longer. NULL has been answered. */
const Script *cache_add(Call *call, Str source, bool is_loaded);
void cache_flush(void);

size_t cache_count(void);
/* Its memory outside the interpreter, and the interpreter's. */
size_t cache_own_bytes(void);
size_t cache_engine_bytes(void);

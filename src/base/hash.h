/* The keyed hash behind every table. */
#pragma once

#include "base/str.h"

/* Draws the key, so that nobody outside can predict collisions. Call before any table is filled. */
void hash_init(void);

/* A key that is the same in every run, for tests that must repeat. */
void hash_init_seeded(uint64_t seed);

uint64_t hash_bytes(Str bytes);

/* A name together with its hash, so that the hash is computed once. */
typedef struct {
    Str name;
    uint64_t hash;
} Key;

static inline Key key_named(Str name) { return (Key){name, hash_bytes(name)}; }

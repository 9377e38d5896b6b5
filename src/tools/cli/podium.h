/* The keys with the highest scores. */
#pragma once

#include "base/buf.h"

typedef struct {
    uint64_t score; /* 0 while the step is empty */
    Buf key;
    const char *label;
} PodiumStep;

typedef struct {
    PodiumStep *steps; /* the highest first */
    size_t count;
} Podium;

Podium podium_create(size_t count);
void podium_free(Podium *podium);

/* Returns whether the key has won a step. It is copied, and the label is borrowed. */
bool podium_offer(Podium *podium, Str key, uint64_t score, const char *label);

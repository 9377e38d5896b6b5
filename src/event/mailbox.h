/* A lock-free queue from any number of threads to one loop. Only a letter that finds the box empty
 * rings its bell, so the busier the reader is, the fewer system calls anyone makes. */
#pragma once

#include <stdatomic.h>

#include "event/loop.h"

typedef struct Letter {
    struct Letter *next;
} Letter;

typedef struct {
    _Atomic(Letter *) newest;
    int bell[2];
} Mailbox;

enum { MAILBOX_FDS = 2 };

/* The loop calls `handler` when there may be letters. Sets errno on failure. */
MUST_USE bool mailbox_open(Mailbox *mailbox, Loop *loop, FileHandler *handler, void *context);
void mailbox_close(Mailbox *mailbox, Loop *loop);

/* From any thread. The letter becomes the reader's. */
void mailbox_post(Mailbox *mailbox, Letter *letter);

static inline bool mailbox_is_empty(const Mailbox *mailbox) {
    return !atomic_load_explicit(&mailbox->newest, memory_order_relaxed);
}

/* Takes all the letters, and returns the oldest, or NULL. */
Letter *mailbox_take(Mailbox *mailbox);

/* The keys that one client watches, and whether any has changed. */
#pragma once

#include "base/chain.h"
#include "store/db.h"

/* A zeroed Watchlist is empty and ready. */
typedef struct {
    Chain seats;
    size_t count, bytes;
    bool is_dirty;
} Watchlist;

void watch_add(Watchlist *list, Db *db, Key key);
void watch_clear(Watchlist *list);

/* Also true if a watched key has passed its deadline, deleted yet or not. */
bool watch_check_dirty(Watchlist *list);

void watch_register(void);

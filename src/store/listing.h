/* The keys of one instant that match a pattern, found in slices while the database changes. */
#pragma once

#include "base/clock.h"
#include "store/db.h"

typedef struct Listing Listing;

/* Is given each key once, during listing_continue or when someone else deletes that key. */
typedef void ListingSink(Str key, void *context);

/* The instant is now. The pattern is copied. */
Listing *listing_begin(Db *db, Str pattern, ListingSink *sink, void *context);
/* Returns true when every key has been given. */
bool listing_continue(Listing *listing, Slice slice);
void listing_end(Listing *listing);

/* Modules' values as keys hold them. */
#pragma once

#include "store/entry.h"
#include "types/custom.h"

/* NULL if the record is NULL, or of another type. */
Custom *customs_in(const Record *record);

/* Takes over the value, and puts it in the place of whatever the key holds. */
void customs_set(Entry *entry, Custom *custom, Deadline deadline);

/* A module changes its value without saying so. Call this before it is shown one, so that a running
 * walk takes the value first. It is no change in anyone else's eyes. */
void customs_preserve(Db *db, const Record *record);
/* The same for all of a database's, before a module may drop what they lean on. */
void customs_preserve_all(Db *db);

enum { CUSTOMS_USUAL_SAMPLES = 5 };

/* record_memory, and for a module's value what the module says as well, which may take long. */
size_t customs_weigh(Db *db, const Record *record, size_t samples);

/* Deletes every key of the type. */
void customs_delete_all(const CustomType *type);

/* The key is about to be deleted, and if its value is a module's, nobody need wait for that. */
void customs_unlink_lazily(const Record *record);

/* A replica has drifted once anything but its primary's stream has changed its data: its own
 * clients, eviction, or a command that it has passed over. Its id and offset then no longer name
 * that data, and no other server may go on from them. */
#pragma once

#include "base/core.h"

/* This replica's data is now exactly that of its place in the history. */
void drift_begin(void);
/* Call just before history_lead. If the data has drifted, the history is disowned. */
void drift_end(void);

/* So many of gate_change_count's changes have been the stream's. */
void drift_excuse(uint64_t changes);
/* Meanwhile a module is finishing a command of the stream. So all changes are the stream's, unless
 * the operator allows others. */
void drift_excuse_all(bool excuses);
/* The data differs in some way that the gate has not counted. */
void drift_note(void);

/* Never on a primary. */
bool drift_is_found(void);

/* Whether the operator lets the data differ. A command of the primary that fails is then only
 * logged, and a replica that has drifted may itself still continue after a lost link. */
void drift_allow(bool allowed);
bool drift_is_allowed(void);

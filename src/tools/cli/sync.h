/* The modes that pose as a replica. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

/* --rdb and --functions-rdb. A file gets its name only once it is whole and synced. */
bool sync_fetch(Session *session, const Options *options);

/* --replica: prints the writes that follow the snapshot, for ever. */
bool sync_follow(Session *session, const Options *options);

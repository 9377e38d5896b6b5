/* --hotkeys: the keys with the highest LFU counters. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

bool hot_keys_run(Session *session, const Options *options);

/* The command that the arguments give, or the script that --eval names. */
#pragma once

#include "tools/cli/talk.h"

bool one_shot_run(Talk *talk);

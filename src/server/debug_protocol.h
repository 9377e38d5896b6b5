/* DEBUG PROTOCOL type: a sample reply of each type, against which client libraries test. */
#pragma once

#include "exec/call.h"

void debug_protocol(Call *call);

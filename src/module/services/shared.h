/* Functions that modules offer one another. */
#pragma once

#include "module/module.h"

bool module_uses(const Module *user, const Module *provider);

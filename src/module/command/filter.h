/* Command filters, with which a module sees and changes requests before they are checked. */
#pragma once

#include "module/module.h"

size_t module_filter_count(const Module *module);

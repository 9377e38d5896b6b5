/* Logging for modules. */
#pragma once

#include "module/module.h"

/* `module` may be NULL. A level that is unknown counts as "verbose". Safe from any thread. */
void module_log(const Module *module, const char *level, const char *format, va_list arguments);

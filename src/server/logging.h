/* The settings of the log. */
#pragma once

#include "base/core.h"

void logging_register_settings(void);

/* Puts them into effect, once the configuration is read and `dir` is the working directory.
 * If the log file cannot be written, says so on standard error and fails. */
MUST_USE bool logging_start(void);

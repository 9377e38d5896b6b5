/* The DEBUG command, and the setting that allows it. */
#pragma once

void debug_register(void);

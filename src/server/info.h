/* The INFO command, which prints the registered statistics by section. */
#pragma once

void info_register(void);

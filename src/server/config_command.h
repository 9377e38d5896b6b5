/* The CONFIG command. */
#pragma once

void config_command_register(void);

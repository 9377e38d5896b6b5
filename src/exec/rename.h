/* The rename-command directive. */
#pragma once

void rename_register(void);

/* COMMAND, with which clients read the command table. */
#pragma once

void introspection_register(void);

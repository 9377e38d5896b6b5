/* The data commands. Each family keeps its handlers and its rows of the table in one file. */
#pragma once

/* Adds every family to the command table. */
void commands_register(void);

/* Interrupts a running script every few milliseconds, between two of its instructions. */
#pragma once

#include "script/stack.h"

typedef struct {
    /* Each may raise an error. */
    void (*on_tick)(lua_State *lua);
    void (*on_line)(lua_State *lua, lua_Debug *frame); /* optional: before each line */
} Watcher;

void watchdog_begin(lua_State *lua, Watcher watcher);
void watchdog_end(void);

/* Call whenever the script goes on in another thread. */
void watchdog_follow(lua_State *lua);

/* For a loop in C that a script can make long: ticks if that is due, and so may raise an error.
 * Between scripts it does nothing. */
void watchdog_poll(lua_State *lua);

/* From now until the end, there is a tick before every instruction. */
void watchdog_insist(void);

/* Lua's patterns. Its own matcher cannot be interrupted, and recurses without a limit. */
#pragma once

#include "script/stack.h"

enum { PATTERN_FEW_STEPS = 48 };

typedef struct {
    uint8_t action, repeat;
    uint8_t capture;
    Str text; /* its part of the pattern, or an error */
    /* While matching: a repeat has taken the subject from `from` up to `to`. */
    const char *from, *to;
} PatternStep;

typedef struct {
    enum { PATTERN_OPEN, PATTERN_CLOSED, PATTERN_POSITION } state;
    const char *from, *to;
} PatternCapture;

typedef struct {
    lua_State *lua;
    Str subject;
    PatternStep *steps;
    int capture_count;
    PatternCapture captures[LUA_MAXCAPTURES];
    PatternStep few_steps[PATTERN_FEW_STEPS];
} Pattern;

/* The text ends at its first zero byte, and a `^` at its start is nothing special. The steps of a
 * long one are in a userdata, which is pushed. */
void pattern_compile(Pattern *pattern, lua_State *lua, const char *text, Str subject);

/* Finds the first match that begins between `first` and `last`, both included, and sets the
 * captures. Without one, `ptr` is NULL. A fault in the pattern raises an error only once a match
 * gets that far, as in Lua. */
Str pattern_search(Pattern *pattern, const char *first, const char *last);

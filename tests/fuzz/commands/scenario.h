/* A scenario is text, so that an input that fails can be read. A line is an inline command, or:
 *
 *   @client N    the commands that follow are this client's     @hangup    it disconnects
 *   @wait MS     time passes                                    @jump MS   the wall clock steps
 *   @pace US     see world_set_pace                             @small N   limits on small forms
 *
 * The word ab*500 is 500 bytes of "abab...", 0..300 is the numbers 1 to 300, and #2 is the id of
 * client 2. */
#pragma once

#include "base/buf.h"

/* Puts the commands that would touch files or the network out of reach, of scripts too. */
void scenario_start(void);
/* Plays it, hangs up on every client, and puts the settings back. */
void scenario_play(Str text);

/* The settings that a scenario may change, none of which may alter what a replay gives. Those
 * that @small changes come first. */
extern const char *const scenario_settings[];
enum { SCENARIO_LIMITS = 6, SCENARIO_SETTINGS = 20 };

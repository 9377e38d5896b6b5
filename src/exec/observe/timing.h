/* The time that commands take, and all who want to know: commandstats, latencystats, SLOWLOG, the
 * latency monitor and MONITOR.
 *
 * Reading the cycle counter takes 10 ns, so a client's run of one quick command shares a reading.
 * Whatever could make such a command slow ends the run with it: a long request, a long reply, or
 * CMD_UNEVEN. So a slow run's time is its last command's but for a few µs, and SLOWLOG names that
 * one. */
#pragma once

#include "exec/call.h"

void timing_register(void);
/* Call at start, and whenever the shortest time that interests anyone may have changed. */
void timing_adjust(void);
/* The same, as a setting's `apply`. */
bool timing_apply_setting(Buf *error);

/* ---- Commands from a batch ---- */

/* Returns the counter's reading. */
uint64_t timing_begin(bool has_long_requests);

/* Whether a command that has just run may leave the reading to the next, if that is its like. */
bool timing_may_share(const Command *command);
/* Has the running command's time read as soon as it is over. */
void timing_end_run(void);

/* Books the ticks to the calls of the command that have run since its last booking. Returns true if
 * the last of them must be passed to timing_report. */
MUST_USE bool timing_book(Command *command, uint64_t ticks);
void timing_report(const Call *call, uint64_t ticks);

/* For an attempt that will be made again. */
void timing_book_attempt(Command *command, uint64_t ticks);

/* ---- Other commands ---- */

/* A command of a transaction or a script has run, since the reading `start`. */
void timing_finish_nested(const Call *call, uint64_t start);

/* A blocked command has been tried again since `start`. Returns the ticks that this took. */
uint64_t timing_finish_retry(const Call *call, uint64_t start);
/* It has its answer, and all its attempts took `ticks`. */
void timing_finish_wait(const Call *call, uint64_t ticks);

/* Whether latency-tracking is on. */
bool timing_keeps_histograms(void);

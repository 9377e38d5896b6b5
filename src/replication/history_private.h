/* What the replicas of this server need of its history. */
#pragma once

#include "replication/history.h"
#include "replication/spool.h"

/* The stream, whose positions are offsets of the history, or NULL while there is no backlog. It
 * lacks effects that have yet to be published. */
Spool *history_stream(void);

/* Registers what is called before the stream ends or gets another id. It closes every reader. */
void history_on_break(void (*drop_readers)(void));

/* Whether this server's own effects are the stream. */
bool history_is_leading(void);

/* Sees to it that there is a backlog, and that the stream can be joined at history_now. */
void history_prepare_for_newcomer(void);

/* NULL if one that has the history of that id up to `offset` can go on from the backlog, and
 * otherwise the reason why not. */
const char *history_check_resumption(Str id, int64_t offset);
uint64_t history_backlog_size(void);

/* Adds a command to a primary's stream, and not to its log. */
void history_add_aside(const Str *argv, size_t argc);

/* Brings the stream up to date. Returns whether there is one. */
bool history_settle(void);

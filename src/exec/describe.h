/* One command's row, in the forms in which COMMAND gives it to clients. */
#pragma once

#include "exec/extension.h"

/* An element of COMMAND INFO's array. */
void describe_info(Reply *reply, const Command *command);

/* A name and its value in COMMAND DOCS's map. */
void describe_docs(Reply *reply, const Command *command);

/* A set of the names of KEY_ flags. */
void describe_key_flags(Reply *reply, unsigned flags);

/* ---- Pieces, for the commands of modules ---- */

/* The field "flags" of an argument: bits for optional, multiple and multiple_token. */
void describe_argument_flags(Reply *reply, unsigned flags);

/* Widens the range to the next spec's, if it can. A spec that is no range has a `first` of 0. */
void describe_add_positions(KeyPositions *sum, KeyPositions next);

/* A key spec's field "begin_search": at an index, or with a keyword, from there on. */
void describe_search_start(Reply *reply, const char *keyword, int index);
/* Its field "find_keys". */
void describe_search_count(Reply *reply, int count_index, int first, int step);
void describe_search_range(Reply *reply, int last, int step, int limit);
/* Either, by its name. */
void describe_search_unknown(Reply *reply, const char *step);

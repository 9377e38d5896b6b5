/* "help", from this program's command table, so it needs no server. */
#pragma once

#include "base/str.h"

/* Fills the table, Sentinel's commands included, unless that has been done. */
void help_load_table(void);

static inline bool help_is_asked(Str word) { return str_is(word, "help") || str_is(word, "?"); }

/* The topic is nothing, a command, a subcommand or "@group". Complains if there is no such one. */
bool help_print(const Str *topic, size_t count);

/* The registry of statistics. A subsystem declares each of its own in one row, from which INFO and
 * CONFIG RESETSTAT work. */
#pragma once

#include "base/buf.h"

/* Exactly one of `counter`, `gauge`, `text` and `lines` is set, unless the section is "": such a
 * row is there for its `reset` alone. */
typedef struct {
    const char *section; /* as INFO's heading spells it: "Stats" */
    const char *name;
    uint64_t *counter; /* zeroed by a reset */
    uint64_t (*gauge)(void);
    void (*text)(Buf *out);  /* writes the value */
    void (*lines)(Buf *out); /* writes any number of whole "name:value\r\n" lines */
    void (*reset)(void);     /* optional */
} Stat;

/* The rows must last as long as the process. */
void stats_register(const Stat *rows, size_t count);

/* Appends a section's lines, in the order of their registration. */
void stats_write_section(Buf *out, const char *section);

/* The counter or gauge of that name, which must exist. */
uint64_t stats_value(const char *name);
/* Whether that is the name of a row with a `counter`. */
bool stats_is_counter(Str name);

void stats_reset(void);

/* Writes a name that the server has not chosen, with `_` for what would end it or its line. */
void stats_write_name(Buf *out, const char *name);

/* Writes a size as the "_human" fields give it: "512B", "1.50M". */
void stats_write_human_bytes(Buf *out, uint64_t bytes);

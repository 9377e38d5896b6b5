/* A tool's command line. One row declares a flag, and both parsing and --help work from the rows:
 *
 *     {"-c", "<clients>", "Connections to open.", .integer = &clients, .min = 1, .max = 10000},
 *     {"-a --pass", "<password>", "The password.", .text = &password},
 *     {"--csv", .help = "Writes CSV.", .choice = &format, .constant = FORMAT_CSV},
 */
#pragma once

#include "base/buf.h"

typedef struct {
    const char *names;    /* one, or several with spaces between */
    const char *argument; /* as --help shows it, or NULL if it takes none */
    const char *help;     /* which is wrapped to fit. NULL hides the row */

    /* Where the value goes. A row may have several of these, such as `text` and `choice`. */
    bool *on, *off; /* set to true, or to false */
    int *choice;    /* set to `constant` */
    int constant;
    const char **text;
    int64_t *integer; /* from `min` to `max` */
    double *real;     /* likewise, and finite */
    int64_t min, max; /* a `max` of 0 is no limit */
    /* Runs last. `argument` is NULL if the flag takes none. To refuse, it says why in `error`. */
    bool (*take)(const char *argument, void *context, Buf *error);
    void *context;
} Flag;

/* Set the texts, which --help puts before and after the rows, and leave the rest zero. */
typedef struct {
    const char *usage, *epilogue;
    Buf rows;
} Flags;

/* Copies the rows. If two have one name, it belongs to the one that was added first. */
void flags_add(Flags *flags, const char *heading, const Flag *rows, size_t count);
void flags_free(Flags *flags);

/* The words of a command line that have yet to be read. */
typedef struct {
    int count;
    char **items;
} CommandLine;

typedef enum {
    FLAGS_READ,
    FLAGS_ANSWERED, /* it has printed the help or the version: exit with 0 */
    FLAGS_REFUSED,  /* it has complained: exit with 1 */
} FlagsResult;

/* Takes flags off the front of `line`, up to the first word that is none, or past a "--". To allow
 * flags after other words, take such a word off and call it again. "--name=value" works too, and
 * --help, --version and -v need no row. */
FlagsResult flags_parse(const Flags *flags, CommandLine *line);

void flags_write_help(const Flags *flags, Buf *out);

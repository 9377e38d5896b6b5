/* What the server does with its configuration as a whole: read it at start, and describe it. */
#pragma once

#include "base/buf.h"

/* Registers the settings that belong to no other subsystem. */
void config_register_builtin(void);

/* Reads `[file] [-] [--name value ...]`, the arguments after the program's name: first the file,
 * then standard input if "-" is given, then the options. Call once every subsystem has registered
 * its rows. A failure names the place and the cause, and the process should then end. If modules
 * are to be loaded, unknown names are left for strays_check. */
MUST_USE bool config_load(int argc, char **argv, Buf *error);

/* Logs what config_load found to warn of, which had to wait until the log was open. */
void config_log_warnings(void);

/* The absolute path of the file that was loaded, or "". */
const char *config_file_path(void);

/* Writes the whole of docs/configuration.md. */
void config_write_manual(Buf *out);

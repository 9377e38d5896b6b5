/* The server as a process: going into the background, the pid file, the service manager and the
 * signals that ask for an exit. The functions are listed in the order in which they are called. */
#pragma once

#include "event/loop.h"

void daemon_register_settings(void);

/* Ignores SIGPIPE and SIGHUP, and forks if `daemonize` asks for it, so call it before making any
 * loop or thread. Only the child returns: the parent exits with success at daemon_ready, or with
 * failure if the child ends first. Logs the cause of a failure. */
MUST_USE bool daemon_start(void);

/* Has the loop call `on_signal` for each SIGTERM and SIGINT. Logs the cause of a failure. */
MUST_USE bool daemon_watch_signals(Loop *loop, void (*on_signal)(int number));

/* Call once the server listens. Writes the pid file, and tells whoever waits for the start. */
void daemon_ready(void);

/* Call on the way out. Undoes daemon_ready, if that ran. */
void daemon_stop(void);

/* "systemd", "upstart" or "no": the service manager that daemon_start found. */
const char *daemon_supervisor(void);

/* The report that a fatal signal leaves in the log. */
#pragma once

void crash_register_settings(void);

/* From now on SIGSEGV, SIGBUS, SIGFPE, SIGILL and SIGABRT log a stack trace, and then end the
 * process as they would have. Call from the main thread. */
void crash_install(void);

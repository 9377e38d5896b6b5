/* What the process says of itself: its identity, role, clock and use of the CPU. */
#pragma once

/* Declares TIME, and those lines of INFO. */
void process_register(void);

/* Begins the run: draws its id, and starts counting its uptime. */
void process_start(void);

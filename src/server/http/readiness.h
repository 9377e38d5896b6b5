/* Whether the server should be sent clients. */
#pragma once

/* NULL if it should, or else a few words on why not. */
const char *readiness_obstacle(void);

/* Whom a setting such as enable-debug-command lets use a dangerous command. */
#pragma once

#include "exec/client.h"

typedef enum { AUDIENCE_NONE, AUDIENCE_ALL, AUDIENCE_LOCAL } Audience;

/* The setting's choices. */
extern const char *const audience_names[];

bool audience_includes(Audience audience, const Client *client);
/* The same, but a refusal has been answered. */
MUST_USE bool audience_check(Call *call, Audience audience, const char *command,
                             const char *setting);

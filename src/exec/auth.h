/* Who may run commands: the default user's password. */
#pragma once

#include "base/str.h"

#define AUTH_DEFAULT_USER "default"

/* Declares requirepass. */
void auth_register(void);

bool auth_has_password(void);

/* Takes the same time whatever the password. */
bool auth_check(Str user, Str password);

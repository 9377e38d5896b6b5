/* Users in the config file: requirepass, and `user` lines. */
#pragma once

#include "exec/acl/users.h"

void acl_config_register(void);

bool acl_config_has_users(void);

/* Adds the user that a name and its rules define. The error holds no password. */
MUST_USE bool acl_config_define(UserTable *table, const Str *words, size_t count, Buf *error);

/* Puts the users of the `user` lines in force. */
MUST_USE bool acl_config_load(Buf *error);

/* Puts in force the users that a file defines, and leaves `table` empty. A default user that the
 * file leaves out, or leaves open, gets the password of requirepass. */
void acl_config_install(UserTable *table);

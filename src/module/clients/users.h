/* RedisModuleUser: a user that a module has made, or the name of one of the server's. */
#pragma once

#include "exec/acl/users.h"
#include "module/api.h"

/* Good until the users next change. For one that has been deleted, it may do nothing. */
User *module_user(const RedisModuleUser *user);

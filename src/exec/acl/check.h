/* Judging a request by a user's rules. exec/acl/acl.h has what the rest of the server asks. */
#pragma once

#include "exec/acl/users.h"

/* Whether the user could run the request, whose arity is right. If not, says exactly why. */
MUST_USE bool acl_check_dry_run(const User *user, const Command *command, const Str *argv,
                                size_t argc, Buf *why);

/* The ACL file: a line of "user NAME RULE ..." for each user. */
#pragma once

#include "exec/acl/users.h"

/* Declares aclfile. */
void acl_file_register(void);

bool acl_file_is_set(void);

/* Adds the users that the text defines. Complaints begin with `name` and the line's number. */
MUST_USE bool acl_file_parse(const char *name, Str rest, UserTable *table, Buf *error);

/* Puts all of its users in force, in place of the present ones, or changes nothing. */
MUST_USE bool acl_file_load(Buf *error);

/* Answers the call once the present users are safe on disk. Others are served meanwhile. */
void acl_file_save(Call *call);

/* Appends the user's line, without its end. See acl_patterns_describe for `must_parse`. */
void acl_file_write_user(Buf *out, const User *user, bool must_parse);

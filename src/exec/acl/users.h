/* The users, and what becomes of their clients when they change. */
#pragma once

#include "exec/acl/acl.h"
#include "exec/acl/rules.h"
#include "types/index.h"

#define ACL_USERNAME_ERROR "Usernames can't contain spaces or null characters"

struct User {
    Str name; /* owned */
    Rules rules;
    Chain clients; /* linked by `of_user` */
    Link among_all;
    IndexNode by_name;
    size_t place; /* in its table's `all` */
};

/* A zeroed UserTable is empty and ready. */
typedef struct {
    User **all;
    size_t count;
    Index by_name;
    bool is_sorted;
} UserTable;

/* NULL if there is none. */
User *acl_table_find(const UserTable *table, Str name);
/* The name must be new. The rules pass to the user. */
User *acl_table_add(UserTable *table, Str name, Rules rules);
/* Its users must have no clients. */
void acl_table_free(UserTable *table);

/* Makes the default user, which is always there. */
void acl_users_init(void);
/* The users in force, in the order of their names. */
const UserTable *acl_users(void);
User *acl_default_user(void);

/* The user of a client that has lost its own, who may do nothing. */
User *acl_nobody(void);

void acl_users_assign(Client *client, User *user);
/* Makes the client nobody's, and closes it: after its reply, if its command is running. */
void acl_users_dismiss(Client *client);

/* For a user that is in no table. The rules pass to it, and its end dismisses its clients. */
User *acl_user_create(Str name, Rules rules);
void acl_user_destroy(User *user);
/* acl_users_set, for any user. */
void acl_user_change(User *user, Rules rules);

/* Creates or changes a user, to which the rules pass. Its clients go by them from their next
 * command on, and those with a subscription that the rules forbid are closed. */
void acl_users_set(Str name, Rules rules);
/* Closes its clients. */
void acl_users_delete(User *user);
/* Both, so that the users in force are those of `table`, which is left empty. */
void acl_users_replace(UserTable *table);

/* Access control, as the rest of the server sees it: who a client is, and what it may do.
 *
 * A client whose user may do everything is never checked. Any other is in MODE_RESTRICTED, and each
 * route to a command asks here just before it runs one. */
#pragma once

#include "exec/client.h"

#define ACL_DEFAULT_USER "default"
#define ACL_PASSWORD_ERROR "WRONGPASS invalid username-password pair or user is disabled."

/* A client's user stays valid for as long as it is the client's. */
typedef struct User User;

/* Declares the settings, directives, statistics and the ACL command. */
void acl_register(void);
/* Makes the users that the configuration asks for. Call once it, and its modules, are loaded. */
MUST_USE bool acl_start(Buf *error);

/* Call when commands or categories have come or gone. */
void acl_review_commands(void);

/* ---- Who a client is ---- */

/* NULL if there is none. */
User *acl_find_user(Str name);
Str acl_user_name(const User *user);

/* Whether the default user has a password, and whether a new client must log in: it also must if
 * that user is off. */
bool acl_default_has_password(void);
bool acl_requires_login(void);

/* Makes the client the default user's, and authenticated if that takes nothing. */
void acl_log_out(Client *client);
/* Before it is freed. */
void acl_forget(Client *client);

/* Is asked before the users' passwords. One that has answered may instead have parked the client.
 */
typedef enum { LOGIN_PASSED_ON, LOGIN_ADMITTED, LOGIN_ANSWERED } LoginVerdict;
void acl_set_judge(LoginVerdict (*judge)(Call *call, Str name, Str password));

/* A failure has been logged and answered, and leaves the client as it was. */
MUST_USE bool acl_log_in(Call *call, Str name, Str password);
/* For a client whose certificate names a user. Fails, and logs that, if it is missing or off. */
bool acl_log_in_by_certificate(Client *client, Str name);

/* ---- What it may do ---- */

typedef enum { ROUTE_DIRECT, ROUTE_EXEC, ROUTE_SCRIPT } AclRoute;

/* For the two functions below. */
bool acl_check_restricted(Call *call, AclRoute route);
bool acl_judge_restricted(const Call *call, AclRoute route, Buf *error);

/* Whether the call's client may run it. If not, the refusal has been counted and put in ACL LOG,
 * and `error` has been given the route's text for it, which begins with its code. */
static inline MUST_USE bool acl_permits(const Call *call, AclRoute route, Buf *error) {
    return LIKELY(!(call->client->mode & MODE_RESTRICTED)) ||
           acl_judge_restricted(call, route, error);
}

/* The same, but replies with the error. */
static inline MUST_USE bool acl_check(Call *call, AclRoute route) {
    return LIKELY(!(call->client->mode & MODE_RESTRICTED)) || acl_check_restricted(call, route);
}

/* For a handler whose parsing may find keys where its row does not. A refusal has been answered. */
MUST_USE bool acl_check_keys(Call *call, size_t first, size_t count, unsigned key_flags);

/* The rest only answer, and log nothing. */

/* Whether the client could run this request, whose arity is right. */
bool acl_would_permit(const Client *client, const Command *command, const Str *argv, size_t argc);

/* Whether the rules that let the call run also let it read every key. */
bool acl_call_may_read_all(const Call *call);

bool acl_may_read_key(const Client *client, Str key);
/* Whether one of its patterns plainly covers every key that begins so. */
bool acl_may_read_prefix(const Client *client, Str prefix);

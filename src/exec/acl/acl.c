/* Logging in and out, and the wiring of access control's parts. */
#include "exec/acl/acl.h"

#include "exec/acl/command.h"
#include "exec/acl/config.h"
#include "exec/acl/file.h"
#include "exec/acl/log.h"
#include "exec/rename.h"

static LoginVerdict (*outside_judge)(Call *call, Str name, Str password);

void acl_set_judge(LoginVerdict (*judge)(Call *call, Str name, Str password)) {
    outside_judge = judge;
}

bool acl_default_has_password(void) { return !acl_default_user()->rules.passwords.takes_any; }

bool acl_requires_login(void) {
    return acl_default_has_password() || !acl_default_user()->rules.is_on;
}

void acl_log_out(Client *client) {
    acl_users_assign(client, acl_default_user());
    client->authenticated = !acl_requires_login();
}

static bool admit(Client *client, User *user) {
    acl_users_assign(client, user);
    return client->authenticated = true;
}

/* The password is hashed even for a missing user, so that the time does not tell which exist. */
static bool log_in_by_password(Client *client, Str name, Str password, Str means) {
    User *user = acl_find_user(name);
    bool is_right = acl_passwords_accept(user ? &user->rules.passwords : &(Passwords){0}, password);
    if (user && is_right && user->rules.is_on) return admit(client, user);
    acl_log_add(client, DENIED_PASSWORD, false, name, means);
    return false;
}

bool acl_log_in(Call *call, Str name, Str password) {
    LoginVerdict verdict = outside_judge ? outside_judge(call, name, password) : LOGIN_PASSED_ON;
    if (verdict != LOGIN_PASSED_ON) return verdict == LOGIN_ADMITTED;
    return log_in_by_password(call->client, name, password, call->argv[0]) ||
           call_refuse(call, ACL_PASSWORD_ERROR);
}

bool acl_log_in_by_certificate(Client *client, Str name) {
    User *user = acl_find_user(name);
    if (user && user->rules.is_on) return admit(client, user);
    acl_log_add(client, DENIED_CERTIFICATE, false, name, STR(""));
    return false;
}

void acl_register(void) {
    acl_rules_register();
    acl_log_register();
    acl_config_register();
    acl_file_register();
    acl_command_register();
    rename_register();
    acl_users_init();
}

bool acl_start(Buf *error) {
    if (!acl_file_is_set()) return acl_config_load(error);
    if (!acl_config_has_users()) return acl_file_load(error);
    buf_append(error, STR("there are both 'user' lines and an 'aclfile': keep one or the other"));
    return false;
}

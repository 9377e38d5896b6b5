/* Logging in over HTTP. */
#include "server/http/viewer.h"

#include "base/glob.h"
#include "config/config.h"
#include "exec/acl/users.h"
#include "net/tls_user.h"

static Buf hostnames;

/* ---- DNS rebinding ----
 *
 * Any site can point its name at this server, and a browser will then let its pages read from here.
 * The Host header still has that name. So where neither a password nor TLS keeps such a page out,
 * the host must be one that no stranger controls. */

static Str without_port(const char *host) {
    return *host == '[' ? (Str){host + 1, strcspn(host + 1, "]")} : (Str){host, strcspn(host, ":")};
}

static bool is_own_host(Str host) {
    if (str_is(host, "localhost") || address_parse(&(Address){0}, host, 0)) return true;
    for (const char *word = hostnames.ptr; *word; word += strspn(word, " ")) {
        size_t len = strcspn(word, " ");
        if (glob_match_nocase((Str){word, len}, host)) return true;
        word += len;
    }
    return false;
}

static bool check_host(Exchange *exchange, const User *user) {
    return exchange->tls || !user->rules.passwords.takes_any || !exchange->host ||
           is_own_host(without_port(exchange->host)) ||
           exchange_refuse(exchange, HTTP_MISDIRECTED,
                           "Without a password, this server answers only to an IP address, to "
                           "localhost, and to the names in its setting http-hostnames.");
}

/* ---- Logging in ---- */

static bool is_user(Str name) { return acl_find_user(name) != NULL; }

/* Modules judge it as they do AUTH. Their refusals are no replies, and they cannot make it wait. */
static bool log_in_by_password(Client *viewer, const char *name, const char *password) {
    Buf refusals = {0};
    viewer->reply = (Reply){.output.broken = true, .uncounted = &refusals};
    Call call = client_call(viewer, NULL, (Str[]){STR("HTTP")}, 1, NULL);
    call.atomic = true;
    bool is_admitted =
        acl_log_in(&call, str_from(*name ? name : ACL_DEFAULT_USER), str_from(password));
    viewer->reply.uncounted = NULL;
    buf_free(&refusals);
    return is_admitted;
}

static bool authenticate(const Exchange *exchange, Client *viewer) {
    if (exchange->has_credentials)
        return exchange->user && log_in_by_password(viewer, exchange->user, exchange->password);
    Buf name = {0};
    if (exchange->tls && tls_user_name(exchange->tls, is_user, &name))
        acl_log_in_by_certificate(viewer, buf_str(&name));
    buf_free(&name);
    return viewer->authenticated;
}

static bool ask_for_password(Exchange *exchange) {
    return exchange_refuse(exchange, HTTP_UNAUTHORIZED,
                           "Log in with the name and password of one of this server's users.");
}

bool viewer_log_in(Exchange *exchange, Client *viewer) {
    *viewer = (Client){.connection.fd = exchange->fd,
                       .db = db_at(0),
                       .halt = HALT_CLOSED, /* so that nothing closes it */
                       .library_name = "http",
                       .created_ms = clock_steady_ms(),
                       .active_ms = clock_steady_ms()};
    acl_log_out(viewer);
    return authenticate(exchange, viewer) ? check_host(exchange, viewer->user)
                                          : ask_for_password(exchange);
}

/* ---- Rights ---- */

typedef struct {
    Command *command; /* or NULL */
    Str argv[3];
    size_t argc;
} Trial;

static Trial trial_of(const char *name, const Str *key) {
    Trial trial = {command_find_by_full_name(str_from(name)), {{name, strcspn(name, "|")}}, 1};
    if (name[trial.argv[0].len]) trial.argv[trial.argc++] = str_from(name + trial.argv[0].len + 1);
    if (key) trial.argv[trial.argc++] = *key;
    return trial;
}

bool viewer_may_run(const Client *viewer, const char *command, const Str *key) {
    Trial trial = trial_of(command, key);
    return trial.command && acl_would_permit(viewer, trial.command, trial.argv, trial.argc);
}

/* A browser offers to log in only after a 401, so that is what the default user gets. */
bool viewer_require(Exchange *exchange, Client *viewer, const char *command) {
    Trial trial = trial_of(command, NULL);
    if (!trial.command)
        return exchange_refuse(exchange, HTTP_FORBIDDEN, "The command behind this is renamed.");
    Call call = client_call(viewer, trial.command, trial.argv, trial.argc, NULL);
    Buf error = {0};
    bool is_allowed =
        acl_permits(&call, ROUTE_DIRECT, &error) ||
        (exchange->has_credentials ? exchange_refuse(exchange, HTTP_FORBIDDEN, buf_cstr(&error))
                                   : ask_for_password(exchange));
    buf_free(&error);
    return is_allowed;
}

bool viewer_may_read(const Client *viewer, Str head, size_t name_len) {
    return head.len == name_len ? acl_may_read_key(viewer, head)
                                : acl_may_read_prefix(viewer, head);
}

void viewer_register(void) {
    static const Setting settings[] = {
        {"http-hostnames", .type = SETTING_STRING, .value = &hostnames, .initial = "",
         .flags = SETTING_WORDS,
         .summary = "Names, or glob patterns, by which http-port may be reached with neither a "
                    "password nor TLS. localhost and IP addresses always work."},
    };
    config_register(settings, COUNT_OF(settings));
}

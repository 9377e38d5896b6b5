/* The tls-* settings, and the OpenSSL contexts that are built from them.
 *
 * A context never changes once it is in use, because the handshake thread reads it. Any change
 * builds another, with an empty session cache and new ticket keys, so that no client can resume a
 * session that the new settings would not have granted. */
#include "net/tls_context.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/log.h"
#include "config/config.h"
#include "net/tls_build.h"

typedef enum { CLIENTS_UNCHECKED, CLIENTS_CHECKED, CLIENTS_CHECKED_IF_SHOWN } ClientCheck;

/* The files that say who one end of a connection is. */
typedef struct {
    const char *cert_setting, *key_setting, *password_setting;
    Buf cert_file, key_file, password;
} Identity;

#define IDENTITY(prefix)                                                                           \
    {                                                                                              \
        .cert_setting = prefix "-cert-file", .key_setting = prefix "-key-file",                    \
        .password_setting = prefix "-key-file-pass"                                                \
    }

static Identity server_identity = IDENTITY("tls"), client_identity = IDENTITY("tls-client");
static Buf ca_file, ca_folder, dh_file, protocols, ciphers, ciphersuites;
static int client_check;
static bool prefers_own_ciphers, caches_sessions, covers_replication, covers_cluster;
static int64_t cache_size, cache_seconds;

static SSL_CTX *accepting, *dialling;
static bool (*port_is_open)(void);

/* ---- Building a context */

static bool has_authorities(void) { return ca_file.len > 0 || ca_folder.len > 0; }

static bool choose_client_check(SSL_CTX *context, Buf *error) {
    if (client_check == CLIENTS_UNCHECKED) return true;
    int demand = client_check == CLIENTS_CHECKED ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | demand, NULL);
    if (has_authorities()) return true;
    buf_append(error, STR("Checking clients' certificates takes tls-ca-cert-file or "
                          "tls-ca-cert-dir. Set one, or set 'tls-auth-clients no'"));
    return false;
}

static void choose_resumption(SSL_CTX *context) {
    static const unsigned char name[] = "shrike";
    SSL_CTX_set_session_id_context(context, name, sizeof name);
    SSL_CTX_set_session_cache_mode(context,
                                   caches_sessions ? SSL_SESS_CACHE_SERVER : SSL_SESS_CACHE_OFF);
    SSL_CTX_sess_set_cache_size(context, cache_size);
    SSL_CTX_set_timeout(context, cache_seconds);
    /* Each ticket costs a copy of the client's certificate, and one may be used many times. */
    SSL_CTX_set_num_tickets(context, caches_sessions ? 1 : 0);
    if (!caches_sessions) SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
}

static SSL_CTX *build(bool is_accepting, const Identity *identity, Buf *error) {
    TlsRecipe recipe = {
        .cert_file = {identity->cert_setting, identity->cert_file.ptr},
        .key_file = {identity->key_setting, identity->key_file.ptr},
        .password = {identity->password_setting, identity->password.ptr},
        .ca_file = {"tls-ca-cert-file", ca_file.ptr},
        .ca_folder = {"tls-ca-cert-dir", ca_folder.ptr},
        .protocols = {"tls-protocols", protocols.ptr},
        .ciphers = {"tls-ciphers", ciphers.ptr},
        .ciphersuites = {"tls-ciphersuites", ciphersuites.ptr},
    };
    return tls_build(is_accepting, &recipe, error);
}

static SSL_CTX *build_accepting(Buf *error) {
    SSL_CTX *context = build(true, &server_identity, error);
    if (!context) return NULL;
    choose_resumption(context);
    if (prefers_own_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    if (tls_build_dh(context, (TlsOption){"tls-dh-params-file", dh_file.ptr}, error) &&
        choose_client_check(context, error))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

/* As in Redis, any certificate from the authorities will do, whatever host it names. */
static SSL_CTX *build_dialling(Buf *error) {
    if (!has_authorities()) {
        buf_append(error, STR("Links between servers take tls-ca-cert-file or tls-ca-cert-dir"));
        return NULL;
    }
    bool has_own = client_identity.cert_file.len > 0 || client_identity.key_file.len > 0;
    SSL_CTX *context = build(false, has_own ? &client_identity : &server_identity, error);
    if (context) SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return context;
}

static bool dials(void) { return covers_replication || covers_cluster; }

bool tls_context_load(Buf *error) {
    Buf cause = {0};
    SSL_CTX *server = build_accepting(&cause), *client = NULL;
    bool ok = server && (!dials() || (client = build_dialling(&cause)));
    if (ok) {
        tls_context_unload();
        accepting = server;
        dialling = client;
    } else {
        SSL_CTX_free(server);
        log_warning("Failed to configure TLS. %s", buf_cstr(&cause));
        buf_printf(error, "Unable to update TLS configuration. %s", buf_cstr(&cause));
    }
    ERR_clear_error();
    buf_free(&cause);
    return ok;
}

void tls_context_unload(void) {
    SSL_CTX_free(accepting);
    SSL_CTX_free(dialling);
    accepting = dialling = NULL;
}

SSL_CTX *tls_context_for_accepting(void) { return accepting; }
SSL_CTX *tls_context_for_dialling(void) { return dialling; }

bool tls_context_covers_replication(void) { return covers_replication; }
bool tls_context_covers_cluster(void) { return covers_cluster; }
bool tls_context_is_needed(void) { return port_is_open() || dials(); }

/* ---- Settings */

static bool reload(Buf *error) { return !tls_context_is_needed() || tls_context_load(error); }

#define TEXT(title, buf, ...)                                                                      \
    { title, .type = SETTING_STRING, .value = &(buf), .initial = "", .apply = reload, __VA_ARGS__ }

static const Setting settings[] = {
    TEXT("tls-cert-file", server_identity.cert_file, .flags = SETTING_REAPPLIED,
         .summary = "The server's certificate in PEM, followed by any intermediate ones. Setting "
                    "it, even to the same name, reads all the TLS files again."),
    TEXT("tls-key-file", server_identity.key_file, .flags = SETTING_REAPPLIED,
         .summary = "The certificate's private key, in PEM."),
    TEXT("tls-key-file-pass", server_identity.password, .flags = SETTING_REAPPLIED | SETTING_SECRET,
         .summary = "The key's password, if it is encrypted."),
    TEXT("tls-client-cert-file", client_identity.cert_file, .flags = SETTING_REAPPLIED,
         .summary = "The certificate to show when connecting to another server. Empty is the one "
                    "in `tls-cert-file`."),
    TEXT("tls-client-key-file", client_identity.key_file, .flags = SETTING_REAPPLIED,
         .summary = "That certificate's private key, in PEM."),
    TEXT("tls-client-key-file-pass", client_identity.password,
         .flags = SETTING_REAPPLIED | SETTING_SECRET,
         .summary = "That key's password, if it is encrypted."),
    {"tls-replication", .type = SETTING_BOOL, .value = &covers_replication, .initial = "no",
     .apply = reload,
     .summary = "A replica reaches its primary over TLS, and a Sentinel all that it watches."},
    {"tls-cluster", .type = SETTING_BOOL, .value = &covers_cluster, .initial = "no",
     .apply = reload, .summary = "The cluster's bus and MIGRATE use TLS."},
    TEXT("tls-ca-cert-file", ca_file, .flags = SETTING_REAPPLIED,
         .summary = "The authorities that peers' certificates are checked against, in PEM."),
    TEXT("tls-ca-cert-dir", ca_folder, .flags = SETTING_REAPPLIED,
         .summary = "A folder of such authorities, prepared with `openssl rehash`."),
    {"tls-auth-clients", .type = SETTING_ENUM, .value = &client_check, .initial = "yes",
     .choices = (const char *const[]){"no", "yes", "optional", NULL}, .apply = reload,
     .summary = "Whether a client must show a certificate from one of those authorities. With "
                "`optional` it may show none, but not a bad one."},
    TEXT("tls-protocols", protocols,
         .summary = "The versions allowed, in one argument: any of TLSv1, TLSv1.1, TLSv1.2 and "
                    "TLSv1.3. Empty is the last two."),
    TEXT("tls-ciphers", ciphers,
         .summary = "OpenSSL's cipher list for TLS 1.2 and older. Empty is the system's."),
    TEXT("tls-ciphersuites", ciphersuites,
         .summary = "The cipher suites for TLS 1.3, joined by colons. Empty is the system's."),
    {"tls-prefer-server-ciphers", .type = SETTING_BOOL, .value = &prefers_own_ciphers,
     .initial = "no", .apply = reload,
     .summary = "Chooses the cipher by the server's order, and not the client's."},
    TEXT("tls-dh-params-file", dh_file, .flags = SETTING_REAPPLIED,
         .summary = "Parameters for DHE ciphers, in PEM. Empty is a standard group as strong as "
                    "the key."),
    {"tls-session-caching", .type = SETTING_BOOL, .value = &caches_sessions, .initial = "yes",
     .apply = reload,
     .summary = "Lets a client resume a session, by its id or a ticket, with a shorter handshake."},
    {"tls-session-cache-size", .type = SETTING_INTEGER, .value = &cache_size, .initial = "20480",
     .max = INT32_MAX, .apply = reload,
     .summary = "The most sessions kept for clients that take no tickets. 0 is no limit."},
    {"tls-session-cache-timeout", .type = SETTING_INTEGER, .value = &cache_seconds,
     .initial = "300", .max = INT32_MAX, .apply = reload,
     .summary = "Seconds for which a session can be resumed."},
};

void tls_context_register(bool (*is_open)(void)) {
    port_is_open = is_open;
    config_register(settings, COUNT_OF(settings));
}

/* Every error names the setting or flag, its value, and what is wrong with it. */
#include "net/tls_build.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include "base/log.h"

const char *tls_take_error(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) return strerror(ERR_GET_REASON(code));
    const char *reason = ERR_reason_error_string(code);
    return reason ? reason : "OpenSSL gives no reason";
}

static bool refuse(Buf *error, TlsOption option, const char *cause) {
    buf_printf(error, "%s '%s': %s", option.name, option.text, cause);
    return false;
}

/* Opening anything else, such as a pipe, might block for ever. */
static bool check_path(Buf *error, TlsOption path, mode_t type) {
    struct stat file;
    if (!tls_option_is_set(path)) {
        buf_printf(error, "No %s configured!", path.name);
        return false;
    }
    if (stat(path.text, &file) != 0) return refuse(error, path, strerror(errno));
    return (file.st_mode & S_IFMT) == type ||
           refuse(error, path, type == S_IFDIR ? "not a folder" : "not a regular file");
}

static BIO *open_file(Buf *error, TlsOption path) {
    if (!check_path(error, path, S_IFREG)) return NULL;
    BIO *file = BIO_new_file(path.text, "r");
    if (!file) refuse(error, path, tls_take_error());
    return file;
}

typedef struct {
    TlsOption password;
    bool was_asked;
} PasswordPrompt;

/* Without this, OpenSSL would always ask at the terminal. */
static int give_password(char *out, int capacity, int is_writing, void *context) {
    PasswordPrompt *prompt = context;
    if (!prompt) return -1;
    prompt->was_asked = true;
    if (!prompt->password.name) return PEM_def_callback(out, capacity, is_writing, NULL);
    Str password = str_from(prompt->password.text ? prompt->password.text : "");
    if (password.len > (size_t)capacity) return -1;
    memcpy(out, password.ptr, password.len);
    return (int)password.len;
}

static bool load_certificate(SSL_CTX *context, TlsOption path, Buf *error) {
    if (!check_path(error, path, S_IFREG)) return false;
    SSL_CTX_set_default_passwd_cb(context, give_password);
    if (!SSL_CTX_use_certificate_chain_file(context, path.text)) {
        bool is_absent = ERR_GET_REASON(ERR_peek_error()) == PEM_R_NO_START_LINE;
        return refuse(error, path, is_absent ? "it holds no PEM certificate" : tls_take_error());
    }
    const X509 *certificate = SSL_CTX_get0_certificate(context);
    if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
        log_warning("The certificate in %s has expired", path.text);
    return true;
}

static bool load_key(SSL_CTX *context, TlsOption path, TlsOption password, Buf *error) {
    BIO *file = open_file(error, path);
    if (!file) return false;
    PasswordPrompt prompt = {.password = password};
    EVP_PKEY *key = PEM_read_bio_PrivateKey(file, NULL, give_password, &prompt);
    BIO_free(file);
    if (!key && prompt.was_asked) {
        refuse(error, path, "it is encrypted, and ");
        buf_printf(error, "%s does not open it", password.name ? password.name : "the pass phrase");
        return false;
    }

    const char *cause = NULL;
    if (!key) cause = "it holds no PEM private key";
    else if (!X509_check_private_key(SSL_CTX_get0_certificate(context), key))
        cause = "it is not the key of the certificate";
    else if (!SSL_CTX_use_PrivateKey(context, key)) cause = tls_take_error();
    EVP_PKEY_free(key);
    return !cause || refuse(error, path, cause);
}

static bool load_authorities(SSL_CTX *context, TlsOption file, TlsOption folder, Buf *error) {
    if (tls_option_is_set(file)) {
        if (!check_path(error, file, S_IFREG)) return false;
        if (!SSL_CTX_load_verify_file(context, file.text))
            return refuse(error, file, tls_take_error());
    }
    if (!tls_option_is_set(folder)) return true;
    return check_path(error, folder, S_IFDIR) && (SSL_CTX_load_verify_dir(context, folder.text) ||
                                                  refuse(error, folder, tls_take_error()));
}

/* A lone certificate is sent with whatever issuers are among the authorities. OpenSSL would look
 * for them, and check their signatures, in every handshake. */
static void complete_chain(SSL_CTX *context) {
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(context, &chain);
    if (sk_X509_num(chain) > 0) return;
    long flags = SSL_BUILD_CHAIN_FLAG_NO_ROOT | SSL_BUILD_CHAIN_FLAG_IGNORE_ERROR;
    if (SSL_CTX_build_cert_chain(context, flags)) SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
}

/* The option that turns the protocol off, or 0. */
static uint64_t protocol_option(Str name) {
    if (str_is(name, "tlsv1")) return SSL_OP_NO_TLSv1;
    if (str_is(name, "tlsv1.1")) return SSL_OP_NO_TLSv1_1;
    if (str_is(name, "tlsv1.2")) return SSL_OP_NO_TLSv1_2;
    return str_is(name, "tlsv1.3") ? SSL_OP_NO_TLSv1_3 : 0;
}

static bool choose_protocols(SSL_CTX *context, TlsOption protocols, Buf *error) {
    uint64_t chosen = 0;
    for (const char *at = protocols.text ? protocols.text : ""; *(at += strspn(at, " "));) {
        Str name = {at, strcspn(at, " ")};
        if (!protocol_option(name))
            return refuse(error, protocols, "the choices are TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3");
        chosen |= protocol_option(name);
        at += name.len;
    }
    if (!chosen) chosen = SSL_OP_NO_TLSv1_2 | SSL_OP_NO_TLSv1_3;
    SSL_CTX_set_options(context, SSL_OP_NO_SSL_MASK & ~chosen);
    return true;
}

static bool choose_ciphers(SSL_CTX *context, TlsOption old, TlsOption suites, Buf *error) {
    if (tls_option_is_set(old) && !SSL_CTX_set_cipher_list(context, old.text))
        return refuse(error, old, tls_take_error());
    if (tls_option_is_set(suites) && !SSL_CTX_set_ciphersuites(context, suites.text))
        return refuse(error, suites, tls_take_error());
    return true;
}

static bool follow(SSL_CTX *context, const TlsRecipe *recipe, Buf *error) {
    /* Streams rely on both: no handshake runs on the loop, and no record grows as it is read. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    if (!choose_protocols(context, recipe->protocols, error) ||
        !choose_ciphers(context, recipe->ciphers, recipe->ciphersuites, error))
        return false;
    bool is_anonymous = recipe->may_be_anonymous && !tls_option_is_set(recipe->cert_file) &&
                        !tls_option_is_set(recipe->key_file);
    if (!is_anonymous && !(load_certificate(context, recipe->cert_file, error) &&
                           load_key(context, recipe->key_file, recipe->password, error)))
        return false;
    if (!load_authorities(context, recipe->ca_file, recipe->ca_folder, error)) return false;
    if (!is_anonymous) complete_chain(context);
    return true;
}

SSL_CTX *tls_build(bool is_accepting, const TlsRecipe *recipe, Buf *error) {
    SSL_CTX *context = SSL_CTX_new(is_accepting ? TLS_server_method() : TLS_client_method());
    if (!context) {
        buf_append(error, str_from(tls_take_error()));
    } else if (!follow(context, recipe, error)) {
        SSL_CTX_free(context);
        context = NULL;
    }
    ERR_clear_error();
    return context;
}

bool tls_build_dh(SSL_CTX *context, TlsOption path, Buf *error) {
    if (!tls_option_is_set(path)) return SSL_CTX_set_dh_auto(context, true);
    BIO *file = open_file(error, path);
    if (!file) return false;
    EVP_PKEY *parameters = PEM_read_bio_Parameters(file, NULL);
    BIO_free(file);
    bool is_dh = parameters && EVP_PKEY_is_a(parameters, "DH");
    if (is_dh && SSL_CTX_set0_tmp_dh_pkey(context, parameters)) return true;
    EVP_PKEY_free(parameters);
    return refuse(error, path, is_dh ? tls_take_error() : "it holds no PEM DH parameters");
}

/* The flags that name a server, and what is made of them before the first connection. */
#include "tools/target.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/number.h"
#include "net/tls_build.h"
#include "resp/request.h"
#include "tools/tool.h"
#include "tools/uri.h"

enum { DEFAULT_PORT = 6379, MAX_CONNECT_SECONDS = 1000 * 1000 };

typedef struct TargetPrivate {
    Buf uris; /* pointers to the copies that the target's texts lie in */
    Buf typed_password;
    bool asks_password, skips_warning, is_insecure, takes_any_name;
    TlsRecipe recipe;
    TlsClient tls;
} TargetPrivate;

void target_init(Target *target) {
    *target = (Target){"127.0.0.1", DEFAULT_PORT, .own = mem_alloc(sizeof(TargetPrivate))};
    *target->own = (TargetPrivate){.recipe = {.cert_file.name = "--cert",
                                              .key_file.name = "--key",
                                              .may_be_anonymous = true,
                                              .ca_file.name = "--cacert",
                                              .ca_folder.name = "--cacertdir",
                                              .ciphers.name = "--tls-ciphers",
                                              .ciphersuites.name = "--tls-ciphersuites"}};
}

void target_free(Target *target) {
    TargetPrivate *own = target->own;
    for (size_t i = 0; i < own->uris.len / sizeof(char *); i++)
        mem_free(((char **)own->uris.ptr)[i]);
    buf_free(&own->uris);
    buf_free(&own->typed_password);
    SSL_CTX_free(own->tls.context);
    mem_free(own);
}

/* ---- The address */

static bool set_host(Target *target, Str host) {
    /* With an '@' it is a URI, whose password every message would show. */
    if (host.len >= sizeof target->host || memchr(host.ptr, 0, host.len) ||
        memchr(host.ptr, '@', host.len))
        return false;
    memmove(target->host, host.ptr, host.len);
    target->host[host.len] = 0;
    return true;
}

bool target_move(Target *target, Str host, int64_t port) {
    if (port < 1 || port > UINT16_MAX || (host.len > 0 && !set_host(target, host))) return false;
    target->port = port;
    target->socket_path = NULL;
    return true;
}

bool target_move_to(Target *target, Str address) {
    const char *bus_port = memchr(address.ptr, '@', address.len);
    if (bus_port) address.len = (size_t)(bus_port - address.ptr);
    Str host;
    int64_t port;
    return uri_split_address(address, &host, &port) && target_move(target, host, port);
}

void target_write_name(const Target *target, Buf *out) {
    if (target->socket_path) buf_append(out, str_from(target->socket_path));
    else if (strchr(target->host, ':')) buf_printf(out, "[%s]:%d", target->host, (int)target->port);
    else buf_printf(out, "%s:%d", target->host, (int)target->port);
}

const char *target_guess_mismatch(const Target *target) {
    if (!target->is_tls) return target->socket_path ? "" : ". Does it want --tls?";
    return tls_option_is_set(target->own->recipe.cert_file) ? ". Does it trust that --cert?"
                                                            : ". Does it want --cert and --key?";
}

Endpoint target_endpoint(const Target *target) {
    return (Endpoint){target->host,      (int)target->port,   target->is_tls,
                      &target->own->tls, target->socket_path, target->family};
}

/* ---- Flags */

static bool take_host(const char *host, void *target, Buf *error) {
    if (*host && set_host(target, str_from(host))) return true;
    buf_printf(error, "a host has from 1 to %d characters, and no '@'. A URI goes after -u",
               TARGET_HOST_BYTES - 1);
    return false;
}

static bool take_uri(const char *text, void *context, Buf *error) {
    Target *target = context;
    char *copy = mem_strdup(str_from(text));
    buf_append(&target->own->uris, (Str){(const char *)&copy, sizeof copy});
    Uri uri;
    const char *flaw = uri_parse(copy, &uri);
    if (flaw) {
        buf_printf(error, "invalid URI: %s", flaw);
        return false;
    }
    target->is_tls |= uri.is_tls;
    if (uri.user.ptr) target->user = uri.user.ptr;
    if (uri.password.ptr) target->password = uri.password.ptr;
    if (uri.port >= 0) target->port = uri.port;
    if (uri.database >= 0) target->database = uri.database;
    return !uri.host.ptr || take_host(uri.host.ptr, target, error);
}

static void add_tls_flags(Target *target, Flags *flags) {
    TargetPrivate *own = target->own;
    TlsRecipe *recipe = &own->recipe;
    const Flag rows[] = {
        {"--tls", .help = "Connects with TLS, and verifies the server's certificate.",
         .on = &target->is_tls},
        {"--sni", "<host>", "The name to ask for and to expect, if it is not the host's.",
         .text = &own->tls.name},
        {"--cacert", "<file>", "The authorities to trust, instead of the system's.",
         .text = &recipe->ca_file.text},
        {"--cacertdir", "<folder>", "A folder of such authorities.",
         .text = &recipe->ca_folder.text},
        {"--tls-any-name", .help = "Accepts their certificate for another host, as redis-cli does.",
         .on = &own->takes_any_name},
        {"--insecure", .help = "Accepts any certificate.", .on = &own->is_insecure},
        {"--cert", "<file>", "The certificate to show to the server.",
         .text = &recipe->cert_file.text},
        {"--key", "<file>", "Its private key, unless that is in the same file.",
         .text = &recipe->key_file.text},
        {"--tls-ciphers", "<list>", "OpenSSL's cipher list for TLS 1.2.",
         .text = &recipe->ciphers.text},
        {"--tls-ciphersuites", "<list>", "The cipher suites for TLS 1.3, joined by colons.",
         .text = &recipe->ciphersuites.text},
    };
    flags_add(flags, "TLS", rows, COUNT_OF(rows));
}

void target_add_flags(Target *target, Flags *flags) {
    const Flag rows[] = {
        {"-h", "<host>", "The server's name or address. The default is 127.0.0.1.",
         .take = take_host, .context = target},
        {"-p", "<port>", "Its port. The default is 6379.", .integer = &target->port,
         .max = UINT16_MAX},
        {"-s", "<socket>", "A Unix socket to use instead.", .text = &target->socket_path},
        {"-u", "<uri>",
         "redis://user:password@host:port/database, in which any part may be left out. rediss:// "
         "uses TLS.",
         .take = take_uri, .context = target},
        {"-4", .help = "Uses only the host's IPv4 addresses.", .choice = &target->family,
         .constant = AF_INET},
        {"-6", .help = "Uses only its IPv6 addresses.", .choice = &target->family,
         .constant = AF_INET6},
        {"-t --connect-timeout", "<seconds>",
         "Gives up connecting after this long. 0, the default, is never.",
         .real = &target->connect_seconds, .max = MAX_CONNECT_SECONDS},
        {"-a --pass", "<password>",
         "The password. Others can see a command line, so prefer the variable REDISCLI_AUTH.",
         .text = &target->password},
        {"--user", "<name>", "The user whose password that is.", .text = &target->user},
        {"--askpass", .help = "Reads the password from standard input, without showing it.",
         .on = &target->own->asks_password},
        {"--no-auth-warning", .help = "Does not warn of a password on the command line.",
         .on = &target->own->skips_warning},
        {"-n --dbnum", "<database>", "The database to select.", .integer = &target->database,
         .max = INT32_MAX},
        {"-2", .help = "Speaks RESP2.", .choice = &target->protocol, .constant = 2},
        {"-3", .help = "Speaks RESP3.", .choice = &target->protocol, .constant = 3},
    };
    flags_add(flags, "The server", rows, COUNT_OF(rows));
    add_tls_flags(target, flags);
}

/* ---- Preparing */

void target_skip_auth_warning(Target *target) { target->own->skips_warning = true; }

static struct termios usual_terminal;

static void restore_terminal_and_die(int number) {
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
    signal(number, SIG_DFL);
    raise(number);
}

/* It reads no further than the line, since what follows is the tool's own input. */
static bool read_line(Buf *line) {
    char byte;
    ssize_t got;
    while ((got = read(STDIN_FILENO, &byte, 1)) == 1 && byte != '\n' && line->len < MIB)
        buf_append_char(line, byte);
    if (line->len > 0 && line->ptr[line->len - 1] == '\r') line->len--;
    return got == 1 || line->len > 0;
}

static bool ask_password(Buf *password) {
    if (tcgetattr(STDIN_FILENO, &usual_terminal) != 0) return read_line(password);
    struct termios silent = usual_terminal;
    silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    void (*usual_handler)(int) = signal(SIGINT, restore_terminal_and_die);
    tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    fputs("Please input password: ", stderr);
    bool was_typed = read_line(password);
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
    signal(SIGINT, usual_handler);
    return was_typed;
}

static bool find_password(Target *target) {
    TargetPrivate *own = target->own;
    if (target->password && !own->skips_warning)
        fputs("Warning: Using a password with '-a' or '-u' option on the command line interface "
              "may not be safe.\n",
              stderr);
    if (own->asks_password) {
        if (!ask_password(&own->typed_password)) return tool_complain("no password was given");
        target->password = buf_cstr(&own->typed_password);
    }
    const char *variable = getenv("REDISCLI_AUTH");
    if (!target->password && variable && *variable) target->password = variable;
    return target->password || !target->user ||
           tool_complain("--user takes a password: give --askpass, REDISCLI_AUTH or -a");
}

static bool expects_this_machine(X509_VERIFY_PARAM *terms) {
    const char *name = X509_VERIFY_PARAM_get0_host(terms, 0);
    if (name) return str_is(str_from(name), "localhost");
    char *number = X509_VERIFY_PARAM_get1_ip_asc(terms);
    bool is_local =
        number && (strcmp(number, "127.0.0.1") == 0 || strcmp(number, "0:0:0:0:0:0:0:1") == 0);
    OPENSSL_free(number);
    return is_local;
}

/* A file of authorities may be a public bundle, or a provider's for all its customers, so the name
 * matters there too. But a private certificate often lists no hosts, and a server is often reached
 * on its own machine, where no network lies between. */
static int excuse_name(int is_sound, X509_STORE_CTX *check) {
    int flaw = X509_STORE_CTX_get_error(check);
    if (is_sound ||
        (flaw != X509_V_ERR_HOSTNAME_MISMATCH && flaw != X509_V_ERR_IP_ADDRESS_MISMATCH))
        return is_sound;
    X509 *certificate = X509_STORE_CTX_get0_cert(check);
    bool lists_hosts = X509_get_ext_by_NID(certificate, NID_subject_alt_name, -1) >= 0;
    if (lists_hosts && !expects_this_machine(X509_STORE_CTX_get0_param(check))) return false;
    X509_STORE_CTX_set_error(check, X509_V_OK);
    return true;
}

static bool build_tls(TargetPrivate *own) {
    TlsRecipe *recipe = &own->recipe;
    if (!recipe->key_file.text) recipe->key_file.text = recipe->cert_file.text;
    Buf error = {0};
    own->tls.context = tls_build(false, recipe, &error);
    if (!own->tls.context) tool_complain("%s", buf_cstr(&error));
    buf_free(&error);
    if (!own->tls.context || own->is_insecure) return own->tls.context;

    bool has_authorities =
        tls_option_is_set(recipe->ca_file) || tls_option_is_set(recipe->ca_folder);
    SSL_CTX_set_verify(own->tls.context, SSL_VERIFY_PEER, has_authorities ? excuse_name : NULL);
    own->tls.checks_name = !own->takes_any_name;
    return has_authorities || SSL_CTX_set_default_verify_paths(own->tls.context) ||
           tool_complain("cannot load the system's authorities: %s", tls_take_error());
}

bool target_prepare(Target *target) {
    return (!target->is_tls || build_tls(target->own)) && find_password(target);
}

size_t target_write_greeting(const Target *target, Output *output,
                             const char *steps[TARGET_GREETING_MAX]) {
    size_t count = 0;
    if (target->password) {
        Str password = str_from(target->password);
        if (target->user) REQUEST_WRITE(output, STR("AUTH"), str_from(target->user), password);
        else REQUEST_WRITE(output, STR("AUTH"), password);
        steps[count++] = "AUTH";
    }
    if (target->protocol == 3) {
        REQUEST_WRITE(output, STR("HELLO"), STR("3"));
        steps[count++] = "HELLO 3";
    }
    if (target->database != 0) {
        char digits[NUMBER_MAX_LEN];
        REQUEST_WRITE(output, STR("SELECT"), {digits, number_format(digits, target->database)});
        steps[count++] = "SELECT";
    }
    return count;
}

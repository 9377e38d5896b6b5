/* The acceptor.
 *
 * When the process is out of descriptors, accept fails and the listener stays readable, so a loop
 * that went on watching it would spin. It is left unwatched for a moment instead, while new
 * connections wait in the kernel's backlog. */
#include "net/listener.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/stats.h"
#include "base/throttle.h"
#include "base/words.h"
#include "config/config.h"
#include "net/dial.h"
#include "net/socket.h"
#include "net/tls_context.h"
#include "net/tls_handshake.h"
#include "net/tls_user.h"

enum { MAX_HOSTS = 16, REST_MS = 100, WARNING_PERIOD_MS = 10 * 1000 };
enum { BUS_ACCEPTS_PER_EVENT = 10, HTTP_ACCEPTS_PER_EVENT = 4 };
enum { HTTP_TLS_AUTO, HTTP_TLS_NO, HTTP_TLS_YES };

typedef struct {
    bool is_open;
    int fd;
    const struct Port *port; /* whose terms its connections get */
    TimerId resting;         /* the timer that will watch it again, or 0 */
} Listener;

/* A TCP port, on every one of `hosts`. */
typedef struct Port {
    const char *name;
    bool is_tls;
    AcceptHandler *on_accept;
    bool (*must_wait)(void); /* or NULL */
    int64_t number, accepts_per_event;
    int64_t open_number; /* which differs only during CONFIG SET */
    Listener listeners[MAX_HOSTS];
} Port;

static char *hosts[MAX_HOSTS];
static size_t host_count;
static int64_t backlog, keepalive_seconds, unix_mode;
static Buf unix_path;

static Loop *event_loop;
static Port plain_port = {.name = "tcp"}, tls_port = {.name = "tls", .is_tls = true};
static Port bus_port = {.accepts_per_event = BUS_ACCEPTS_PER_EVENT};
static int (*choose_bus_port)(void);
static Port http_port = {.accepts_per_event = HTTP_ACCEPTS_PER_EVENT};
static bool (*prepare_http)(void);
static int http_tls;
static Listener unix_listener = {.port = &plain_port};
static bool had_tls; /* before the CONFIG SET that is under way */

/* The socket's file, by a path that survives a change of `dir`. */
static struct {
    char path[PATH_MAX];
    struct stat identity;
} unix_file;

/* ---- Accepting */

static FileHandler accept_connections;

static bool watch(Listener *listener) {
    return loop_watch(event_loop, listener->fd, LOOP_READABLE, accept_connections, listener);
}

static int64_t end_rest(UNUSED Loop *loop, void *context) {
    Listener *listener = context;
    if (!watch(listener)) return REST_MS;
    listener->resting = 0;
    return TIMER_DONE;
}

static void rest(Listener *listener, int cause) {
    static Throttle warnings;
    if (throttle_allows(&warnings, clock_monotonic_us() / 1000, WARNING_PERIOD_MS))
        log_warning("Cannot accept connections for now: %s", strerror(cause));
    loop_unwatch(event_loop, listener->fd, LOOP_READABLE);
    listener->resting = loop_add_timer(event_loop, REST_MS, end_rest, listener, NULL);
}

static void accept_connections(UNUSED Loop *loop, int listening_fd, void *context) {
    Listener *listener = context;
    for (int64_t left = listener->port->accepts_per_event; left--;) {
        if (listener->port->must_wait && listener->port->must_wait()) return;
        Address peer = {.local = {0}, .len = sizeof peer.local};
        int fd = accept4(listening_fd, &peer.any, &peer.len, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            /* Any other failure concerns one connection, and has taken it off the queue. */
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                rest(listener, errno);
            return;
        }
        if (!address_is_unix(&peer)) socket_tune(fd, (int)keepalive_seconds);
        listener->port->on_accept(fd, &peer, listener->port->is_tls);
    }
}

/* ---- Opening and closing */

/* Sets errno on failure. */
static bool open_listener(Listener *listener, const Address *address) {
    listener->fd = socket_listen(address, (int)backlog, (mode_t)unix_mode);
    listener->is_open = listener->fd >= 0;
    return listener->is_open && watch(listener);
}

static void close_listener(Listener *listener) {
    if (!listener->is_open) return;
    if (listener->resting) loop_delete_timer(event_loop, listener->resting);
    loop_unwatch(event_loop, listener->fd, LOOP_READABLE);
    close(listener->fd);
    *listener = (Listener){0};
}

/* Returns whether the server may go on. It may without an address of a family that the system
 * lacks, and without one that is marked "-" and is not this machine's. */
static bool open_host(Listener *listener, const char *host, int port) {
    bool is_optional = host[0] == '-', may_skip = false;
    if (is_optional) host++;

    Address address;
    const char *cause = address_resolve(&address, host, port);
    if (!cause) {
        if (open_listener(listener, &address)) return true;
        may_skip = errno == EAFNOSUPPORT || errno == EPROTONOSUPPORT ||
                   (is_optional && errno == EADDRNOTAVAIL);
        cause = strerror(errno);
    }
    log_at(may_skip ? LEVEL_NOTICE : LEVEL_WARNING, "%s on %s port %d: %s",
           may_skip ? "Not listening" : "Cannot listen", host, port, cause);
    return may_skip;
}

static void close_port(Port *port) {
    for (size_t i = 0; i < MAX_HOSTS; i++) close_listener(&port->listeners[i]);
    port->open_number = 0;
}

static bool open_port(Port *port) {
    if (port->open_number == port->number) return true;
    for (size_t i = 0; i < host_count; i++) {
        port->listeners[i].port = port;
        if (open_host(&port->listeners[i], hosts[i], (int)port->number)) continue;
        close_port(port);
        return false;
    }
    port->open_number = port->number;
    return true;
}

/* Where clients must use TLS, their passwords are not to go in clear by another way. */
static bool open_http(void) {
    http_port.is_tls = http_tls == HTTP_TLS_YES ||
                       (http_tls == HTTP_TLS_AUTO && tls_port.number && !plain_port.number);
    return http_port.number == 0 || (prepare_http() && open_port(&http_port));
}

/* The old sockets close first, because they may hold the addresses that the new ones need. */
static bool open_ports(void) {
    if (choose_bus_port && (bus_port.number = choose_bus_port()) == 0) return false;
    if (bus_port.open_number != bus_port.number) close_port(&bus_port);
    if (plain_port.open_number != plain_port.number) close_port(&plain_port);
    if (tls_port.open_number != tls_port.number) close_port(&tls_port);
    if (http_port.open_number != http_port.number) close_port(&http_port);
    return open_port(&plain_port) && open_port(&tls_port) && open_port(&bus_port) && open_http();
}

static void close_ports(void) {
    close_port(&plain_port);
    close_port(&tls_port);
    close_port(&bus_port);
    close_port(&http_port);
}

static bool is_listening(const Port *port) {
    for (size_t i = 0; i < MAX_HOSTS; i++)
        if (port->listeners[i].is_open) return true;
    return false;
}

static bool wants_tls(void) {
    return tls_port.number || (http_port.number && http_tls == HTTP_TLS_YES);
}

/* The TLS files are read when the port is turned on, and not when it only moves. */
static bool prepare_tls(Buf *error) {
    return !tls_context_is_needed() || had_tls || tls_context_load(error);
}

static void settle_tls(void) {
    had_tls = wants_tls();
    if (!tls_context_is_needed()) tls_context_unload();
}

static bool open_unix(void) {
    Address address;
    if (!address_of_path(&address, buf_str(&unix_path))) errno = ENAMETOOLONG;
    else if (open_listener(&unix_listener, &address) && realpath(unix_path.ptr, unix_file.path) &&
             lstat(unix_file.path, &unix_file.identity) == 0)
        return true;
    log_warning("Cannot listen on the Unix socket %s: %s", unix_path.ptr, strerror(errno));
    return false;
}

/* By now the path may name another file, such as the socket of a newer server. */
static void close_unix(void) {
    struct stat now;
    if (unix_listener.is_open && lstat(unix_file.path, &now) == 0 &&
        now.st_dev == unix_file.identity.st_dev && now.st_ino == unix_file.identity.st_ino)
        unlink(unix_file.path);
    close_listener(&unix_listener);
}

bool listener_start(Loop *loop, AcceptHandler *on_accept, bool (*must_wait)(void)) {
    event_loop = loop;
    plain_port.on_accept = tls_port.on_accept = on_accept;
    plain_port.must_wait = tls_port.must_wait = must_wait;
    Buf logged = {0};
    bool is_prepared = prepare_tls(&logged);
    buf_free(&logged);
    settle_tls();
    if (!is_prepared || !open_ports() || (unix_path.len > 0 && !open_unix())) return false;
    if (is_listening(&plain_port) || is_listening(&tls_port) || unix_listener.is_open) return true;
    log_warning("There is nowhere to listen: set port and bind, or unixsocket");
    return false;
}

bool listener_open_bus(int (*choose_port)(void), AcceptHandler *on_accept) {
    choose_bus_port = choose_port;
    bus_port.on_accept = on_accept;
    if (!open_ports()) return false;
    if (!is_listening(&bus_port)) log_warning("The cluster's bus needs an address: set bind");
    return is_listening(&bus_port);
}

void listener_serve_http(bool (*prepare)(void), AcceptHandler *on_accept) {
    prepare_http = prepare;
    http_port.on_accept = on_accept;
}

bool listener_has_http(void) { return http_port.open_number != 0; }

int listener_port(bool is_tls) { return (int)(is_tls ? &tls_port : &plain_port)->number; }
int listener_bus_port(void) { return (int)bus_port.open_number; }

void listener_stop(void) {
    close_ports();
    close_unix();
    tls_handshake_stop();
    tls_context_unload();
}

static void log_port_ready(const Port *port) {
    if (is_listening(port))
        log_notice("Ready to accept connections %s on port %d", port->name, (int)port->number);
}

void listener_log_ready(void) {
    log_port_ready(&plain_port);
    if (unix_listener.is_open) log_notice("Ready to accept connections unix at %s", unix_path.ptr);
    log_port_ready(&tls_port);
    if (is_listening(&http_port))
        log_notice("The status page and metrics are on port %d, by %s", (int)http_port.number,
                   http_port.is_tls ? "HTTPS" : "HTTP");
}

/* ---- Settings and statistics */

static bool parse_hosts(const Str *words, size_t count, Buf *error) {
    if (count > MAX_HOSTS) {
        buf_append(error, STR("Too many bind addresses specified."));
        return false;
    }
    while (host_count > 0) mem_free(hosts[--host_count]);
    for (; host_count < count; host_count++) hosts[host_count] = mem_strdup(words[host_count]);
    return true;
}

static void format_hosts(Buf *out) {
    for (size_t i = 0; i < host_count; i++) {
        if (i > 0) buf_append_char(out, ' ');
        words_quote(out, str_from(hosts[i]));
    }
}

static bool apply_ports(Buf *error) {
    if (!prepare_tls(error)) return false;
    if (open_ports()) return true;
    buf_append(error, STR("Unable to listen on this port. Check server logs."));
    return false;
}

static bool apply_hosts(Buf *error) {
    if (!prepare_tls(error)) return false;
    close_ports();
    if (open_ports()) return true;
    buf_append(error, STR("Failed to bind to specified addresses."));
    return false;
}

static const Setting settings[] = {
    {.name = "bind",
     .type = SETTING_CUSTOM,
     .initial = "* -::*",
     .flags = SETTING_WORDS,
     .parse = parse_hosts,
     .format = format_hosts,
     .apply = apply_hosts,
     .summary = "Up to 16 addresses to listen on. `*` is all of IPv4 and `::*` all of IPv6. One "
                "that begins with `-` is skipped if the machine lacks it. Empty turns TCP off."},
    {.name = "port",
     .type = SETTING_INTEGER,
     .value = &plain_port.number,
     .initial = "6379",
     .max = UINT16_MAX,
     .apply = apply_ports,
     .summary = "The TCP port for connections without TLS. 0 is none."},
    {.name = "tls-port",
     .type = SETTING_INTEGER,
     .value = &tls_port.number,
     .initial = "0",
     .max = UINT16_MAX,
     .apply = apply_ports,
     .adopt = settle_tls,
     .summary = "The TCP port for connections with TLS. 0 is none."},
    {.name = "http-port",
     .type = SETTING_INTEGER,
     .value = &http_port.number,
     .initial = "0",
     .max = UINT16_MAX,
     .apply = apply_ports,
     .adopt = settle_tls,
     .summary = "The TCP port for the status page, /metrics, /healthz and /readyz. 0 is none."},
    {.name = "http-tls",
     .type = SETTING_ENUM,
     .value = &http_tls,
     .initial = "auto",
     .choices = (const char *const[]){"auto", "no", "yes", NULL},
     .apply = apply_ports,
     .adopt = settle_tls,
     .summary = "Whether http-port speaks HTTPS, on the terms of tls-port. `auto` does so when "
                "tls-port is on and port is 0."},
    {.name = "unixsocket",
     .type = SETTING_STRING,
     .value = &unix_path,
     .initial = "",
     .flags = SETTING_IMMUTABLE,
     .summary = "The path of a Unix socket to listen on."},
    {.name = "unixsocketperm",
     .type = SETTING_OCTAL,
     .value = &unix_mode,
     .initial = "0",
     .flags = SETTING_IMMUTABLE,
     .max = 0777,
     .summary = "The Unix socket's permissions. 0 leaves them to the umask."},
    {.name = "tcp-backlog",
     .type = SETTING_INTEGER,
     .value = &backlog,
     .initial = "511",
     .flags = SETTING_IMMUTABLE,
     .max = INT_MAX,
     .summary = "How many connections may wait to be accepted. The kernel may allow fewer."},
    {.name = "tcp-keepalive",
     .type = SETTING_INTEGER,
     .value = &keepalive_seconds,
     .initial = "300",
     .max = INT_MAX,
     .summary = "Seconds of silence before a new connection's peer is probed. A dead peer is "
                "dropped after twice that. 0 turns probing off."},
    {.name = "max-new-connections-per-cycle",
     .type = SETTING_INTEGER,
     .value = &plain_port.accepts_per_event,
     .initial = "10",
     .min = 1,
     .max = 1000,
     .summary = "How many connections a listener accepts before other clients get a turn."},
    {.name = "max-new-tls-connections-per-cycle",
     .type = SETTING_INTEGER,
     .value = &tls_port.accepts_per_event,
     .initial = "1",
     .min = 1,
     .max = 1000,
     .summary = "The same for the TLS port."},
};

static uint64_t tcp_port(void) {
    return (uint64_t)(plain_port.number ? plain_port.number : tls_port.number);
}

static void write_port(Buf *out, int index, const Port *port) {
    if (!is_listening(port)) return;
    buf_printf(out, "listener%d:name=%s", index, port->name);
    for (size_t i = 0; i < host_count; i++)
        if (port->listeners[i].is_open) buf_printf(out, ",bind=%s", hosts[i]);
    buf_printf(out, ",port=%d\r\n", (int)port->number);
}

static void write_listeners(Buf *out) {
    write_port(out, 0, &plain_port);
    if (unix_listener.is_open) {
        buf_append(out, STR("listener1:name=unix,bind="));
        words_quote(out, buf_str(&unix_path));
        buf_append(out, STR("\r\n"));
    }
    write_port(out, 2, &tls_port);
}

static const Stat stats[] = {
    {"Server", "tcp_port", .gauge = tcp_port},
    {"Server", "listeners", .lines = write_listeners},
};

void listener_register(void) {
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
    tls_context_register(wants_tls);
    tls_user_register();
    dial_register();
}

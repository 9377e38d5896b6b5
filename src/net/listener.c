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
#include "base/words.h"
#include "config/config.h"
#include "net/socket.h"

enum { MAX_HOSTS = 16, REST_MS = 100, COMPLAINT_INTERVAL_US = 10 * 1000 * 1000 };

typedef struct {
    bool is_open;
    int fd;
    TimerId resting; /* the timer that will watch it again, or 0 */
} Listener;

static char *hosts[MAX_HOSTS];
static size_t host_count;
static int64_t port, backlog, keepalive_seconds, accepts_per_event, unix_mode;
static Buf unix_path;

static Loop *event_loop;
static AcceptHandler *accept_handler;
static Listener tcp_listeners[MAX_HOSTS]; /* one for each of `hosts` */
static Listener unix_listener;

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
    static int64_t next_complaint_us;
    if (clock_monotonic_us() >= next_complaint_us) {
        log_warning("Cannot accept connections for now: %s", strerror(cause));
        next_complaint_us = clock_monotonic_us() + COMPLAINT_INTERVAL_US;
    }
    loop_unwatch(event_loop, listener->fd, LOOP_READABLE);
    listener->resting = loop_add_timer(event_loop, REST_MS, end_rest, listener, NULL);
}

static void accept_connections(UNUSED Loop *loop, int listening_fd, void *context) {
    for (int64_t i = 0; i < accepts_per_event; i++) {
        Address peer = {.local = {0}, .len = sizeof peer.local};
        int fd = accept4(listening_fd, &peer.any, &peer.len, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            /* Any other failure concerns one connection, and has taken it off the queue. */
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                rest(context, errno);
            return;
        }
        if (!address_is_unix(&peer)) socket_tune(fd, (int)keepalive_seconds);
        accept_handler(fd, &peer);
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
static bool open_host(Listener *listener, const char *host) {
    bool is_optional = host[0] == '-', may_skip = false;
    if (is_optional) host++;

    Address address;
    const char *cause = address_resolve(&address, host, (int)port);
    if (!cause) {
        if (open_listener(listener, &address)) return true;
        may_skip = errno == EAFNOSUPPORT || errno == EPROTONOSUPPORT ||
                   (is_optional && errno == EADDRNOTAVAIL);
        cause = strerror(errno);
    }
    log_at(may_skip ? LEVEL_NOTICE : LEVEL_WARNING, "%s on %s port %d: %s",
           may_skip ? "Not listening" : "Cannot listen", host, (int)port, cause);
    return may_skip;
}

static void close_tcp(void) {
    for (size_t i = 0; i < MAX_HOSTS; i++) close_listener(&tcp_listeners[i]);
}

/* The old sockets close first, because they may hold the addresses that the new ones need. */
static bool reopen_tcp(void) {
    close_tcp();
    for (size_t i = 0; port != 0 && i < host_count; i++)
        if (!open_host(&tcp_listeners[i], hosts[i])) return false;
    return true;
}

static bool listens_on_tcp(void) {
    for (size_t i = 0; i < MAX_HOSTS; i++)
        if (tcp_listeners[i].is_open) return true;
    return false;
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

bool listener_start(Loop *loop, AcceptHandler *on_accept) {
    event_loop = loop;
    accept_handler = on_accept;
    if (!reopen_tcp() || (unix_path.len > 0 && !open_unix())) return false;
    if (listens_on_tcp() || unix_listener.is_open) return true;
    log_warning("There is nowhere to listen: set port and bind, or unixsocket");
    return false;
}

void listener_stop(void) {
    close_tcp();
    close_unix();
}

void listener_log_ready(void) {
    if (listens_on_tcp()) log_notice("Ready to accept connections tcp on port %d", (int)port);
    if (unix_listener.is_open) log_notice("Ready to accept connections unix at %s", unix_path.ptr);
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

static bool apply_hosts(Buf *error) {
    if (reopen_tcp()) return true;
    buf_append(error, STR("Failed to bind to specified addresses."));
    return false;
}

static bool apply_port(Buf *error) {
    if (reopen_tcp()) return true;
    buf_append(error, STR("Unable to listen on this port. Check server logs."));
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
     .value = &port,
     .initial = "6379",
     .max = UINT16_MAX,
     .apply = apply_port,
     .summary = "The TCP port. 0 turns TCP off."},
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
     .value = &accepts_per_event,
     .initial = "10",
     .min = 1,
     .max = 1000,
     .summary = "How many connections a listener accepts before other clients get a turn."},
};

static uint64_t tcp_port(void) { return (uint64_t)port; }

static void write_listeners(Buf *out) {
    if (listens_on_tcp()) {
        buf_append(out, STR("listener0:name=tcp"));
        for (size_t i = 0; i < host_count; i++)
            if (tcp_listeners[i].is_open) buf_printf(out, ",bind=%s", hosts[i]);
        buf_printf(out, ",port=%d\r\n", (int)port);
    }
    if (unix_listener.is_open) {
        buf_append(out, STR("listener1:name=unix,bind="));
        words_quote(out, buf_str(&unix_path));
        buf_append(out, STR("\r\n"));
    }
}

static const Stat stats[] = {
    {"Server", "tcp_port", .gauge = tcp_port},
    {"Server", "listeners", .lines = write_listeners},
};

void listener_register(void) {
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}

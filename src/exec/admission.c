/* Protected mode, maxclients, and the descriptors that it takes. */
#include "exec/admission.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/stats.h"
#include "config/config.h"
#include "event/news.h"
#include "exec/acl/acl.h"
#include "exec/client.h"
#include "exec/threads.h"
#include "net/relay.h"
#include "net/tls_handshake.h"
#include "net/tls_user.h"

enum {
    RESERVED_FDS = 32,  /* for listeners, the log and other files */
    LOOP_SPARE_FDS = 96 /* for any that the process inherited */
};

/* Telling a TLS client why it is refused takes a handshake, and one of the reserved descriptors. */
enum { MAX_REFUSAL_HANDSHAKES = 4 };

/* So many more may be taken by sockets that I/O threads have yet to close. */
enum { MAX_CLOSING_IN_RESERVE = 4 };

/* Clients match on the code and the opening words. */
#define DENIED_ERROR                                                                               \
    "-DENIED Redis is running in protected mode because protected mode is enabled and no "         \
    "password is set for the default user. Only this machine may connect. To let others in, "      \
    "set a password with 'requirepass'. If nobody untrusted can reach this server, you may "       \
    "instead set 'protected-mode no'. Either goes in the config file, on the command line, or "    \
    "in a CONFIG SET sent over the loopback interface.\r\n"

static Loop *event_loop;
static int64_t max_clients, reserved_fds = RESERVED_FDS;
static bool protected_mode;
static uint64_t received_count, rejected_count;
static struct { size_t to_admit, to_refuse; } handshakes;

/* A new socket's buffer is empty, so the error fits unless the peer is already gone. */
static void turn_away(Connection connection, const char *error) {
    Output output = {0};
    output_write(&output, str_from(error));
    connection_send(&connection, &output, SIZE_MAX);
    output_clear(&output);
    connection_close(&connection);
}

static void turn_away_encrypted(int fd, TlsStream *stream, void *error) {
    handshakes.to_refuse--;
    if (stream) turn_away((Connection){.fd = fd, .tls = stream}, error);
}

static bool is_user(Str name) { return acl_find_user(name) != NULL; }

static Client *welcome(Connection connection) {
    Client *client = client_create(connection);
    if (client) news_tell((News){NEWS_CLIENT_OPENED, .subject = client});
    return client && !(client->halt & HALT_CLOSED) ? client : NULL;
}

static void admit_encrypted(int fd, TlsStream *stream, UNUSED void *context) {
    handshakes.to_admit--;
    Client *client = stream ? welcome((Connection){.fd = fd, .tls = stream}) : NULL;
    Buf name = {0};
    if (client && tls_user_name(stream, is_user, &name))
        acl_log_in_by_certificate(client, buf_str(&name));
    buf_free(&name);
    if (client) threads_place(client);
}

static void admit(Connection connection) {
    Client *client = welcome(connection);
    if (client) threads_place(client);
}

bool admission_is_protected_from(const Address *peer) {
    return protected_mode && !acl_default_has_password() && !address_is_local(peer);
}

/* A handshake holds a descriptor, and so a client's place. */
static size_t places_taken(void) { return client_count() + handshakes.to_admit; }

bool admission_must_wait(void) {
    size_t closing = relay_closing_count();
    return closing > MAX_CLOSING_IN_RESERVE &&
           places_taken() + closing - MAX_CLOSING_IN_RESERVE >= (size_t)max_clients;
}

/* NULL if there is none. */
static const char *refusal_for(const Address *peer) {
    if (admission_is_protected_from(peer)) return DENIED_ERROR;
    return places_taken() >= (size_t)max_clients ? "-ERR max number of clients reached\r\n" : NULL;
}

void admission_accept(int fd, const Address *peer, bool is_tls) {
    const char *refusal = refusal_for(peer);
    ++*(refusal ? &rejected_count : &received_count);
    if (!is_tls) {
        Connection connection = {.fd = fd, .is_unix = address_is_unix(peer)};
        if (refusal) turn_away(connection, refusal);
        else admit(connection);
    } else if (!refusal) {
        handshakes.to_admit++;
        tls_handshake_accept(event_loop, fd, peer, admit_encrypted, NULL);
    } else if (handshakes.to_refuse < MAX_REFUSAL_HANDSHAKES) {
        handshakes.to_refuse++;
        tls_handshake_accept(event_loop, fd, peer, turn_away_encrypted, (void *)refusal);
    } else {
        close(fd);
    }
}

/* Raises the soft limit on descriptors towards `wanted`, and returns how many of those it allows.
 * The hard limit is the operator's word, and stays even where the process could raise it. */
static int64_t raise_descriptor_limit(int64_t wanted) {
    struct rlimit limit;
    ASSERT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    struct rlimit raised = {MIN((rlim_t)wanted, limit.rlim_max), limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
    return (int64_t)MIN((rlim_t)wanted, limit.rlim_cur);
}

/* Returns how many clients there are descriptors for, which is at most max_clients. */
static int64_t make_room(void) {
    return raise_descriptor_limit(MIN(max_clients + reserved_fds, loop_max_capacity())) -
           reserved_fds;
}

/* The loop never shrinks, since clients that are already connected stay. */
static void grow_loop(void) {
    int capacity = (int)MIN(max_clients + reserved_fds + LOOP_SPARE_FDS, loop_max_capacity());
    if (capacity > loop_capacity(event_loop)) ASSERT(loop_resize(event_loop, capacity));
}

static void settle_for(int64_t room) {
    if (room < max_clients)
        log_warning("maxclients is lowered from %" PRId64 " to %" PRId64 ", because 'ulimit -n' "
                    "or the %s back end allows only %" PRId64 " open files",
                    max_clients, room, loop_poller_name(), room + reserved_fds);
    max_clients = room;
    grow_loop();
}

bool admission_start(Loop *loop) {
    event_loop = loop;
    int64_t room = make_room();
    if (room < 1) {
        log_warning("The limit on open files is too low: 'ulimit -n' must be at least %d",
                    RESERVED_FDS + 1);
        return false;
    }
    settle_for(room);
    return true;
}

void admission_reserve(int count) {
    reserved_fds += count;
    int64_t room = make_room();
    settle_for(MAX(room, 1));
}

bool admission_can_reserve(int count) {
    int64_t needed = (int64_t)client_count() + 1 + reserved_fds + count;
    return raise_descriptor_limit(MIN(needed, loop_max_capacity())) == needed;
}

static bool apply_max_clients(Buf *error) {
    int64_t room = make_room();
    if (room == max_clients) {
        grow_loop();
        return true;
    }
    buf_printf(error,
               "The operating system is not able to handle the specified number of clients, "
               "try with %" PRId64,
               room);
    return false;
}

static const Setting settings[] = {
    {.name = "maxclients",
     .type = SETTING_INTEGER,
     .value = &max_clients,
     .initial = "10000",
     .min = 1,
     .max = UINT32_MAX,
     .apply = apply_max_clients,
     .summary = "The most clients at once. At start it is lowered, if need be, to 32 less than "
                "the hard limit on open files."},
    {.name = "protected-mode",
     .type = SETTING_BOOL,
     .value = &protected_mode,
     .initial = "yes",
     .summary = "While the default user has no password, refuses connections from other machines."},
};

static uint64_t client_limit(void) { return (uint64_t)max_clients; }

static const Stat stats[] = {
    {"Clients", "maxclients", .gauge = client_limit},
    {"Stats", "total_connections_received", .counter = &received_count},
    {"Stats", "rejected_connections", .counter = &rejected_count},
};

void admission_register(void) {
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}

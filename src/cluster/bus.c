/* Each link of the agent has a socket here. The agent may not be called from its own callbacks, so
 * sending only queues, and a link that is over its limit is closed when the queues are flushed.
 *
 * It has no password. Until a known node has spoken on it, a link is a stranger's: there are only
 * so many of those, and each may hold only a little input. */
#include "cluster/bus.h"

#include <unistd.h>

#include "base/mem.h"
#include "base/stats.h"
#include "base/throttle.h"
#include "cluster/settings.h"
#include "exec/admission.h"
#include "exec/limits.h"
#include "net/listener.h"
#include "net/tls_context.h"
#include "net/tls_handshake.h"
#include "net/wire.h"

enum { MAX_STRANGERS = 128, MAX_HANDSHAKES = 32, RESERVE_STEP = 32, WARNING_PERIOD_MS = 10000 };
enum { MAX_GOSSIP_BYTES = MIB }; /* more than a ping needs to tell of ten thousand nodes */

typedef struct {
    Wire *wire;
    BusLink *link;
    Link listed, unflushed;
} Socket;

static struct {
    Loop *loop;
    Agent *agent;
    void (*settle)(void);
    bool is_tls; /* when the port was last chosen */
    Chain sockets, unflushed;
    size_t socket_count, handshake_count, reserved_fds;
    uint64_t overflow_count;
} bus;

/* The packet that bus_publish is sending, if it is a long one. */
static struct {
    bool is_under_way;
    Str packet;
    SharedBytes *shared;
} publishing;

/* ---- Sockets */

static Socket *add_socket(void) {
    Socket *socket = mem_zalloc(sizeof *socket);
    chain_append(&bus.sockets, &socket->listed);
    bus.socket_count++;
    return socket;
}

static void remove_socket(Socket *socket) {
    if (chain_is_linked(&socket->unflushed)) chain_remove(&bus.unflushed, &socket->unflushed);
    chain_remove(&bus.sockets, &socket->listed);
    bus.socket_count--;
    mem_free(socket);
}

void bus_close(UNUSED void *host, BusLink *link) {
    Socket *socket = link->socket;
    wire_close(socket->wire);
    remove_socket(socket);
}

static void log_loss(LogLevel level, const BusLink *link, const char *cause) {
    log_at(level, "The cluster link %s %s has ended: %s", link->is_inbound ? "from" : "to",
           link->node ? link->node->id.text : "an unknown node", cause);
}

static void hang_up(BusLink *link, LogLevel level, const char *cause) {
    log_loss(level, link, cause);
    bus_close(NULL, link);
    agent_link_lost(bus.agent, link);
}

/* ---- Sending */

enum { COPIED_BYTES = 8 }; /* of a shared packet, since a queue takes it only behind a head */

static void end_sharing(void) {
    if (publishing.shared) output_release(publishing.shared);
    publishing.shared = NULL;
}

static SharedBytes *share(Str packet) {
    if (packet.ptr != publishing.packet.ptr || packet.len != publishing.packet.len) end_sharing();
    if (!publishing.shared)
        publishing.shared = output_share(str_skip(packet, COPIED_BYTES), STR(""));
    publishing.packet = packet;
    return publishing.shared;
}

void bus_send(UNUSED void *host, BusLink *link, Str bytes) {
    Socket *socket = link->socket;
    Output *output = &socket->wire->output;
    if (publishing.is_under_way && bytes.len >= OUTPUT_SHARE_MIN)
        output_write_shared(output, str_head(bytes, COPIED_BYTES), share(bytes));
    else output_write(output, bytes);
    if (!chain_is_linked(&socket->unflushed)) chain_append(&bus.unflushed, &socket->unflushed);
}

void bus_publish(const Call *call, bool is_sharded) {
    if (!bus.agent) return;
    publishing.is_under_way = true;
    agent_publish(bus.agent, call->argv[1], call->argv[2], is_sharded);
    publishing.is_under_way = false;
    end_sharing();
}

void bus_flush(void) {
    while (bus.unflushed.first) {
        Socket *socket = CONTAINER_OF(bus.unflushed.first, Socket, unflushed);
        chain_remove(&bus.unflushed, &socket->unflushed);
        wire_flush(socket->wire);
        size_t limit = (size_t)settings_of_cluster()->send_limit_bytes;
        if (limit == 0 || output_size(&socket->wire->output) <= limit) continue;
        bus.overflow_count++;
        hang_up(socket->link, LEVEL_WARNING, "it has passed cluster-link-sendbuf-limit");
    }
}

const Output *bus_output(const BusLink *link) { return &((Socket *)link->socket)->wire->output; }

uint64_t bus_overflow_count(void) { return bus.overflow_count; }

/* ---- Events */

static BusLink *link_of(const Wire *wire) { return ((Socket *)wire->context)->link; }

static void on_opened(Wire *wire) {
    agent_link_opened(bus.agent, link_of(wire));
    bus.settle();
}

/* The longest packet has a channel and a message. */
static size_t input_limit(const BusLink *link) {
    return MAX_GOSSIP_BYTES + (link->node ? 2 * MIN(limits_max_bulk_len(), UINT32_MAX) : 0);
}

static void on_received(Wire *wire) {
    BusLink *link = link_of(wire);
    Str *input = &wire->connection.input;
    size_t used;
    if (agent_receive(bus.agent, link, *input, &used)) {
        *input = str_skip(*input, used);
        if (input->len > input_limit(link)) hang_up(link, LEVEL_WARNING, "a packet is too long");
    }
    bus.settle();
}

static void on_lost(Wire *wire, const char *cause) {
    BusLink *link = link_of(wire);
    log_loss(link->is_open ? LEVEL_VERBOSE : LEVEL_DEBUG, link, cause);
    remove_socket(wire->context);
    agent_link_lost(bus.agent, link);
    bus.settle();
}

static const WireHandlers handlers = {
    .opened = on_opened, .received = on_received, .lost = on_lost};

void *bus_dial(UNUSED void *host, BusLink *link, const char *ip, int port) {
    Socket *socket = add_socket();
    socket->link = link;
    socket->wire = wire_dial(bus.loop, (Endpoint){ip, port, .is_tls = tls_context_covers_cluster()},
                             &handlers, socket);
    return socket;
}

/* ---- Accepting */

static void make_room_for_stranger(void) {
    BusLink *oldest = NULL;
    size_t count = 0;
    CHAIN_EACH (Socket, socket, &bus.sockets, listed)
        if (!socket->link->node && count++ == 0) oldest = socket->link;
    if (count >= MAX_STRANGERS) hang_up(oldest, LEVEL_VERBOSE, "there are too many of its kind");
}

static void admit(Connection connection) {
    Address peer = address_of_peer(connection.fd), own = address_of_socket(connection.fd);
    char peer_ip[ADDRESS_HOST_BYTES], own_ip[ADDRESS_HOST_BYTES];
    address_format_host(&peer, peer_ip);
    address_format_host(&own, own_ip);
    if (!bus.agent || !*peer_ip) {
        connection_close(&connection);
        connection_free(&connection);
        return;
    }
    make_room_for_stranger();
    Socket *socket = add_socket();
    socket->wire = wire_adopt(bus.loop, connection, &handlers, socket);
    socket->link = agent_link_accepted(bus.agent, socket, peer_ip, own_ip);
}

static void admit_encrypted(int fd, TlsStream *stream, UNUSED void *context) {
    bus.handshake_count--;
    if (stream) admit((Connection){.fd = fd, .tls = stream});
}

/* A stranger's claim to the slots would have this node drop its keys. */
static void turn_away(int fd) {
    static Throttle warnings;
    if (throttle_allows(&warnings, clock_steady_ms(), WARNING_PERIOD_MS))
        log_warning("Protected mode keeps another machine off the cluster's bus. Set a password, "
                    "or 'protected-mode no'");
    close(fd);
}

/* A node that is turned away dials again at its next tick. */
static void on_accept(int fd, const Address *peer, UNUSED bool is_tls) {
    if (!tls_context_covers_cluster()) {
        if (admission_is_protected_from(peer)) turn_away(fd);
        else admit((Connection){.fd = fd});
    } else if (bus.handshake_count < MAX_HANDSHAKES) {
        bus.handshake_count++;
        tls_handshake_accept_server(bus.loop, fd, peer, admit_encrypted, NULL);
    } else {
        close(fd);
    }
}

/* ---- Life */

static bool listen_as_set(void) {
    bus.is_tls = tls_context_covers_cluster();
    return listener_open_bus(settings_choose_bus_port, on_accept);
}

static void reserve_descriptors(size_t node_count) {
    size_t needed = 2 * node_count + MAX_STRANGERS + MAX_HANDSHAKES;
    if (needed <= bus.reserved_fds) return;
    admission_reserve((int)(needed + RESERVE_STEP - bus.reserved_fds));
    bus.reserved_fds = needed + RESERVE_STEP;
}

bool bus_open(Loop *loop) {
    bus.loop = loop;
    reserve_descriptors(0);
    return listen_as_set();
}

static void before_sleep(UNUSED Loop *loop, UNUSED void *context) { bus_flush(); }

void bus_start(Agent *agent, void (*settle)(void)) {
    bus.agent = agent;
    bus.settle = settle;
    loop_before_sleep(bus.loop, before_sleep, NULL);
}

void bus_stop(void) { bus.agent = NULL; }

void bus_review(void) {
    reserve_descriptors(agent_view(bus.agent)->nodes.count);
    if (bus.is_tls != tls_context_covers_cluster() && !listen_as_set())
        log_warning("The cluster's bus could not follow the change of tls-cluster");
}

/* ---- Statistics */

static uint64_t socket_count(void) { return bus.socket_count; }

static uint64_t buffer_bytes(void) {
    uint64_t bytes = 0;
    CHAIN_EACH (Socket, socket, &bus.sockets, listed)
        bytes += sizeof *socket + sizeof(Wire) + output_size(&socket->wire->output) +
                 connection_buffer_bytes(&socket->wire->connection);
    return bytes;
}

void bus_register(void) {
    static const Stat stats[] = {
        {"Clients", "cluster_connections", .gauge = socket_count},
        {"Memory", "mem_cluster_links", .gauge = buffer_bytes},
    };
    stats_register(stats, COUNT_OF(stats));
}

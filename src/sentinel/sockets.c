/* Each socket is a remote, whose news goes straight to the state machine. */
#include "sentinel/sockets.h"

#include "base/mem.h"
#include "exec/admission.h"
#include "net/address.h"
#include "net/remote.h"
#include "net/tls_context.h"
#include "sentinel/machine.h"

enum { MAX_REPLY_BYTES = MIB, MAX_MESSAGE_BYTES = 64 * KIB, DESCRIPTORS_PER_STEP = 32 };

typedef struct {
    Remote *remote;
    Contact *contact;
    Link unflushed;
} Socket;

static Loop *event_loop;
static Chain unflushed;
static int socket_count, reserved_count;

void sockets_start(Loop *loop) { event_loop = loop; }

static void destroy(Socket *socket) {
    if (chain_is_linked(&socket->unflushed)) chain_remove(&unflushed, &socket->unflushed);
    mem_free(socket);
    socket_count--;
}

/* Without a descriptor left for the config file, a Sentinel could not vote. */
static void count_socket(void) {
    if (++socket_count <= reserved_count) return;
    reserved_count += DESCRIPTORS_PER_STEP;
    admission_reserve(DESCRIPTORS_PER_STEP);
}

static void on_opened(Remote *remote) {
    const Socket *socket = remote->context;
    Address own = address_of_socket(remote->wire->connection.fd);
    char ip[ADDRESS_HOST_BYTES];
    address_format_host(&own, ip);
    sentinel_on_opened(socket->contact, ip);
}

static void on_answered(Remote *remote, uint64_t tag, const Response *response) {
    const Socket *socket = remote->context;
    sentinel_on_reply(socket->contact, tag, response);
}

static void on_lost(Remote *remote, const char *cause) {
    Socket *socket = remote->context;
    sentinel_on_lost(socket->contact, cause);
    destroy(socket);
}

void *sockets_dial(UNUSED Sentinel *sentinel, Contact *contact, const Place *to) {
    static const RemoteHandlers handlers = {on_opened, on_answered, on_lost};
    Endpoint endpoint = {to->ip, to->port, .is_tls = tls_context_covers_replication()};
    count_socket();
    Socket *socket = mem_alloc(sizeof *socket);
    *socket = (Socket){remote_dial(event_loop, endpoint, &handlers, socket), .contact = contact};
    socket->remote->max_reply_bytes = contact->hears_hellos ? MAX_MESSAGE_BYTES : MAX_REPLY_BYTES;
    return socket;
}

void sockets_send(UNUSED Sentinel *sentinel, void *handle, uint64_t tag, const Str *argv,
                  size_t argc) {
    Socket *socket = handle;
    remote_ask(socket->remote, tag, argv, argc);
    if (!chain_is_linked(&socket->unflushed)) chain_append(&unflushed, &socket->unflushed);
}

/* A failover that has run out of time sends its last commands just before it hangs up. */
void sockets_hang_up(UNUSED Sentinel *sentinel, void *handle) {
    Socket *socket = handle;
    if (chain_is_linked(&socket->unflushed)) remote_flush(socket->remote);
    remote_close(socket->remote);
    destroy(socket);
}

void sockets_flush(void) {
    CHAIN_EACH (Socket, socket, &unflushed, unflushed) {
        chain_remove(&unflushed, &socket->unflushed);
        remote_flush(socket->remote);
    }
}

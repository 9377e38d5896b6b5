/* A dial waits for one thing at a time: its lookup, its socket or its handshake. */
#include "net/dial.h"

#include <unistd.h>

#include "base/mem.h"
#include "config/config.h"
#include "config/value.h"
#include "net/lookup.h"
#include "net/socket.h"

enum { KEEPALIVE_SECONDS = 60, RETRY_MS = 1 };

struct Dial {
    Loop *loop;
    Endpoint to; /* whose host is the dial's own copy, and whose path is not kept */
    DialHandler *handler;
    void *context;

    Addresses addresses;
    size_t tried;
    int error; /* of the last one tried */

    Lookup *lookup;
    int fd; /* while it connects, or -1 */
    Handshake *handshake;
    TimerId timer; /* for a failure found in dial_begin */
};

static Buf source_host;

static void destroy(Dial *dial) {
    mem_free((char *)dial->to.host);
    mem_free(dial);
}

static void finish(Dial *dial, const Connection *connection, const char *cause) {
    DialHandler *handler = dial->handler;
    void *context = dial->context;
    destroy(dial);
    handler(connection, cause, context);
}

static void hang_up(Dial *dial) {
    if (dial->fd < 0) return;
    loop_unwatch(dial->loop, dial->fd, LOOP_WRITABLE);
    close(dial->fd);
    dial->fd = -1;
}

static void succeed(Dial *dial, int fd, TlsStream *stream) {
    bool is_unix = address_is_unix(dial->addresses.items);
    finish(dial, &(Connection){.fd = fd, .is_unix = is_unix, .tls = stream}, NULL);
}

static void on_handshake(int fd, TlsStream *stream, void *context) {
    Dial *dial = context;
    if (stream) {
        succeed(dial, fd, stream);
        return;
    }
    Buf cause = {0};
    buf_printf(&cause, "the TLS handshake failed: %s", tls_handshake_cause(dial->handshake));
    finish(dial, NULL, buf_cstr(&cause));
    buf_free(&cause);
}

static FileHandler on_writable;

/* Returns false if no address is left. */
static bool try_next(Dial *dial) {
    Address source;
    bool has_source = address_parse(&source, buf_str(&source_host), 0);
    while (dial->tried < dial->addresses.count) {
        const Address *address = &dial->addresses.items[dial->tried++];
        bool binds = has_source && source.any.sa_family == address->any.sa_family;
        dial->fd = socket_connect(address, binds ? &source : NULL);
        if (dial->fd >= 0 && loop_make_room(dial->loop, dial->fd) &&
            loop_watch(dial->loop, dial->fd, LOOP_WRITABLE, on_writable, dial))
            return true;
        dial->error = errno;
        hang_up(dial);
    }
    return false;
}

static void go_on(Dial *dial) {
    if (!try_next(dial)) finish(dial, NULL, strerror(dial->error));
}

static void on_writable(Loop *loop, int fd, void *context) {
    Dial *dial = context;
    if ((dial->error = socket_connect_error(fd))) {
        hang_up(dial);
        go_on(dial);
        return;
    }
    loop_unwatch(loop, fd, LOOP_WRITABLE);
    socket_tune(fd, KEEPALIVE_SECONDS);
    dial->fd = -1;
    if (!dial->to.is_tls) {
        succeed(dial, fd, NULL);
        return;
    }
    dial->handshake =
        tls_handshake_dial(loop, fd, dial->to.host, dial->to.tls_client, on_handshake, dial);
    if (!dial->handshake) finish(dial, NULL, "TLS is not set up");
}

static void on_found(const Addresses *found, void *context) {
    Dial *dial = context;
    dial->lookup = NULL;
    for (size_t i = 0; i < found->count; i++)
        if (dial->to.family == AF_UNSPEC || dial->to.family == found->items[i].any.sa_family)
            dial->addresses.items[dial->addresses.count++] = found->items[i];
    if (found->failure) finish(dial, NULL, found->failure);
    else if (dial->addresses.count == 0) finish(dial, NULL, "it has no address of that family");
    else go_on(dial);
}

/* A Unix socket whose backlog is full does not queue a connection, as TCP would. */
static int64_t retry_or_report(UNUSED Loop *loop, void *context) {
    Dial *dial = context;
    if (dial->error == EAGAIN && address_is_unix(dial->addresses.items)) {
        dial->tried = 0;
        if (!try_next(dial)) return RETRY_MS;
        dial->timer = 0;
    } else {
        go_on(dial);
    }
    return TIMER_DONE;
}

Dial *dial_begin(Loop *loop, Endpoint to, DialHandler *handler, void *context) {
    Dial *dial = mem_alloc(sizeof *dial);
    *dial = (Dial){loop, to, handler, context, .fd = -1};
    dial->to.host = mem_strdup(str_from(to.host));
    if (to.path) {
        dial->addresses.count = address_of_path(dial->addresses.items, str_from(to.path));
        dial->error = ENAMETOOLONG;
    } else if (address_parse(dial->addresses.items, str_from(to.host), to.port)) {
        dial->addresses.count = 1;
    } else {
        dial->lookup = lookup_begin(to.host, to.port, on_found, dial);
        return dial;
    }
    if (!try_next(dial)) dial->timer = loop_add_timer(loop, 0, retry_or_report, dial, NULL);
    return dial;
}

void dial_cancel(Dial *dial) {
    if (dial->lookup) lookup_cancel(dial->lookup);
    if (dial->handshake) tls_handshake_abandon(dial->handshake);
    if (dial->timer) loop_delete_timer(dial->loop, dial->timer);
    hang_up(dial);
    destroy(dial);
}

static bool check_source(const Str *words, UNUSED size_t count, Buf *error) {
    return words[0].len == 0 || address_parse(&(Address){0}, words[0], 0) ||
           value_refuse(error, "it must be the number of an IPv4 or IPv6 address");
}

void dial_register(void) {
    static const Setting settings[] = {
        {"bind-source-addr", .type = SETTING_STRING, .value = &source_host, .initial = "",
         .parse = check_source,
         .summary = "The local address from which the server connects to others of the same "
                    "family, such as its primary. Empty leaves the choice to the system."},
    };
    config_register(settings, COUNT_OF(settings));
}

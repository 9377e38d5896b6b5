/* libmicrohttpd speaks the protocol. It has no thread: the loop watches its epoll descriptor.
 *
 * It never sees TLS. That is left to net/, so that certificates, client checks and the handshake's
 * own thread are those of the TLS port, and the plain text passes through a socket pair:
 *
 *     peer <- TLS -> outer wire, inner wire <- socket pair -> libmicrohttpd
 *
 * No timer runs during a load or a slow script, so idle connections could fill every place. A
 * newcomer therefore takes the place of the oldest, even of one that is still shaking hands. */
#include "server/http/visits.h"

#include <unistd.h>

#include "base/chain.h"
#include "base/log.h"
#include "base/mem.h"
#include "exec/admission.h"
#include "net/tls_handshake.h"
#include "net/wire.h"
#include "server/http/mhd.h"
#include "server/http/protocol.h"

enum { MAX_VISITS = 32, MAX_LEAVING = 16, FDS_PER_VISIT = 3, PATIENCE_MS = 10 * 1000 };
enum { REQUEST_BYTES = 16 * KIB, RUNS_PER_EVENT = 16 };

typedef struct {
    Address peer;
    int fd;              /* the handshake's and then libmicrohttpd's, or -1 once it is closed */
    Wire *outer, *inner; /* with TLS, until each is closed */
    bool is_tls;
    bool is_leaving; /* it has been cut short */
    TimerId deadline;
    Link link;
} Visit;

static struct {
    Loop *loop;
    struct MHD_Daemon *daemon;
    int poll_fd;
    void (*answer)(Exchange *exchange);
    Chain all; /* oldest first */
    size_t count;
} visits;

/* ---- Ending ---- */

static void close_wire(Wire **wire) {
    if (*wire) wire_close(*wire);
    *wire = NULL;
}

static void free_if_over(Visit *visit) {
    if (visit->fd >= 0 || visit->outer || visit->inner) return;
    loop_delete_timer(visits.loop, visit->deadline);
    chain_remove(&visits.all, &visit->link);
    visits.count--;
    mem_free(visit);
}

/* libmicrohttpd closes its socket in its next run, and a handshake after its next step. */
static void cut_short(Visit *visit) {
    visit->is_leaving = true;
    close_wire(&visit->outer);
    close_wire(&visit->inner);
    if (visit->fd >= 0) shutdown(visit->fd, SHUT_RDWR);
    free_if_over(visit);
}

static int64_t lose_patience(UNUSED Loop *loop, void *visit) {
    cut_short(visit);
    return TIMER_DONE;
}

/* ---- The tunnel ---- */

static void pass_on(Wire *from, Wire *to) {
    Str *input = &from->connection.input;
    if (to) output_write(&to->output, *input);
    if (to) wire_flush(to);
    *input = str_skip(*input, input->len);
}

static void pass_request(Wire *outer) {
    Visit *visit = outer->context;
    if (outer->connection.received_bytes > 2 * REQUEST_BYTES) cut_short(visit);
    else pass_on(outer, visit->inner);
}

static void pass_answer(Wire *inner) { pass_on(inner, ((Visit *)inner->context)->outer); }

static void end_if_sent(Wire *wire) {
    Visit *visit = wire->context;
    if (!visit->inner && output_is_empty(&visit->outer->output)) cut_short(visit);
}

static void lose_outer(Wire *outer, UNUSED const char *cause) {
    Visit *visit = outer->context;
    visit->outer = NULL;
    cut_short(visit);
}

static void lose_inner(Wire *inner, UNUSED const char *cause) {
    ((Visit *)inner->context)->inner = NULL;
    end_if_sent(inner);
}

/* ---- libmicrohttpd ---- */

static Visit *find_visit(int fd) {
    CHAIN_EACH (Visit, visit, &visits.all, link)
        if (visit->fd == fd) return visit;
    return NULL;
}

static Visit *visit_of(struct MHD_Connection *connection) {
    return find_visit(
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

static void note_closed(Visit *visit) {
    if (!visit) return;
    visit->fd = -1;
    free_if_over(visit);
}

static void on_connection(UNUSED void *context, struct MHD_Connection *connection,
                          UNUSED void **state, enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) note_closed(visit_of(connection));
}

/* It answers as soon as it has the head, so no body is ever read. */
static enum MHD_Result on_request(UNUSED void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, UNUSED const char *version,
                                  UNUSED const char *body, UNUSED size_t *body_len,
                                  UNUSED void **state) {
    const Visit *visit = visit_of(connection);
    if (visit->is_tls && !visit->outer) return MHD_NO;
    Exchange exchange = {.method = method, .path = path, .peer = visit->peer, .fd = visit->fd};
    if (visit->is_tls) {
        exchange.fd = visit->outer->connection.fd;
        exchange.tls = visit->outer->connection.tls;
    }
    return protocol_respond(connection, &exchange, visits.answer) ? MHD_YES : MHD_NO;
}

/* A run takes one step for each connection. A timeout of 0 means that there are more to take. */
static bool run_daemon(void) {
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    for (int runs = 0; runs < RUNS_PER_EVENT && timeout_ms == 0; runs++) {
        mhd.run(visits.daemon);
        if (mhd.get_timeout(visits.daemon, &timeout_ms) == MHD_NO) return true;
    }
    return timeout_ms > 0;
}

static int64_t run_later(UNUSED Loop *loop, UNUSED void *context) {
    return !visits.daemon || run_daemon() ? TIMER_DONE : 0;
}

static void on_ready(Loop *loop, UNUSED int fd, UNUSED void *context) {
    if (!run_daemon()) loop_add_timer(loop, 0, run_later, NULL, NULL);
}

/* ---- Beginning ---- */

/* Fails while too many have yet to leave, as in a storm of handshakes. */
static bool make_room(void) {
    size_t staying = 0;
    Visit *oldest = NULL;
    CHAIN_EACH (Visit, visit, &visits.all, link)
        if (!visit->is_leaving && staying++ == 0) oldest = visit;
    if (staying == MAX_VISITS) {
        cut_short(oldest);
        on_ready(visits.loop, visits.poll_fd, NULL);
    }
    return visits.count < MAX_VISITS + MAX_LEAVING;
}

static void hand_over(const Visit *visit) {
    int fd = visit->fd;
    if (mhd.add_connection(visits.daemon, fd, &visit->peer.any, visit->peer.len) == MHD_NO)
        note_closed(find_visit(fd));
}

static void begin_encrypted(int fd, TlsStream *stream, void *context) {
    static const WireHandlers outside = {NULL, pass_request, end_if_sent, lose_outer};
    static const WireHandlers inside = {NULL, pass_answer, NULL, lose_inner};
    Visit *visit = context;
    Connection connection = {.fd = fd, .is_uncounted = true, .tls = stream};
    int pair[2];
    if (!stream || visit->is_leaving ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0) {
        if (stream) connection_close(&connection);
        connection_free(&connection);
        note_closed(visit);
        return;
    }
    visit->fd = pair[0];
    visit->outer = wire_adopt(visits.loop, connection, &outside, visit);
    connection = (Connection){.fd = pair[1], .is_uncounted = true};
    visit->inner = wire_adopt(visits.loop, connection, &inside, visit);
    hand_over(visit);
}

void visits_accept(int fd, const Address *peer, bool is_tls) {
    if (!make_room()) {
        close(fd);
        return;
    }
    Visit *visit = mem_alloc(sizeof *visit);
    *visit = (Visit){.peer = *peer, .fd = fd, .is_tls = is_tls};
    visit->deadline = loop_add_timer(visits.loop, PATIENCE_MS, lose_patience, visit, NULL);
    chain_append(&visits.all, &visit->link);
    visits.count++;
    if (is_tls) tls_handshake_accept(visits.loop, fd, peer, begin_encrypted, visit);
    else hand_over(visit);
}

/* ---- Start and stop ---- */

bool visits_are_started(void) { return visits.daemon != NULL; }

bool visits_start(Loop *loop, void (*answer)(Exchange *exchange)) {
    if (!mhd_load()) return false;
    visits.loop = loop;
    visits.answer = answer;
    visits.daemon =
        mhd.start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, NULL,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL, MHD_OPTION_END);
    if (!visits.daemon) {
        log_warning("Cannot start libmicrohttpd, which needs epoll and a free descriptor");
        return false;
    }
    visits.poll_fd = mhd.get_daemon_info(visits.daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    if (!loop_make_room(loop, visits.poll_fd) ||
        !loop_watch(loop, visits.poll_fd, LOOP_READABLE, on_ready, NULL)) {
        log_warning("Cannot watch the HTTP port's connections: %s", strerror(errno));
        visits_stop();
        return false;
    }
    admission_reserve(MAX_VISITS * FDS_PER_VISIT + MAX_LEAVING);
    return true;
}

void visits_stop(void) {
    if (!visits.daemon) return;
    loop_unwatch(visits.loop, visits.poll_fd, LOOP_READABLE);
    mhd.stop_daemon(visits.daemon);
    visits.daemon = NULL;
    CHAIN_EACH (Visit, visit, &visits.all, link) {
        visit->fd = -1; /* a handshake has been given up without a word */
        cut_short(visit);
    }
}

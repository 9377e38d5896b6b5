/* A handshake takes a millisecond or more of arithmetic, so a helper thread runs its steps, and the
 * loop only waits for the socket in between:
 *
 *     wait for the peer -> queue -> step, on the helper thread -> wait again, or finish
 *
 * Handshakes that have begun go to the front of the queue, so that a storm is served in order, and
 * few hold OpenSSL's buffers at once. Time in the queue does not count against the peer.
 *
 * OpenSSL reads the socket itself here, a record at a time, so whatever follows the handshake is
 * still in the socket when the stream takes over. */
#include "net/tls_handshake.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "event/task.h"
#include "net/tls_build.h"
#include "net/tls_context.h"

enum { PATIENCE_SECONDS = 10, MAX_STEPS_SUBMITTED = 16 };
enum { COMPLAINTS_PER_PERIOD = 10, COMPLAINT_PERIOD_US = 10 * 1000 * 1000 };

struct Handshake {
    Loop *loop;
    int fd;
    Address peer;
    SSL *ssl;
    HandshakeHandler *handler; /* NULL once it is abandoned */
    void *context;
    bool is_inline; /* a client's, which touches neither the helper thread nor the lists */

    TimerId timer; /* set while it waits for the peer */
    int64_t patience_us, waiting_since_us;

    Task step;
    int outcome;       /* of the last step, as SSL_get_error gives it */
    const char *cause; /* of its failure */
    Link listed, queued;
};

static Worker worker = WORKER_INITIALIZER;
static Chain under_way, queue;
static size_t submitted_count;
static bool is_stopping;

/* ---- Ending */

static void stop_waiting(Handshake *handshake) {
    if (!handshake->timer) return;
    loop_unwatch(handshake->loop, handshake->fd, LOOP_READABLE | LOOP_WRITABLE);
    loop_delete_timer(handshake->loop, handshake->timer);
    handshake->timer = 0;
    handshake->patience_us -= clock_monotonic_us() - handshake->waiting_since_us;
}

static void hang_up(Handshake *handshake) {
    stop_waiting(handshake);
    SSL_free(handshake->ssl);
    close(handshake->fd);
}

static void forget(Handshake *handshake) {
    if (!handshake->is_inline) chain_remove(&under_way, &handshake->listed);
    mem_free(handshake);
}

static void discard(Handshake *handshake) {
    hang_up(handshake);
    forget(handshake);
}

/* Anyone who can connect can fail, so only the first few failures of a period are warnings. */
static LogLevel complaint_level(void) {
    static int64_t period_end_us, count;
    if (clock_monotonic_us() >= period_end_us) {
        period_end_us = clock_monotonic_us() + COMPLAINT_PERIOD_US;
        count = 0;
    }
    return ++count <= COMPLAINTS_PER_PERIOD ? LEVEL_WARNING : LEVEL_VERBOSE;
}

/* `cause` is NULL for a peer that left without a word, as a health check does. */
static void fail(Handshake *handshake, const char *cause) {
    handshake->cause = cause;
    if (cause && !handshake->is_inline) {
        Buf peer = {0};
        address_write(&peer, &handshake->peer);
        log_at(complaint_level(), "The TLS handshake with %s failed: %s", buf_cstr(&peer), cause);
        buf_free(&peer);
    }
    hang_up(handshake);
    handshake->handler(-1, NULL, handshake->context);
    forget(handshake);
}

static void succeed(Handshake *handshake) {
    handshake->handler(handshake->fd, tls_stream_create(handshake->ssl, handshake->fd),
                       handshake->context);
    forget(handshake);
}

/* ---- Steps */

static void wait_for_peer(Handshake *handshake, LoopEvent event, FileHandler *on_ready);
static FileHandler on_ready_again;

static const char *cause_of_failure(const Handshake *handshake, int system_error) {
    long verdict = SSL_get_verify_result(handshake->ssl);
    if (verdict != X509_V_OK) return X509_verify_cert_error_string(verdict);
    if (ERR_peek_error()) return tls_take_error();
    return system_error ? strerror(system_error) : "the peer hung up";
}

/* On the helper thread, which blocks SIGPIPE. */
static void run_step(Task *task) {
    Handshake *handshake = CONTAINER_OF(task, Handshake, step);
    errno = 0;
    int result = SSL_do_handshake(handshake->ssl), system_error = errno;
    handshake->outcome = SSL_get_error(handshake->ssl, result);
    if (result != 1) handshake->cause = cause_of_failure(handshake, system_error);
    ERR_clear_error();
}

static void submit_steps(void) {
    for (; queue.first && submitted_count < MAX_STEPS_SUBMITTED; submitted_count++) {
        Handshake *handshake = CONTAINER_OF(queue.first, Handshake, queued);
        chain_remove(&queue, &handshake->queued);
        task_submit(&worker, &handshake->step);
    }
}

static void take_outcome(Handshake *handshake) {
    switch (handshake->outcome) {
    case SSL_ERROR_NONE: succeed(handshake); break;
    case SSL_ERROR_WANT_READ: wait_for_peer(handshake, LOOP_READABLE, on_ready_again); break;
    case SSL_ERROR_WANT_WRITE: wait_for_peer(handshake, LOOP_WRITABLE, on_ready_again); break;
    default: fail(handshake, handshake->cause);
    }
}

static void end_step(Task *task) {
    Handshake *handshake = CONTAINER_OF(task, Handshake, step);
    submitted_count--;
    if (is_stopping) return;
    if (handshake->handler) take_outcome(handshake);
    else discard(handshake);
    submit_steps();
}

/* ---- Waiting */

static void on_ready_again(UNUSED Loop *loop, UNUSED int fd, void *context) {
    Handshake *handshake = context;
    stop_waiting(handshake);
    if (handshake->is_inline) {
        run_step(&handshake->step);
        take_outcome(handshake);
        return;
    }
    chain_prepend(&queue, &handshake->queued);
    submit_steps();
}

/* OpenSSL would wait for a whole header, and then blame the protocol's version. */
static void on_first_bytes(UNUSED Loop *loop, int fd, void *context) {
    Handshake *handshake = context;
    unsigned char first;
    ssize_t got = recv(fd, &first, 1, MSG_PEEK);
    if (got < 0 && io_failure() == IO_BLOCKED) return;
    if (got <= 0 || first != SSL3_RT_HANDSHAKE) {
        fail(handshake, got > 0 ? "it sent plain text to the TLS port" : NULL);
        return;
    }
    stop_waiting(handshake);
    chain_append(&queue, &handshake->queued);
    submit_steps();
}

static int64_t lose_patience(UNUSED Loop *loop, void *context) {
    Handshake *handshake = context;
    Buf cause = {0};
    buf_printf(&cause, "it kept the %s waiting for %d seconds",
               handshake->is_inline ? "client" : "server", PATIENCE_SECONDS);
    fail(handshake, buf_cstr(&cause));
    buf_free(&cause);
    return TIMER_DONE;
}

static void wait_for_peer(Handshake *handshake, LoopEvent event, FileHandler *on_ready) {
    if (!loop_watch(handshake->loop, handshake->fd, event, on_ready, handshake)) {
        fail(handshake, strerror(errno));
        return;
    }
    handshake->waiting_since_us = clock_monotonic_us();
    handshake->timer = loop_add_timer(handshake->loop, MAX(handshake->patience_us, 0) / 1000,
                                      lose_patience, handshake, NULL);
}

/* ---- Beginning */

/* Its `ssl` is NULL if none could be made. */
static Handshake *create(Loop *loop, int fd, const Address *peer, SSL_CTX *from,
                         HandshakeHandler *handler, void *context) {
    SSL *ssl = SSL_new(from);
    if (ssl && !SSL_set_fd(ssl, fd)) {
        SSL_free(ssl);
        ssl = NULL;
    }
    Handshake *handshake = mem_alloc(sizeof *handshake);
    *handshake = (Handshake){.loop = loop,
                             .fd = fd,
                             .peer = *peer,
                             .ssl = ssl,
                             .handler = handler,
                             .context = context,
                             .patience_us = (int64_t)PATIENCE_SECONDS * 1000 * 1000,
                             .step = {.work = run_step, .done = end_step, .is_prompt = true}};
    return handshake;
}

static void begin_accepting(Handshake *handshake) {
    chain_append(&under_way, &handshake->listed);
    if (!handshake->ssl) {
        fail(handshake, tls_take_error());
        return;
    }
    SSL_set_accept_state(handshake->ssl);
    wait_for_peer(handshake, LOOP_READABLE, on_first_bytes);
}

void tls_handshake_accept(Loop *loop, int fd, const Address *peer, HandshakeHandler *handler,
                          void *context) {
    begin_accepting(create(loop, fd, peer, tls_context_for_accepting(), handler, context));
}

/* A name of its own keeps out the sessions of clients, who may have shown no certificate. */
void tls_handshake_accept_server(Loop *loop, int fd, const Address *peer, HandshakeHandler *handler,
                                 void *context) {
    static const unsigned char name[] = "shrike servers";
    Handshake *handshake = create(loop, fd, peer, tls_context_for_accepting(), handler, context);
    if (handshake->ssl) {
        SSL_set_verify(handshake->ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
        SSL_set_session_id_context(handshake->ssl, name, sizeof name);
    }
    begin_accepting(handshake);
}

static bool name_peer(SSL *ssl, const char *host, bool checks_name) {
    bool is_number = address_parse(&(Address){0}, str_from(host), 0);
    return (is_number || SSL_set_tlsext_host_name(ssl, host)) &&
           (!checks_name || SSL_set1_host(ssl, host));
}

Handshake *tls_handshake_dial(Loop *loop, int fd, const char *host, const TlsClient *client,
                              HandshakeHandler *handler, void *context) {
    Address peer = address_of_peer(fd);
    TlsClient terms = client ? *client : (TlsClient){.context = tls_context_for_dialling()};
    Handshake *handshake = create(loop, fd, &peer, terms.context, handler, context);
    handshake->is_inline = client;
    if (!client) chain_append(&under_way, &handshake->listed);
    /* Watching here keeps wait_for_peer from failing, which would call the handler. */
    if (!handshake->ssl ||
        !name_peer(handshake->ssl, terms.name ? terms.name : host, terms.checks_name) ||
        !loop_watch(loop, fd, LOOP_WRITABLE, on_ready_again, handshake)) {
        ERR_clear_error();
        discard(handshake);
        return NULL;
    }
    SSL_set_connect_state(handshake->ssl);
    wait_for_peer(handshake, LOOP_WRITABLE, on_ready_again);
    return handshake;
}

const char *tls_handshake_cause(const Handshake *handshake) { return handshake->cause; }

void tls_handshake_abandon(Handshake *handshake) {
    if (is_stopping) return;
    if (handshake->timer) discard(handshake);
    else handshake->handler = NULL;
}

void tls_handshake_stop(void) {
    is_stopping = true;
    task_drain(&worker);
    queue = (Chain){0};
    CHAIN_EACH (Handshake, handshake, &under_way, listed) discard(handshake);
}

/* A pipeline costs one send, one receive and one reading of the clock, which both ends it and
 * begins the next. The loop's watches change only when a socket is full, and nothing is allocated
 * unless a reply comes in pieces. That is why a caller drives its connection itself, and is no
 * wire. */
#include "tools/benchmark/driver.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/slot.h"
#include "resp/response.h"
#include "tools/benchmark/volley.h"

enum { TICK_MS = 50, DIALS_AT_ONCE = 64 };

/* One connection. */
typedef struct {
    Driver *driver;
    const Server *server;
    Dial *dial;
    Connection connection;
    ResponseParser parser;

    bool is_greeting;
    Share share;       /* the requests in flight, or those to send after the greeting */
    size_t sent_bytes; /* of those, or of the greeting; 0 again once all are sent */
    size_t owed;       /* replies */
    int64_t sent_at_us;
} Caller;

struct Driver {
    Job *job;
    Loop *loop;
    Caller *callers;
    size_t count, dialled_count;
    size_t busy_count; /* of the callers that the present step waits for */
    Volley volley;
    Buf failure;
    uint64_t shown_answered, shown_total_us;
    Outcome outcome;
    char room[CONNECTION_ROOM_BYTES];
};

/* Whether any request has been answered, after which the flags for TLS cannot be at fault. */
static atomic_bool was_answered;

/* Only the first failure of a job is kept. Returns false. */
static COLD PRINTF_LIKE(2) bool fail(Driver *driver, const char *format, ...) {
    if (atomic_exchange(&driver->job->is_stopped, true)) return false;
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&driver->failure, format, arguments);
    va_end(arguments);
    buf_cstr(&driver->failure);
    return false;
}

static COLD bool lose(Caller *caller, const char *cause) {
    bool is_unheard = caller->connection.received_bytes == 0 && !was_answered;
    return fail(caller->driver, "Lost the connection to %s: %s%s", caller->server->name.ptr, cause,
                is_unheard ? target_guess_mismatch(&caller->server->target) : "");
}

static void hang_up(Caller *caller) {
    if (caller->dial) dial_cancel(caller->dial);
    if (caller->connection.fd < 0) return;
    loop_unwatch(caller->driver->loop, caller->connection.fd, LOOP_READABLE | LOOP_WRITABLE);
    connection_close(&caller->connection);
    connection_free(&caller->connection);
}

/* ---- Sending */

static FileHandler on_readable, on_writable;
static DialHandler on_dialled;

static IoResult send_rest(Caller *caller) {
    Driver *driver = caller->driver;
    Str bytes =
        caller->is_greeting ? driver->job->greeting : volley_fill(&driver->volley, caller->share);
    IoResult result;
    size_t sent;
    do {
        result =
            connection_send_bytes(&caller->connection, str_skip(bytes, caller->sent_bytes), &sent);
        caller->sent_bytes += sent;
    } while (result == IO_BLOCKED && sent > 0);
    if (result == IO_DONE) caller->sent_bytes = 0;
    return result;
}

/* A failure is left for the write handler, which runs after the server's last words are read. */
static void begin_sending(Caller *caller, size_t owed) {
    caller->owed = owed;
    if (send_rest(caller) != IO_DONE && !loop_watch(caller->driver->loop, caller->connection.fd,
                                                    LOOP_WRITABLE, on_writable, caller))
        lose(caller, strerror(errno));
}

static void on_writable(Loop *loop, int fd, void *caller) {
    IoResult result = send_rest(caller);
    if (result == IO_DONE) loop_unwatch(loop, fd, LOOP_WRITABLE);
    else if (result != IO_BLOCKED) lose(caller, strerror(errno));
}

static void send_share(Caller *caller, int64_t now_us) {
    if (caller->share.tags)
        volley_choose_tags(&caller->driver->volley, caller->share, caller->server);
    caller->sent_at_us = now_us;
    begin_sending(caller, caller->share.count);
}

/* Takes the job's next requests. If none is left, the caller's work is over. */
static bool claim(Caller *caller, int64_t now_us) {
    Driver *driver = caller->driver;
    Job *job = driver->job;
    uint64_t depth = (uint64_t)job->plan->depth, total = (uint64_t)job->plan->requests;
    uint64_t first = atomic_fetch_add_explicit(&job->claimed, depth, memory_order_relaxed);
    if (first >= total || (now_us >= job->end_us && first > 0)) {
        loop_unwatch(driver->loop, caller->connection.fd, LOOP_READABLE);
        driver->busy_count--;
        return false;
    }
    caller->share.first = first;
    caller->share.count = MIN(depth, total - first);
    return true;
}

/* ---- Connecting */

static void dial(Caller *caller) {
    caller->dial = dial_begin(caller->driver->loop, caller->server->endpoint, on_dialled, caller);
}

/* Dialling all at once would overflow the server's backlog. */
static void dial_another(Driver *driver) {
    if (driver->dialled_count < driver->count) dial(&driver->callers[driver->dialled_count++]);
}

static void end_greeting(Caller *caller) {
    caller->is_greeting = false;
    if (caller->share.count > 0) {
        send_share(caller, clock_monotonic_us());
        return;
    }
    caller->driver->job->connected++;
    caller->driver->busy_count--;
    dial_another(caller->driver);
}

static void on_dialled(const Connection *connection, const char *cause, void *context) {
    Caller *caller = context;
    Driver *driver = caller->driver;
    caller->dial = NULL;
    if (!connection) {
        fail(driver, "Could not connect to %s: %s", caller->server->name.ptr, cause);
        return;
    }
    caller->connection = *connection;
    caller->is_greeting = true;
    if (!loop_watch(driver->loop, connection->fd, LOOP_READABLE, on_readable, caller))
        lose(caller, strerror(errno));
    else if (driver->job->step_count > 0) begin_sending(caller, driver->job->step_count);
    else end_greeting(caller);
}

/* ---- Receiving */

/* "MOVED 3999 127.0.0.1:6381", or the same with ASK. */
static bool is_redirect(Str error, int64_t *slot) {
    const char *space = memchr(error.ptr, ' ', error.len);
    if (!space) return false;
    Str kind = {error.ptr, (size_t)(space - error.ptr)}, rest = str_skip(error, kind.len + 1);
    space = memchr(rest.ptr, ' ', rest.len);
    return space && (str_is(kind, "MOVED") || str_is(kind, "ASK")) &&
           number_parse((Str){rest.ptr, (size_t)(space - rest.ptr)}, slot) && *slot >= 0 &&
           *slot < SLOT_COUNT;
}

/* Returns whether the test goes on. */
static COLD bool take_error(Caller *caller, Str error) {
    Driver *driver = caller->driver;
    const Job *job = driver->job;
    if (caller->is_greeting && caller->owed > 0)
        return fail(driver, "%s failed: %.*s", job->steps[job->step_count - caller->owed],
                    STR_ARG(error));
    int64_t slot;
    const char *advice = "";
    if (is_redirect(error, &slot)) {
        if (caller->share.tags) {
            servers_give_up_slot(caller->server, (unsigned)slot);
            driver->outcome.redirected++;
            return true;
        }
        advice = job->plan->is_cluster ? ". Put " VOLLEY_TAG " in the command's keys"
                                       : ". Use --cluster";
    }
    if (!job->plan->is_cluster)
        return fail(driver, "Error from server: %.*s%s", STR_ARG(error), advice);
    return fail(driver, "Error from server %s: %.*s%s", caller->server->name.ptr, STR_ARG(error),
                advice);
}

/* Takes the whole replies off the input, and counts those that are answers. */
static bool take_replies(Caller *caller, size_t *answered) {
    Str *input = &caller->connection.input;
    while (input->len > 0) {
        const Response *notice;
        ResponseResult result = response_skim(&caller->parser, input, &notice);
        if (result == RESPONSE_INCOMPLETE) break;
        if (result == RESPONSE_MALFORMED) return lose(caller, "its reply is not RESP");
        if (notice && notice->type == RESPONSE_PUSH) continue;
        if (notice && !take_error(caller, notice->text)) return false;
        if (caller->owed == 0) return lose(caller, "it sent more replies than there were requests");
        caller->owed--;
        *answered += !notice;
    }
    return true;
}

static void go_on(Caller *caller, int64_t now_us) {
    if (caller->sent_bytes > 0) {
        lose(caller, "it replied to a request that was not yet sent");
    } else if (caller->is_greeting) {
        end_greeting(caller);
    } else if (claim(caller, now_us)) {
        if (caller->driver->job->plan->keeps_alive) {
            send_share(caller, now_us);
        } else {
            hang_up(caller);
            dial(caller);
        }
    }
}

static void on_readable(UNUSED Loop *loop, UNUSED int fd, void *context) {
    Caller *caller = context;
    Driver *driver = caller->driver;
    Connection *connection = &caller->connection;
    IoResult result = connection_receive(connection, &(Room){driver->room, sizeof driver->room});
    int error = errno;
    size_t was_owed = caller->owed, answered = 0;
    bool ok = take_replies(caller, &answered);
    connection_keep_input(connection);
    if (!ok) return;
    if (UNLIKELY(!was_answered) && answered > 0) was_answered = true;

    int64_t now_us = clock_monotonic_us();
    if (answered > 0 && !caller->is_greeting) {
        outcome_add(&driver->outcome, (uint64_t)(now_us - caller->sent_at_us), answered);
        driver->outcome.elapsed_us = now_us - driver->job->start_us;
    }
    if (was_owed > 0 && caller->owed == 0) go_on(caller, now_us);
    else if (result == IO_ENDED) lose(caller, "Server closed the connection");
    else if (result == IO_FAILED)
        lose(caller, connection->tls ? "TLS has failed" : strerror(error));
}

/* ---- The driver */

/* It also wakes the loop, to see whether the job has been stopped. */
static int64_t show_progress(UNUSED Loop *loop, void *context) {
    Driver *driver = context;
    driver->job->answered += driver->outcome.answered - driver->shown_answered;
    driver->job->total_us += driver->outcome.total_us - driver->shown_total_us;
    driver->shown_answered = driver->outcome.answered;
    driver->shown_total_us = driver->outcome.total_us;
    return TICK_MS;
}

Driver *driver_create(Job *job, size_t first, size_t count) {
    Driver *driver = mem_zalloc(sizeof *driver);
    driver->job = job;
    driver->count = count;
    driver->callers = mem_resize_array(NULL, count, sizeof(Caller));
    if (job->request.len > 0) volley_init(&driver->volley, job->request, job->plan, job->seed);
    for (size_t i = 0; i < count; i++) {
        const Server *server = job->servers->items[(first + i) % job->servers->count];
        driver->callers[i] = (Caller){driver, server, .connection.fd = -1};
        if (driver->volley.tags.count > 0)
            driver->callers[i].share.tags =
                mem_resize_array(NULL, (size_t)job->plan->depth, sizeof(HashTag));
    }
    driver->loop = loop_create(1);
    if (driver->loop) loop_add_timer(driver->loop, TICK_MS, show_progress, driver, NULL);
    else fail(driver, "cannot make an event loop: %s", strerror(errno));
    return driver;
}

void driver_destroy(Driver *driver) {
    for (size_t i = 0; i < driver->count; i++) {
        hang_up(&driver->callers[i]);
        response_parser_free(&driver->callers[i].parser);
        mem_free(driver->callers[i].share.tags);
    }
    if (driver->loop) loop_destroy(driver->loop);
    volley_free(&driver->volley);
    buf_free(&driver->failure);
    mem_free(driver->callers);
    mem_free(driver);
}

static void run_while_busy(Driver *driver) {
    while (driver->busy_count > 0 &&
           !atomic_load_explicit(&driver->job->is_stopped, memory_order_relaxed))
        loop_run_once(driver->loop, LOOP_EVERYTHING);
}

void driver_connect(Driver *driver) {
    if (driver->job->is_stopped) return;
    driver->busy_count = driver->count;
    for (int i = 0; i < DIALS_AT_ONCE; i++) dial_another(driver);
    run_while_busy(driver);
}

void driver_load(Driver *driver) {
    driver->busy_count = driver->count;
    for (size_t i = 0; i < driver->count && driver->job->request.len > 0; i++) {
        int64_t now_us = clock_monotonic_us();
        if (claim(&driver->callers[i], now_us)) send_share(&driver->callers[i], now_us);
    }
    run_while_busy(driver);
}

const char *driver_failure(const Driver *driver) { return driver->failure.ptr; }

const Outcome *driver_outcome(const Driver *driver) { return &driver->outcome; }

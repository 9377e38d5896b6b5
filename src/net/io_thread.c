/* The far end of a relay. It keeps no input: what one read brings goes to the executor as it is,
 * whole requests or not. It keeps only such output as the socket refuses. */
#include "net/io_thread.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/worker.h"

enum { FIRST_LOOP_CAPACITY = 128, NEWS_WAIT_US = 500 };

struct IoThread {
    Worker worker;
    int number;
    Loop *loop;
    InputNoter *note;
    Outbox news;
    Buf notes;
    ConnectionTotals totals; /* for nobody: the executor counts what it hands over */
    _Atomic uint64_t busy_ticks;
    char room[CONNECTION_ROOM_BYTES];
    Mailbox orders;
};

static void tell(Socket *socket, MessageKind kind) {
    outbox_add(&socket->thread->news, (Message){.socket = socket, kind});
}

static void unwatch(const Socket *socket, unsigned events) {
    loop_unwatch(socket->thread->loop, socket->connection.fd, events);
}

static void report_holding(Socket *socket) {
    size_t bytes = socket->unsent.capacity + connection_buffer_bytes(&socket->connection);
    if (bytes == atomic_load_explicit(&socket->held_bytes, memory_order_relaxed)) return;
    atomic_store_explicit(&socket->held_bytes, bytes, memory_order_relaxed);
    tell(socket, NEWS_HOLDING);
}

static void drop_unsent(Socket *socket) {
    buf_free(&socket->unsent);
    socket->unsent_from = 0;
}

static void let_go(Socket *socket) {
    unwatch(socket, LOOP_READABLE | LOOP_WRITABLE);
    drop_unsent(socket);
}

static void confirm_if_due(Socket *socket) {
    if (!socket->owes_confirmation || socket->unsent.len > 0) return;
    socket->owes_confirmation = false;
    tell(socket, NEWS_CONFIRMED);
}

static void break_off(Socket *socket) {
    let_go(socket);
    socket->is_broken = true;
    tell(socket, NEWS_BROKEN);
}

static void watch(Socket *socket, LoopEvent event, FileHandler *handler) {
    Loop *loop = socket->thread->loop;
    int fd = socket->connection.fd;
    if (!loop_make_room(loop, fd) || !loop_watch(loop, fd, event, handler, socket))
        break_off(socket);
}

/* ---- Reading ---- */

static void pass_on(Socket *socket, Str input, IoResult result) {
    IoThread *thread = socket->thread;
    thread->notes.len = 0;
    thread->note(input, &thread->notes);
    Str notes = buf_str(&thread->notes);
    const Message *message =
        outbox_add(&thread->news,
                   (Message){socket, NEWS_INPUT, result, (uint32_t)input.len, (uint32_t)notes.len});
    memcpy((char *)message_bytes(message).ptr, input.ptr, input.len);
    memcpy((char *)message_notes(message).ptr, notes.ptr, notes.len);
}

/* A client that waits for its reply sends nothing meanwhile, so its watch never changes. */
static void on_readable(UNUSED Loop *loop, UNUSED int fd, void *context) {
    Socket *socket = context;
    if (UNLIKELY(!socket->may_read)) {
        unwatch(socket, LOOP_READABLE);
        return;
    }
    Connection *connection = &socket->connection;
    IoResult result =
        connection_receive(connection, &(Room){socket->thread->room, CONNECTION_ROOM_BYTES});
    if (UNLIKELY(result == IO_BLOCKED)) return;
    pass_on(socket, connection->input, result);
    connection->input.len = 0;
    socket->may_read = false;
}

static void read_on(Socket *socket) {
    socket->may_read = true;
    if (!(loop_watched(socket->thread->loop, socket->connection.fd) & LOOP_READABLE))
        watch(socket, LOOP_READABLE, on_readable);
}

/* ---- Writing ---- */

static IoResult offer(Socket *socket, Str bytes, size_t *sent) {
    IoResult result = connection_send_bytes(&socket->connection, bytes, sent);
    atomic_store_explicit(&socket->sent_bytes, socket->connection.sent_bytes, memory_order_relaxed);
    return result;
}

static void on_writable(UNUSED Loop *loop, UNUSED int fd, void *context) {
    Socket *socket = context;
    size_t sent;
    IoResult result = offer(socket, str_skip(buf_str(&socket->unsent), socket->unsent_from), &sent);
    socket->unsent_from += sent;
    if (result == IO_BLOCKED) return;
    if (result == IO_FAILED) break_off(socket);
    unwatch(socket, LOOP_WRITABLE);
    drop_unsent(socket);
    report_holding(socket);
    confirm_if_due(socket);
}

static void keep_unsent(Socket *socket, Str bytes) {
    Buf *unsent = &socket->unsent;
    if (socket->unsent_from > 0) {
        unsent->len -= socket->unsent_from;
        memmove(unsent->ptr, unsent->ptr + socket->unsent_from, unsent->len);
        socket->unsent_from = 0;
    }
    buf_append(unsent, bytes);
    report_holding(socket);
    watch(socket, LOOP_WRITABLE, on_writable);
}

static void send_bytes(Socket *socket, Str bytes) {
    size_t sent = 0;
    IoResult result = LIKELY(socket->unsent.len == 0) ? offer(socket, bytes, &sent) : IO_BLOCKED;
    if (UNLIKELY(result == IO_BLOCKED)) keep_unsent(socket, str_skip(bytes, sent));
    if (UNLIKELY(result == IO_FAILED)) break_off(socket);
}

/* ---- Orders ---- */

static void obey(IoThread *thread, const Message *order) {
    Socket *socket = order->socket;
    switch (order->kind) {
    case ORDER_ADOPT: socket->thread = thread; /* fall through */
    case ORDER_READ:
        if (!socket->is_broken) read_on(socket);
        break;
    case ORDER_SEND:
        if (!socket->is_broken) send_bytes(socket, message_bytes(order));
        break;
    case ORDER_CONFIRM:
        socket->owes_confirmation = true;
        confirm_if_due(socket);
        break;
    case ORDER_RETURN:
        let_go(socket);
        tell(socket, NEWS_RETURNED);
        break;
    case ORDER_TRIM: connection_trim(&socket->connection); break;
    case ORDER_CLOSE:
        let_go(socket);
        connection_close(&socket->connection);
        tell(socket, NEWS_CLOSED);
        break;
    default: loop_stop(thread->loop);
    }
}

static void on_orders(UNUSED Loop *loop, UNUSED int fd, void *context) {
    IoThread *thread = context;
    for (Letter *letter = mailbox_take(&thread->orders), *next; letter; letter = next) {
        next = letter->next;
        Parcel *parcel = CONTAINER_OF(letter, Parcel, letter);
        const Message *order = parcel->first;
        for (size_t i = 0; i < parcel->count; i++, order = message_next(order)) obey(thread, order);
        mem_free(parcel);
    }
}

/* ---- The thread ---- */

/* Waking the executor costs it as much as some dozens of requests. So news waits for more, but only
 * while the thread has other work at hand. */
static void work_and_report(IoThread *thread) {
    loop_run_once(thread->loop, LOOP_FILES | LOOP_WAIT);
    Slice slice = {clock_monotonic_us() + NEWS_WAIT_US};
    while (thread->news.parcel && !slice_is_over(slice) && loop_run_once(thread->loop, LOOP_FILES))
        continue;
    outbox_post(&thread->news);
    atomic_store_explicit(&thread->busy_ticks, loop_usage(thread->loop).busy_ticks,
                          memory_order_relaxed);
}

static void run(void *context) {
    IoThread *thread = context;
    char name[16];
    snprintf(name, sizeof name, "io_thread_%d", thread->number);
    pthread_setname_np(pthread_self(), name);
    connection_count_apart(&thread->totals);
    while (!loop_is_stopping(thread->loop)) work_and_report(thread);
}

IoThread *io_thread_start(int number, Mailbox *executor, InputNoter *note) {
    IoThread *thread = mem_alloc(sizeof *thread);
    Loop *loop = loop_create(FIRST_LOOP_CAPACITY);
    *thread = (IoThread){WORKER_INITIALIZER, number, loop, note, .news.to = executor};
    bool has_mailbox = loop && mailbox_open(&thread->orders, loop, on_orders, thread);
    if (has_mailbox && worker_start(&thread->worker)) {
        worker_submit(&thread->worker, run, thread);
        return thread;
    }
    if (has_mailbox) mailbox_close(&thread->orders, loop);
    if (loop) loop_destroy(loop);
    mem_free(thread);
    return NULL;
}

Mailbox *io_thread_mailbox(IoThread *thread) { return &thread->orders; }

uint64_t io_thread_busy_ticks(const IoThread *thread) {
    return atomic_load_explicit(&thread->busy_ticks, memory_order_relaxed);
}

void io_thread_finish(IoThread *thread) {
    worker_drain(&thread->worker);
    mailbox_close(&thread->orders, thread->loop);
    loop_destroy(thread->loop);
    buf_free(&thread->notes);
}

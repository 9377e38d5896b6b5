/* An I/O thread: a loop of its own, which reads and writes sockets on the orders of net/parcel.h.
 * It knows nothing of clients. The executor reaches it through net/relay.h. */
#pragma once

#include "net/connection.h"
#include "net/parcel.h"

typedef struct IoThread IoThread;

/* The thread's from ORDER_ADOPT until NEWS_RETURNED or NEWS_CLOSED. */
typedef struct Socket {
    Connection connection;
    IoThread *thread;
    Buf unsent;
    size_t unsent_from;
    _Atomic uint64_t sent_bytes; /* the connection's, for the executor to read at any time */
    atomic_size_t held_bytes;    /* the memory that its unsent output takes, likewise */
    bool may_read, owes_confirmation, is_broken;
} Socket;

/* Runs on the thread, and appends whatever will save the executor time with these bytes. */
typedef void InputNoter(Str input, Buf *notes);

enum { IO_THREAD_FDS = MAILBOX_FDS + 1 };

/* Its news goes to `executor`. Returns NULL and sets errno on failure. */
IoThread *io_thread_start(int number, Mailbox *executor, InputNoter *note);
Mailbox *io_thread_mailbox(IoThread *thread);

/* As in LoopUsage, up to its last poll. */
uint64_t io_thread_busy_ticks(const IoThread *thread);

/* Waits until it has obeyed ORDER_STOP, and frees all but the thread itself, which sleeps. */
void io_thread_finish(IoThread *thread);

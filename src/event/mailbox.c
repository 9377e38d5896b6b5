/* Letters are pushed on a stack, which the reader takes whole and turns over. */
#include "event/mailbox.h"

#include <fcntl.h>
#include <unistd.h>

bool mailbox_open(Mailbox *mailbox, Loop *loop, FileHandler *handler, void *context) {
    atomic_init(&mailbox->newest, NULL);
    if (pipe2(mailbox->bell, O_NONBLOCK | O_CLOEXEC) != 0) return false;
    int fd = mailbox->bell[0];
    if (loop_make_room(loop, fd) && loop_watch(loop, fd, LOOP_READABLE, handler, context))
        return true;
    mailbox_close(mailbox, loop);
    return false;
}

void mailbox_close(Mailbox *mailbox, Loop *loop) {
    loop_unwatch(loop, mailbox->bell[0], LOOP_READABLE);
    close(mailbox->bell[0]);
    close(mailbox->bell[1]);
}

void mailbox_post(Mailbox *mailbox, Letter *letter) {
    Letter *older = atomic_load_explicit(&mailbox->newest, memory_order_relaxed);
    do letter->next = older;
    while (!atomic_compare_exchange_weak(&mailbox->newest, &older, letter));
    if (!older) (void)!write(mailbox->bell[1], "", 1); /* a full pipe has rung already */
}

/* The bell is silenced first, so that a letter which comes too late for this call rings it anew. */
Letter *mailbox_take(Mailbox *mailbox) {
    char rings[64];
    (void)!read(mailbox->bell[0], rings, sizeof rings);
    Letter *oldest = NULL;
    for (Letter *letter = atomic_exchange(&mailbox->newest, NULL), *older; letter; letter = older) {
        older = letter->next;
        letter->next = oldest;
        oldest = letter;
    }
    return oldest;
}

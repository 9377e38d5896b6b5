/* The messages that pass between the executor and an I/O thread, many to a parcel. Each is about
 * one connection, and they arrive in order. */
#pragma once

#include "base/str.h"
#include "event/mailbox.h"
#include "net/io.h"

typedef enum {
    /* To the thread. */
    ORDER_ADOPT,
    ORDER_READ, /* once more: it reads once for each such order, and once at first */
    ORDER_SEND,
    ORDER_CONFIRM, /* answer once nothing is unsent */
    ORDER_TRIM,
    ORDER_RETURN, /* let go of the socket, which has nothing unsent, until any further order */
    ORDER_CLOSE,
    ORDER_STOP, /* about no connection */

    /* From it. */
    NEWS_INPUT,
    NEWS_CONFIRMED,
    NEWS_HOLDING, /* its `held_bytes` have changed */
    NEWS_BROKEN,
    NEWS_RETURNED,
    NEWS_CLOSED,
} MessageKind;

/* Its bytes follow it, and then its notes, each padded to the alignment of a message. */
typedef struct {
    struct Socket *socket;
    MessageKind kind;
    IoResult result; /* of the input */
    uint32_t len, notes_len;
} Message;

static inline size_t message_padded(size_t len) {
    return (len + _Alignof(Message) - 1) & ~(_Alignof(Message) - 1);
}

static inline Str message_bytes(const Message *message) {
    return (Str){(const char *)(message + 1), message->len};
}

static inline Str message_notes(const Message *message) {
    return (Str){message_bytes(message).ptr + message_padded(message->len), message->notes_len};
}

static inline const Message *message_next(const Message *message) {
    return (const Message *)(message_notes(message).ptr + message_padded(message->notes_len));
}

/* Its reader frees it with mem_free. */
typedef struct {
    Letter letter;
    size_t count;
    Message first[];
} Parcel;

/* Fills parcels for one mailbox, and posts each when it is full. */
typedef struct {
    Mailbox *to;
    Parcel *parcel; /* NULL while there is nothing to post */
    Room room;
} Outbox;

/* Returns the message as it lies in the parcel. The caller fills in its bytes and notes. */
Message *outbox_add(Outbox *outbox, Message message);
void outbox_post(Outbox *outbox);

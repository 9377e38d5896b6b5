/* Packing parcels. */
#include "net/parcel.h"

#include "base/mem.h"

/* A parcel is the largest block that jemalloc caches for each thread, so the one that has come in
 * goes out again. The count bounds the wait of a parcel's first message. */
enum { PARCEL_BYTES = 32 * KIB, MAX_MESSAGES = 128 };

static NOINLINE void begin_parcel(Outbox *outbox, size_t needed_bytes) {
    outbox_post(outbox);
    size_t room = MAX(needed_bytes, PARCEL_BYTES - sizeof(Parcel));
    outbox->parcel = mem_alloc(sizeof(Parcel) + room);
    outbox->parcel->count = 0;
    outbox->room = (Room){(char *)outbox->parcel->first, room};
}

Message *outbox_add(Outbox *outbox, Message message) {
    size_t size = sizeof message + message_padded(message.len) + message_padded(message.notes_len);
    if (UNLIKELY(!outbox->parcel || outbox->room.len < size ||
                 outbox->parcel->count == MAX_MESSAGES))
        begin_parcel(outbox, size);
    Message *added = (Message *)outbox->room.at;
    *added = message;
    outbox->room = (Room){outbox->room.at + size, outbox->room.len - size};
    outbox->parcel->count++;
    return added;
}

/* Any number may pile up before a reader that is behind, so those take only the memory they need.
 */
void outbox_post(Outbox *outbox) {
    Parcel *parcel = outbox->parcel;
    if (!parcel) return;
    if (outbox->room.len > PARCEL_BYTES / 2 && !mailbox_is_empty(outbox->to))
        parcel = mem_realloc(parcel, (size_t)(outbox->room.at - (char *)parcel));
    mailbox_post(outbox->to, &parcel->letter);
    outbox->parcel = NULL;
}

/* A saved request is a Header, its arguments' lengths as Strs, their hashes, and their bytes. */
#include "exec/saved.h"

typedef struct {
    Command *command;
    size_t argc, size;
    Str argv[];
} Header;

static uint64_t *hashes_of(Header *header) { return (uint64_t *)(header->argv + header->argc); }

void saved_append(Buf *saved, const Call *call, const Str *argv) {
    const Str *source = argv ? argv : call->argv;
    size_t size = sizeof(Header) + call->argc * (sizeof(Str) + sizeof(uint64_t));
    for (size_t i = 0; i < call->argc; i++) size += source[i].len;
    size += -size % _Alignof(Header);

    Header *header = (Header *)buf_reserve(saved, size);
    *header = (Header){call->command, call->argc, size};
    uint64_t *hashes = hashes_of(header);
    char *bytes = (char *)(hashes + call->argc);
    for (size_t i = 0; i < call->argc; i++) {
        header->argv[i].len = source[i].len;
        hashes[i] = argv ? 0 : call->hashes[i];
        str_copy(bytes, source[i]);
        bytes += source[i].len;
    }
    saved->len += size;
}

Call saved_take(const Buf *saved, size_t *offset, Client *client) {
    Header *header = (Header *)(saved->ptr + *offset);
    const char *bytes = (const char *)(hashes_of(header) + header->argc);
    for (Str *argument = header->argv; argument < header->argv + header->argc; argument++) {
        argument->ptr = bytes;
        bytes += argument->len;
    }
    *offset += header->size;
    return client_call(client, header->command, header->argv, header->argc, hashes_of(header));
}

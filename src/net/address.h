/* Socket addresses: IPv4, IPv6 and Unix. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/buf.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t len;
} Address;

/* Takes a number, a host name (which may block), "*" for all of IPv4 or "::*" for all of IPv6.
 * Returns NULL, or the cause of a failure. */
MUST_USE const char *address_resolve(Address *address, const char *host, int port);

/* Fails if the path is too long for a socket. */
MUST_USE bool address_of_path(Address *address, Str path);

/* The two ends of a connected socket. Both ends of a Unix socket go by the listener's path.
 * The family is AF_UNSPEC if the connection is gone. */
Address address_of_peer(int fd);
Address address_of_socket(int fd);

static inline bool address_is_unix(const Address *address) {
    return address->any.sa_family == AF_UNIX;
}

/* Whether only this machine can reach it: a loopback address or a Unix socket. */
bool address_is_local(const Address *address);

/* As CLIENT LIST shows it: "127.0.0.1:6379", "[::1]:6379" or "/run/redis.sock:0". */
void address_write(Buf *out, const Address *address);

/* Socket addresses. */
#include "net/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>

#include "base/words.h"

const char *address_resolve(Address *address, const char *host, int port) {
    struct addrinfo *found, hints = {.ai_family = strchr(host, ':') ? AF_INET6 : AF_INET,
                                     .ai_socktype = SOCK_STREAM,
                                     .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    bool is_wildcard = strcmp(host, "*") == 0 || strcmp(host, "::*") == 0;
    char service[NI_MAXSERV];
    snprintf(service, sizeof service, "%d", port);

    int failure = getaddrinfo(is_wildcard ? NULL : host, service, &hints, &found);
    if (failure) return gai_strerror(failure);
    *address = (Address){.len = found->ai_addrlen};
    memcpy(&address->v6, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

bool address_of_path(Address *address, Str path) {
    *address = (Address){.local.sun_family = AF_UNIX, .len = sizeof address->local};
    if (path.len >= sizeof address->local.sun_path) return false;
    memcpy(address->local.sun_path, path.ptr, path.len);
    return true;
}

Address address_of_socket(int fd) {
    Address address = {.local = {0}, .len = sizeof address.local};
    getsockname(fd, &address.any, &address.len);
    return address;
}

Address address_of_peer(int fd) {
    Address address = {.local = {0}, .len = sizeof address.local};
    getpeername(fd, &address.any, &address.len);
    return address_is_unix(&address) ? address_of_socket(fd) : address;
}

bool address_is_local(const Address *address) {
    switch (address->any.sa_family) {
    case AF_INET: return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    case AF_INET6: return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    default: return address_is_unix(address);
    }
}

void address_write(Buf *out, const Address *address) {
    char host[INET6_ADDRSTRLEN];
    switch (address->any.sa_family) {
    case AF_INET:
        inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
        buf_printf(out, "%s:%d", host, ntohs(address->v4.sin_port));
        break;
    case AF_INET6:
        inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host);
        buf_printf(out, "[%s]:%d", host, ntohs(address->v6.sin6_port));
        break;
    case AF_UNIX:
        words_quote(out, str_from(address->local.sun_path));
        buf_append(out, STR(":0"));
        break;
    default: buf_append(out, STR("?:0"));
    }
}

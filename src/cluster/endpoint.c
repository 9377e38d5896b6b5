/* Choosing among the addresses, names and ports that a node has announced. */
#include "cluster/endpoint.h"

#include "cluster/settings.h"

static bool has_socket(const Client *client) { return client && client->connection.fd >= 0; }

bool endpoint_is_tls(const Client *client) {
    return has_socket(client) ? client->connection.tls != NULL
                              : settings_of_cluster()->agent.is_tls;
}

static const char *ip_of(const ClusterNode *node, const Client *client) {
    const ClientAddress *own = &node->for_clients;
    if (!has_socket(client) || !(*own->ipv4 || *own->ipv6)) return node->address.ip;
    bool is_ipv6 = address_of_socket(client->connection.fd).any.sa_family == AF_INET6;
    const char *ip = is_ipv6 ? own->ipv6 : own->ipv4;
    return *ip ? ip : node->address.ip;
}

NodeEndpoint endpoint_of(const ClusterNode *node, const Client *client) {
    const ClientAddress *own = &node->for_clients;
    NodeEndpoint endpoint = {.ip = ip_of(node, client),
                             .host = "",
                             .tcp_port = own->tcp_port ? own->tcp_port : node->address.tcp_port,
                             .tls_port = own->tls_port ? own->tls_port : node->address.tls_port};
    endpoint.port = endpoint_is_tls(client) ? endpoint.tls_port : endpoint.tcp_port;
    EndpointKind kind = settings_of_cluster()->endpoint_kind;
    if (kind == ENDPOINT_IP) endpoint.host = endpoint.ip;
    else if (kind == ENDPOINT_HOSTNAME) endpoint.host = *node->hostname ? node->hostname : "?";
    return endpoint;
}

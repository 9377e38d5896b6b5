/* What modules may learn of clients, and their names. */
#include "module/clients/clients.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "exec/acl/acl.h"
#include "exec/client_command.h"
#include "module/events/blocked.h"
#include "module/parts.h"
#include "module/string.h"
#include "net/address.h"
#include "net/tls_stream.h"

RedisModuleClientInfo module_client_info(const Client *client) {
    RedisModuleClientInfo info = {REDISMODULE_CLIENTINFO_VERSION, .id = client->id,
                                  .db = (uint16_t)db_index(client->db)};
    if (client->connection.tls) info.flags |= REDISMODULE_CLIENTINFO_FLAG_SSL;
    if (client->connection.is_unix) info.flags |= REDISMODULE_CLIENTINFO_FLAG_UNIXSOCKET;
    if (client->mode & MODE_SUBSCRIBED) info.flags |= REDISMODULE_CLIENTINFO_FLAG_PUBSUB;
    if (client->mode & MODE_TRACKING) info.flags |= REDISMODULE_CLIENTINFO_FLAG_TRACKING;
    if (client->mode & MODE_MULTI) info.flags |= REDISMODULE_CLIENTINFO_FLAG_MULTI;
    if (client_is_blocked(client)) info.flags |= REDISMODULE_CLIENTINFO_FLAG_BLOCKED;

    Address peer = address_of_peer(client->connection.fd);
    address_format_host(&peer, info.addr);
    if (info.addr[0])
        info.port = ntohs(peer.any.sa_family == AF_INET ? peer.v4.sin_port : peer.v6.sin6_port);
    else info.addr[0] = '?';
    return info;
}

static int get_info(void *info, uint64_t id) {
    const Client *client = client_find(id);
    if (!client || !info) return api_status(client != NULL);
    RedisModuleClientInfo *wanted = info;
    if (wanted->version != REDISMODULE_CLIENTINFO_VERSION) return REDISMODULE_ERR;
    *wanted = module_client_info(client);
    return REDISMODULE_OK;
}

static unsigned long long get_id(RedisModuleCtx *ctx) {
    if (ctx->client) return client_is_log(ctx->client) ? UINT64_MAX : ctx->client->id;
    return ctx->blocked ? ctx->blocked->client_id : 0;
}

static RedisModuleString *get_name(RedisModuleCtx *ctx, uint64_t id) {
    const Client *client = client_find(id);
    return client && client->name ? module_string_create(ctx, str_from(client->name)) : NULL;
}

static int set_name(uint64_t id, RedisModuleString *name) {
    Client *client = client_find(id);
    if (!client) return api_fail(ENOENT);
    Str text = name ? module_string_str(name) : STR("");
    if (!client_command_is_label(text)) return api_fail(EINVAL);
    client_command_set_name(client, text);
    return REDISMODULE_OK;
}

static RedisModuleString *get_user_name(RedisModuleCtx *ctx, uint64_t id) {
    const Client *client = client_find(id);
    if (client && client->user && !(client->mode & MODE_REPLAY))
        return module_string_create(ctx, acl_user_name(client->user));
    errno = client ? ENOTSUP : ENOENT;
    return NULL;
}

static RedisModuleString *get_certificate(RedisModuleCtx *ctx, uint64_t id) {
    const Client *client = client_find(id);
    if (!client || !client->connection.tls) return NULL;
    X509 *certificate = SSL_get0_peer_certificate(tls_stream_ssl(client->connection.tls));
    BIO *text = BIO_new(BIO_s_mem());
    RedisModuleString *pem = NULL;
    if (certificate && text && PEM_write_bio_X509(text, certificate)) {
        char *bytes;
        size_t len = (size_t)BIO_get_mem_data(text, &bytes);
        pem = module_string_create(ctx, (Str){bytes, len});
    }
    BIO_free(text);
    return pem;
}

void module_register_clients(void) {
    static const ApiRow rows[] = {
        API(GetClientId, get_id),
        API(GetClientInfoById, get_info),
        API(GetClientNameById, get_name),
        API(SetClientNameById, set_name),
        API(GetClientUserNameById, get_user_name),
        API(GetClientCertificate, get_certificate),
    };
    api_register(rows, COUNT_OF(rows));
}

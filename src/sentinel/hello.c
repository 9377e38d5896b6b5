/* A hello is "host,port,id,epoch,service,primary's host,primary's port,config epoch". */
#include "sentinel/hello.h"

#include <inttypes.h>

#include "base/fields.h"
#include "sentinel/ballot.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/place.h"
#include "sentinel/services.h"

typedef struct {
    Place sender, primary;
    RunId id;
    int64_t epoch, config_epoch;
} Hello;

void hello_tend(Instance *instance) {
    const Service *service = instance->service;
    const Sentinel *sentinel = service->sentinel;
    if (sentinel_since(sentinel, instance->greeted_ms) < sentinel->periods.hello_ms ||
        !contact_is_ready(instance->contact))
        return;
    /* It would wait, as a write does, and all later commands behind it. */
    if (instance == service->primary && service->failover.paused_ms) return;
    instance->greeted_ms = sentinel->now_ms;

    Str host = buf_str(&sentinel->announce_ip);
    if (host.len == 0) host = str_from(instance->contact->own_ip);
    const Place *primary = &service_current_primary(service)->place;
    Buf text = {0};
    buf_printf(&text, "%.*s,%" PRId64 ",%s,%" PRId64 ",%s,%s,%d,%" PRId64, STR_ARG(host),
               sentinel->announce_port ? sentinel->announce_port : sentinel->own_port,
               sentinel->id.text, sentinel->epoch, service->name.ptr,
               place_shown(sentinel, primary), primary->port, service->config_epoch);
    INSTANCE_ASK(instance, QUESTION_OPTIONAL, STR("PUBLISH"), STR(HELLO_CHANNEL), buf_str(&text));
    buf_free(&text);
}

void hello_hasten(Service *service) {
    service->primary->greeted_ms = 0;
    REPLICA_EACH (replica, service) replica->greeted_ms = 0;
    PEER_EACH (peer, service) peer->greeted_ms = 0;
}

/* ---- Peers ---- */

/* Returns in how many other services the peer has been moved too. */
static int move_elsewhere(Sentinel *sentinel, const Hello *hello) {
    int count = 0;
    SERVICE_EACH (service, sentinel) {
        Instance *peer = instance_with_id(&service->peers, &hello->id);
        if (!peer || place_equal(&peer->place, &hello->sender)) continue;
        instance_remove(peer);
        if (instance_at(&service->peers, &hello->sender)) continue;
        instance_add(service, INSTANCE_PEER, &hello->sender, &hello->id);
        count++;
    }
    return count;
}

static void forget_everywhere(Sentinel *sentinel, RunId id) {
    SERVICE_EACH (service, sentinel) {
        Instance *peer = instance_with_id(&service->peers, &id);
        if (peer) instance_remove(peer);
    }
}

/* No two peers have the same id or the same place, or one vote would count twice. */
static Instance *meet(Service *service, const Hello *hello) {
    Sentinel *sentinel = service->sentinel;
    Instance *known = instance_with_id(&service->peers, &hello->id);
    if (known && place_equal(&known->place, &hello->sender)) return known;

    bool has_moved = known != NULL;
    if (has_moved) {
        instance_remove(known);
        instance_announce_with(service->primary, LEVEL_NOTICE, "+sentinel-address-switch",
                               "ip %s port %d for %s", hello->sender.host, hello->sender.port,
                               hello->id.text);
    }
    const Instance *replaced = instance_at(&service->peers, &hello->sender);
    if (replaced) {
        instance_announce(replaced, LEVEL_NOTICE, "+sentinel-invalid-addr");
        forget_everywhere(sentinel, replaced->id);
    }

    Instance *peer = instance_add(service, INSTANCE_PEER, &hello->sender, &hello->id);
    int others = has_moved ? move_elsewhere(sentinel, hello) : 0;
    if (peer && !has_moved) instance_announce(peer, LEVEL_NOTICE, "+sentinel");
    if (peer && others > 0)
        instance_announce_with(peer, LEVEL_NOTICE, "+sentinel-address-update",
                               "%d additional matching instances", others);
    return peer;
}

/* ---- Configurations ---- */

static void adopt_configuration(Service *service, const Instance *peer, const Hello *hello) {
    Sentinel *sentinel = service->sentinel;
    Place old = service_current_primary(service)->place;
    service->config_epoch = hello->config_epoch;
    sentinel_changed(sentinel);
    if (place_equal(&hello->primary, &service->primary->place)) {
        if (hello->config_epoch >= service->failover.epoch) service_end_failover(service);
    } else {
        instance_announce(peer, LEVEL_WARNING, "+config-update-from");
        service_switch(service, hello->primary);
    }
    if (!place_equal(&old, &hello->primary))
        sentinel->host->moved(service, false, &old, &hello->primary);
}

/* Returns NULL, or why the hello is dropped. One with a name that is still being looked up is
 * dropped in silence, since another follows. */
static const char *take(Sentinel *sentinel, Str text) {
    Str host = field_take(&text, ','), port = field_take(&text, ',');
    Str id = field_take(&text, ','), epoch = field_take(&text, ',');
    Str config_epoch = field_take_last(&text, ','), primary_port = field_take_last(&text, ',');
    Str primary_host = field_take_last(&text, ',');

    Hello hello;
    if (id.len != SENTINEL_ID_LEN || !run_id_parse(&hello.id, id) ||
        !ballot_parse_epoch(epoch, &hello.epoch) ||
        !ballot_parse_epoch(config_epoch, &hello.config_epoch) || text.len == 0)
        return "it is malformed";
    Service *service = service_find(sentinel, text);
    if (!service || run_id_equal(&hello.id, &sentinel->id)) return NULL;

    bool is_news = hello.config_epoch > service->config_epoch;
    NameResult sender = place_read(sentinel, &hello.sender, host, port);
    NameResult primary =
        is_news ? place_read(sentinel, &hello.primary, primary_host, primary_port) : NAME_FOUND;
    if (sender == NAME_BAD || primary == NAME_BAD)
        return "it has a bad address, or a name that needs resolve-hostnames or cannot be resolved";
    if (sender == NAME_PENDING || primary == NAME_PENDING) return NULL;
    if (hello.sender.port == 0 || (is_news && hello.primary.port == 0)) return "it names port 0";

    Instance *peer = meet(service, &hello);
    if (!peer) return "its service has too many Sentinels";
    peer->hello_heard_ms = sentinel->now_ms;
    if (!ballot_reach_epoch(service, MAX(hello.epoch, hello.config_epoch)))
        return "its epoch is too far ahead";
    if (is_news) adopt_configuration(service, peer, &hello);
    return NULL;
}

void hello_take(Sentinel *sentinel, Str message) {
    const char *fault = take(sentinel, message);
    if (fault)
        sentinel_complain(sentinel, "Dropping a hello message, as %s: %.*s", fault,
                          FIELD_ARG(message));
}

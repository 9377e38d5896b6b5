/* Services are found by name in a tree, and instances by a search of their short lists. */
#include "sentinel/services.h"

#include <ctype.h>
#include <search.h>

#include "base/mem.h"
#include "sentinel/aliases.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/place.h"

enum { DEFAULT_PRIORITY = 100 };

#define AS_PERIOD_DEFAULT(field, name, initial) .field = (initial),

void sentinel_init(Sentinel *sentinel, const SentinelHost *host) {
    *sentinel = (Sentinel){.host = host,
                           .periods = {SENTINEL_PERIODS(AS_PERIOD_DEFAULT)},
                           .denies_script_changes = true};
    sentinel->now_ms = host->now_ms(sentinel);
}

void sentinel_free(Sentinel *sentinel) {
    SERVICE_EACH (service, sentinel) service_free(service);
    buf_free(&sentinel->announce_ip);
    buf_free(&sentinel->peer_user);
    buf_free(&sentinel->peer_pass);
    buf_free(&sentinel->own_pass);
}

bool run_id_parse(RunId *id, Str text) {
    if (text.len == 0 || text.len > SENTINEL_ID_LEN) return false;
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.ptr[i])) return false;
    *id = (RunId){0};
    memcpy(id->text, text.ptr, text.len);
    return true;
}

/* ---- Instances ---- */

Instance *instance_add(Service *service, InstanceKind kind, const Place *place, const RunId *id) {
    Sentinel *sentinel = service->sentinel;
    if ((kind == INSTANCE_REPLICA && service->replica_count == SENTINEL_MAX_REPLICAS) ||
        (kind == INSTANCE_PEER && service->peer_count == SENTINEL_MAX_PEERS))
        return NULL;

    Instance *instance = mem_alloc(sizeof *instance);
    *instance = (Instance){.service = service,
                           .kind = kind,
                           .serial = ++sentinel->last_serial,
                           .place = *place,
                           .hello_heard_ms = sentinel->now_ms,
                           .survey = {.is_replica = kind == INSTANCE_REPLICA,
                                      .role_since_ms = sentinel->now_ms,
                                      .upstream_since_ms = sentinel->now_ms,
                                      .is_announced = true,
                                      .priority = DEFAULT_PRIORITY}};
    if (kind == INSTANCE_PRIMARY) {
        service->primary = instance;
    } else if (kind == INSTANCE_REPLICA) {
        chain_append(&service->replicas, &instance->listed);
        service->replica_count++;
    } else {
        instance->id = *id;
        chain_append(&service->peers, &instance->listed);
        service->peer_count++;
    }
    contact_attach(instance);
    sentinel_changed(sentinel);
    return instance;
}

void instance_remove(Instance *instance) {
    Service *service = instance->service;
    if (instance->kind == INSTANCE_PRIMARY) {
        service->primary = NULL;
    } else if (instance->kind == INSTANCE_REPLICA) {
        chain_remove(&service->replicas, &instance->listed);
        service->replica_count--;
    } else {
        chain_remove(&service->peers, &instance->listed);
        service->peer_count--;
    }
    contact_detach(instance);
    buf_free(&instance->survey.text);
    mem_free(instance);
    sentinel_changed(service->sentinel);
}

Instance *instance_at(const Chain *instances, const Place *place) {
    CHAIN_EACH (Instance, instance, instances, listed)
        if (place_equal(&instance->place, place)) return instance;
    return NULL;
}

Instance *instance_with_id(const Chain *instances, const RunId *id) {
    CHAIN_EACH (Instance, instance, instances, listed)
        if (run_id_equal(&instance->id, id)) return instance;
    return NULL;
}

/* ---- Services ---- */

bool service_name_is_valid(Str name) {
    for (size_t i = 0; i < name.len; i++)
        if (name.ptr[i] == ' ' || iscntrl((unsigned char)name.ptr[i])) return false;
    return name.len > 0 && name.len <= SENTINEL_MAX_NAME;
}

static int compare_names(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

Service *service_find(const Sentinel *sentinel, Str name) {
    Service **found = tfind(&name, &sentinel->services_by_name, compare_names);
    return found ? *found : NULL;
}

Service *service_create(Sentinel *sentinel, Str name) {
    Service *service = mem_alloc(sizeof *service);
    *service = (Service){.name = {mem_strdup(name), name.len},
                         .sentinel = sentinel,
                         .down_after_ms = sentinel->periods.down_after_ms,
                         .failover_timeout_ms = sentinel->periods.failover_timeout_ms,
                         .parallel_syncs = 1};
    ASSERT(tsearch(service, &sentinel->services_by_name, compare_names));
    chain_append(&sentinel->services, &service->listed);
    sentinel->service_count++;
    return service;
}

static void forget_servers(Service *service) {
    if (service->primary) instance_remove(service->primary);
    REPLICA_EACH (replica, service) instance_remove(replica);
    service->failover = (ServiceFailover){0};
    service->agreed_down_since_ms = service->may_stand_ms = 0;
}

void service_free(Service *service) {
    Sentinel *sentinel = service->sentinel;
    forget_servers(service);
    PEER_EACH (peer, service) instance_remove(peer);
    aliases_clear(service);

    if (sentinel->next_to_tend == &service->listed) sentinel->next_to_tend = service->listed.next;
    chain_remove(&sentinel->services, &service->listed);
    tdelete(service, &sentinel->services_by_name, compare_names);
    sentinel->service_count--;
    buf_free(&service->auth_user);
    buf_free(&service->auth_pass);
    buf_free(&service->notification_script);
    buf_free(&service->reconfig_script);
    mem_free((char *)service->name.ptr);
    mem_free(service);
}

const Instance *service_current_primary(const Service *service) {
    const ServiceFailover *failover = &service->failover;
    return failover->stage == FAILOVER_REPOINTING ? failover->chosen : service->primary;
}

void service_end_failover(Service *service) {
    service->failover = (ServiceFailover){0};
    REPLICA_EACH (replica, service) replica->repointing = REPOINT_NOT_YET;
}

void service_switch(Service *service, Place place) {
    Sentinel *sentinel = service->sentinel;
    Place *others = mem_resize_array(NULL, service->replica_count + 1, sizeof *others);
    size_t count = 0;
    REPLICA_EACH (replica, service) others[count++] = replica->place;
    const Place *old = &service->primary->place;
    others[count++] = *old;
    service_announce(service, LEVEL_WARNING, "+switch-master", "%s %s %d %s %d", service->name.ptr,
                     place_shown(sentinel, old), old->port, place_shown(sentinel, &place),
                     place.port);

    forget_servers(service);
    instance_add(service, INSTANCE_PRIMARY, &place, NULL);
    for (size_t i = 0; i < count; i++) {
        if (place_equal(&others[i], &place)) continue;
        const Instance *replica = instance_add(service, INSTANCE_REPLICA, &others[i], NULL);
        if (replica) instance_announce(replica, LEVEL_NOTICE, "+slave");
    }
    mem_free(others);

    /* What they have said, or are about to, is of the old primary. */
    PEER_EACH (peer, service) {
        peer->opinion.is_down = false;
        peer->serial = ++sentinel->last_serial;
    }
}

void service_reset(Service *service) {
    Place place = service->primary->place;
    forget_servers(service);
    PEER_EACH (peer, service) instance_remove(peer);
    instance_announce(instance_add(service, INSTANCE_PRIMARY, &place, NULL), LEVEL_WARNING,
                      "+reset-master");
}

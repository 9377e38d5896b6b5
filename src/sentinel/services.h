/* Making, finding and freeing services and their instances. */
#pragma once

#include "sentinel/model.h"

/* Gives it the defaults and no id. */
void sentinel_init(Sentinel *sentinel, const SentinelHost *host);
void sentinel_free(Sentinel *sentinel);

/* Takes 1 to 40 letters and digits. */
MUST_USE bool run_id_parse(RunId *id, Str text);

/* Events and INFO give a name as one word, so it has no space or control character. */
bool service_name_is_valid(Str name);
#define SERVICE_NAME_RULE "A master name has 1 to 255 bytes, and no space or control character."
Service *service_find(const Sentinel *sentinel, Str name);
/* The name must be valid and new. The caller then adds the primary. */
Service *service_create(Sentinel *sentinel, Str name);
void service_free(Service *service);

/* Where clients should go: to the chosen replica, as soon as it has been promoted. */
const Instance *service_current_primary(const Service *service);

/* Drops the failover where it stands. */
void service_end_failover(Service *service);

/* These two free every server's instance, and forget any failover. The first keeps the others as
 * replicas of the primary at `place`. The second forgets them, and the peers too. */
void service_switch(Service *service, Place place);
void service_reset(Service *service);

/* NULL if the service has as many as it may. A peer has an id, and a server none yet. */
Instance *instance_add(Service *service, InstanceKind kind, const Place *place, const RunId *id);
void instance_remove(Instance *instance);
/* In a service's replicas or peers. */
Instance *instance_at(const Chain *instances, const Place *place);
Instance *instance_with_id(const Chain *instances, const RunId *id);

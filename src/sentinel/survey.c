/* Reading a server's INFO, and correcting a server that has the wrong role or primary. */
#include "sentinel/survey.h"

#include <ctype.h>

#include "base/fields.h"
#include "base/number.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/place.h"
#include "sentinel/services.h"

/* A replica that claims to be a primary may be right: hellos get this many periods to say so. */
enum { HELLO_PERIODS_OF_DOUBT = 4 };

/* ---- Asking ---- */

static void ask(Instance *server) {
    server->survey.asked_ms = instance_sentinel(server)->now_ms;
    server->survey.is_awaited = true;
    INSTANCE_ASK(server, QUESTION_INFO, STR("INFO"));
}

void survey_tend(Instance *server) {
    const Service *service = server->service;
    const SentinelPeriods *periods = &service->sentinel->periods;
    const Survey *survey = &server->survey;
    bool is_urgent = server->kind == INSTANCE_REPLICA &&
                     (service->primary->down_since_ms || service->failover.stage != FAILOVER_NONE ||
                      survey->unlinked_for_ms != 0);
    int64_t period_ms = is_urgent ? MIN(periods->ping_ms, periods->info_ms) : periods->info_ms;
    if (sentinel_since(service->sentinel, survey->asked_ms) >= period_ms) survey_hasten(server);
}

void survey_hasten(Instance *server) {
    if (contact_is_ready(server->contact) && !server->survey.is_awaited) ask(server);
}

bool survey_assign(Instance *server, const Instance *primary) {
    if (!contact_is_ready(server->contact)) return false;
    char digits[NUMBER_MAX_LEN];
    Str host = STR("NO"), port = STR("ONE");
    if (primary) {
        host = str_from(place_shown(instance_sentinel(server), &primary->place));
        port = (Str){digits, number_format(digits, primary->place.port)};
    }
    /* SLAVEOF is the name that operators' ACL rules and aliases have for this. */
    INSTANCE_ASK(server, QUESTION_NEEDED, STR("MULTI"));
    INSTANCE_ASK(server, QUESTION_NEEDED, STR("SLAVEOF"), host, port);
    INSTANCE_ASK(server, QUESTION_NEEDED, STR("CONFIG"), STR("REWRITE"));
    INSTANCE_ASK(server, QUESTION_NEEDED, STR("CLIENT"), STR("KILL"), STR("TYPE"), STR("normal"));
    INSTANCE_ASK(server, QUESTION_NEEDED, STR("CLIENT"), STR("KILL"), STR("TYPE"), STR("pubsub"));
    INSTANCE_ASK(server, QUESTION_NEEDED, STR("EXEC"));
    server->repointed_ms = instance_sentinel(server)->now_ms;
    ask(server);
    return true;
}

bool survey_follows(const Instance *server, const Instance *primary) {
    return server->survey.is_replica && place_equal(&server->survey.upstream, &primary->place);
}

/* ---- Reading ---- */

/* The fields that are only understood together. */
typedef struct {
    Str role, upstream_host, upstream_port;
    bool awaits_name;
} Reading;

static void take_id(Instance *server, Str text) {
    RunId id;
    if (!run_id_parse(&id, text)) return;
    if (server->id.text[0] && !run_id_equal(&id, &server->id)) {
        instance_announce(server, LEVEL_NOTICE, "+reboot");
        /* Its other addresses, if it has any, need time to show the new id too. */
        server->survey.upstream_since_ms = instance_sentinel(server)->now_ms;
        if (server->kind == INSTANCE_PRIMARY && server->service->reboot_down_after_ms > 0)
            server->rebooted_ms = instance_sentinel(server)->now_ms;
    }
    server->id = id;
}

/* "ip=10.0.0.2,port=6379,state=online,..." */
static void take_replica(Service *service, Str text, Reading *reading) {
    Str host = STR(""), port = STR("");
    while (text.len > 0) {
        Str value = field_take(&text, ','), name = field_take(&value, '=');
        if (str_is(name, "ip")) host = value;
        if (str_is(name, "port")) port = value;
    }
    Place place;
    NameResult result = place_read(service->sentinel, &place, host, port);
    if (result == NAME_PENDING) reading->awaits_name = true;
    if (result == NAME_BAD)
        sentinel_complain(service->sentinel,
                          "Ignoring a replica of %s: '%.*s' port '%.*s' is no address, or a name "
                          "that needs resolve-hostnames or cannot be resolved",
                          service->name.ptr, FIELD_ARG(host), FIELD_ARG(port));
    /* Port 0 is a tool such as redis-cli --rdb. */
    if (result != NAME_FOUND || place.port == 0 || instance_at(&service->replicas, &place) ||
        place_equal(&place, &service->primary->place))
        return;

    const Instance *replica = instance_add(service, INSTANCE_REPLICA, &place, NULL);
    if (replica) instance_announce(replica, LEVEL_NOTICE, "+slave");
    else
        sentinel_complain(service->sentinel, "Ignoring a replica of %s: it has %d already",
                          service->name.ptr, SENTINEL_MAX_REPLICAS);
}

static bool names_a_replica(Str name) {
    size_t len = strlen("slave");
    return name.len > len && str_is(str_head(name, len), "slave") &&
           isdigit((unsigned char)name.ptr[len]);
}

static void take_number(Survey *survey, Str name, int64_t number) {
    if (str_is(name, "slave_priority")) survey->priority = number;
    else if (str_is(name, "slave_repl_offset")) survey->offset = number;
    else if (str_is(name, "master_repl_offset")) survey->stream_offset = number;
    else if (str_is(name, "replica_announced")) survey->is_announced = number != 0;
    else if (str_is(name, "master_link_down_since_seconds"))
        survey->unlinked_for_ms = MAX(-1, MIN(number, INT32_MAX)) * 1000;
}

static void take_field(Instance *server, Str name, Str value, Reading *reading) {
    int64_t number;
    if (str_is(name, "run_id")) take_id(server, value);
    else if (str_is(name, "role")) reading->role = value;
    else if (str_is(name, "master_host")) reading->upstream_host = value;
    else if (str_is(name, "master_port")) reading->upstream_port = value;
    else if (str_is(name, "master_link_status")) server->survey.is_linked = str_is(value, "up");
    else if (number_parse(value, &number)) take_number(&server->survey, name, number);
    else if (server->kind == INSTANCE_PRIMARY && names_a_replica(name))
        take_replica(server->service, value, reading);
}

static void take_upstream(Instance *server, Reading *reading) {
    Sentinel *sentinel = instance_sentinel(server);
    Survey *survey = &server->survey;
    Place place = {0};
    if (place_read(sentinel, &place, reading->upstream_host, reading->upstream_port) ==
        NAME_PENDING)
        reading->awaits_name = true;
    if (!place_equal(&place, &survey->upstream)) survey->upstream_since_ms = sentinel->now_ms;
    survey->upstream = place;
}

static void take_role(Instance *server, bool is_replica) {
    Survey *survey = &server->survey;
    if (is_replica == survey->is_replica) return;
    survey->is_replica = is_replica;
    survey->role_since_ms = survey->upstream_since_ms = instance_sentinel(server)->now_ms;
    bool is_expected = is_replica == (server->kind == INSTANCE_REPLICA);
    instance_announce_with(server, LEVEL_VERBOSE, is_expected ? "+role-change" : "-role-change",
                           "new reported role is %s", is_replica ? "slave" : "master");
}

/* ---- Correcting ---- */

static bool primary_is_sound(const Service *service) {
    const Instance *primary = service->primary;
    return !primary->survey.is_replica && !primary->down_since_ms &&
           sentinel_since(service->sentinel, primary->survey.received_ms) <
               2 * service->sentinel->periods.info_ms;
}

/* Our own view may be the outdated one. So the fault must have lasted, in our sight, for as long as
 * it takes to hear of another Sentinel's failover, or for that to repoint its replicas. */
static void correct(Instance *replica) {
    const Service *service = replica->service;
    const Sentinel *sentinel = service->sentinel;
    const Survey *survey = &replica->survey;
    if (sentinel_is_tilted(sentinel) || service->failover.stage != FAILOVER_NONE ||
        survey_follows(replica, service->primary) || survey_is_same(replica, service->primary) ||
        !primary_is_sound(service))
        return;

    int64_t patience_ms = survey->is_replica ? service->failover_timeout_ms
                                             : HELLO_PERIODS_OF_DOUBT * sentinel->periods.hello_ms;
    int64_t since_ms = MAX(survey->upstream_since_ms, replica->repointed_ms);
    if (!replica->down_since_ms &&
        sentinel_since(sentinel, MAX(since_ms, replica->was_down_ms)) > patience_ms &&
        survey_assign(replica, service->primary))
        instance_announce(replica, LEVEL_NOTICE,
                          survey->is_replica ? "+fix-slave-config" : "+convert-to-slave");
}

void survey_take(Instance *server, Str text) {
    Survey *survey = &server->survey;
    survey->text.len = 0;
    buf_append(&survey->text, text);
    survey->unlinked_for_ms = 0;

    Reading reading = {STR(""), STR(""), STR(""), false};
    while (text.len > 0) {
        Str line = field_take(&text, '\n');
        Str value = field_take(&line, '\r'), name = field_take(&value, ':');
        take_field(server, name, value, &reading);
    }
    bool is_replica = str_is(reading.role, "slave");
    if (!is_replica && !str_is(reading.role, "master")) {
        contact_complain(server->contact, "Ignoring the INFO of", STR("it gives no role"));
        return;
    }
    survey->received_ms = instance_sentinel(server)->now_ms;
    take_role(server, is_replica);
    if (is_replica) take_upstream(server, &reading);

    if (reading.awaits_name) survey->asked_ms = 0;
    else if (server->kind == INSTANCE_REPLICA) correct(server);
}

/* Reading and writing `sentinel` lines. Every word is quoted if need be, so text stays text. */
#include "sentinel/state_text.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/words.h"
#include "config/value.h"
#include "sentinel/aliases.h"
#include "sentinel/options.h"
#include "sentinel/place.h"
#include "sentinel/services.h"

/* ---- Reading ---- */

static bool read_place(Place *place, const Str *words, Buf *error) {
    int64_t port;
    if (!number_parse(words[1], &port) || port < 0 || port > UINT16_MAX)
        return value_refuse(error, "Invalid port number.");
    return place_parse(place, words[0], port) ||
           value_refuse(error, "Invalid IP address or hostname specified");
}

static bool read_epoch(Sentinel *sentinel, Str text, int64_t *epoch, Buf *error) {
    if (!number_parse(text, epoch) || *epoch < 0 || *epoch > SENTINEL_MAX_EPOCH / 2 * 3)
        return value_refuse(error, "an epoch must be a whole number from 0 to 2^62");
    sentinel->epoch = MAX(sentinel->epoch, *epoch);
    return true;
}

static bool read_option(const SentinelOption *option, void *owner, Str value, Buf *error) {
    if (option_accepts(option, value)) {
        option_set(option, owner, value);
        return true;
    }
    if (option->type == OPTION_NUMBER)
        return value_refuse(error, "%s must be a whole number from %" PRId64 " to %" PRId64,
                            option->name, option->min, option->max);
    return value_refuse(error, "%s %s", option->name,
                        option->type == OPTION_YES_NO ? "must be yes or no" : "is not valid");
}

/* host port quorum */
static bool read_monitor(Service *service, const Str *words, Buf *error) {
    Place place;
    if (!read_place(&place, words, error) ||
        !read_option(option_find(service_options, STR("quorum"), 0), service, words[2], error))
        return false;
    if (service->primary) instance_remove(service->primary);
    instance_add(service, INSTANCE_PRIMARY, &place, NULL);
    return true;
}

static bool read_config_epoch(Service *service, const Str *words, Buf *error) {
    return read_epoch(service->sentinel, words[0], &service->config_epoch, error);
}

static bool read_leader_epoch(Service *service, const Str *words, Buf *error) {
    return read_epoch(service->sentinel, words[0], &service->vote.epoch, error);
}

/* host port */
static bool read_replica(Service *service, const Str *words, Buf *error) {
    Place place;
    return read_place(&place, words, error) &&
           (instance_at(&service->replicas, &place) ||
            instance_add(service, INSTANCE_REPLICA, &place, NULL) ||
            value_refuse(error, "more than %d replicas", SENTINEL_MAX_REPLICAS));
}

/* host port id. Port 0 is how Redis marks a peer whose address another has taken. */
static bool read_peer(Service *service, const Str *words, Buf *error) {
    Place place = {0};
    RunId id;
    if (!run_id_parse(&id, words[2])) return value_refuse(error, "Malformed Sentinel id.");
    return read_place(&place, words, error) &&
           (place.port == 0 || instance_at(&service->peers, &place) ||
            instance_with_id(&service->peers, &id) ||
            instance_add(service, INSTANCE_PEER, &place, &id) ||
            value_refuse(error, "more than %d Sentinels", SENTINEL_MAX_PEERS));
}

/* A peer without an id, from an old file, will be met again. */
static bool read_nothing(UNUSED Service *service, UNUSED const Str *words, UNUSED Buf *error) {
    return true;
}

static bool read_alias(Service *service, const Str *words, UNUSED Buf *error) {
    aliases_set(service, words[0], words[1]);
    return true;
}

typedef struct {
    const char *name;
    size_t count; /* of the words after the service's name */
    bool (*read)(Service *service, const Str *words, Buf *error);
} Statement;

static const Statement statements[] = {
    {"monitor", 3, read_monitor},           {"config-epoch", 1, read_config_epoch},
    {"leader-epoch", 1, read_leader_epoch}, {"known-replica", 2, read_replica},
    {"known-slave", 2, read_replica},       {"known-sentinel", 3, read_peer},
    {"known-sentinel", 2, read_nothing},    {"rename-command", 2, read_alias},
};

static bool refuse_unknown(Buf *error) {
    return value_refuse(error, "Unrecognized sentinel configuration statement, or the wrong number "
                               "of arguments.");
}

static bool read_of_service(Sentinel *sentinel, const Str *words, size_t count, Buf *error) {
    const SentinelOption *option =
        count == 3 ? option_find(service_options, words[0], OPTION_NOT_IN_FILE) : NULL;
    const Statement *statement = NULL;
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (str_is(words[0], statements[i].name) && count == 2 + statements[i].count)
            statement = &statements[i];
    if (!option && !statement) return refuse_unknown(error);
    if (!service_name_is_valid(words[1])) return value_refuse(error, SERVICE_NAME_RULE);

    Service *service = service_find(sentinel, words[1]);
    if (!service) service = service_create(sentinel, words[1]);
    return option ? read_option(option, service, words[2], error)
                  : statement->read(service, words + 2, error);
}

bool state_text_read(Sentinel *sentinel, const Str *words, size_t count, Buf *error) {
    if (count != 2) return read_of_service(sentinel, words, count, error);
    int64_t epoch;
    if (str_is(words[0], "current-epoch")) return read_epoch(sentinel, words[1], &epoch, error);
    if (str_is(words[0], "myid"))
        return (words[1].len == SENTINEL_ID_LEN && run_id_parse(&sentinel->id, words[1])) ||
               value_refuse(error, "Malformed Sentinel id in myid option.");
    const SentinelOption *option = option_find(sentinel_options, words[0], 0);
    return option ? read_option(option, sentinel, words[1], error) : refuse_unknown(error);
}

static bool is_usable(const Instance *instance) {
    return instance_sentinel(instance)->resolves_names || !place_is_named(&instance->place);
}

bool state_text_finish(Sentinel *sentinel, Buf *error) {
    SERVICE_EACH (service, sentinel) {
        if (!service->primary)
            return value_refuse(error,
                                "No such master with specified name: '%s' has no "
                                "'sentinel monitor' line",
                                service->name.ptr);
        if (!is_usable(service->primary))
            return value_refuse(error,
                                "'%s' is no IP address. A host name needs 'sentinel "
                                "resolve-hostnames yes'",
                                service->primary->place.host);
        REPLICA_EACH (replica, service)
            if (!is_usable(replica) || place_equal(&replica->place, &service->primary->place))
                instance_remove(replica);
        /* A file that was copied from a peer lists this Sentinel too. */
        Instance *self = instance_with_id(&service->peers, &sentinel->id);
        if (self) instance_remove(self);
    }
    return true;
}

/* ---- Writing ---- */

void state_text_write_line(Buf *out, const Str *words, size_t count) {
    buf_append(out, STR("sentinel"));
    for (size_t i = 0; i < count; i++) {
        buf_append_char(out, ' ');
        words_quote(out, words[i]);
    }
}

#define WRITE_LINE(out, ...)                                                                       \
    (state_text_write_line(out, (Str[]){__VA_ARGS__}, COUNT_OF(((Str[]){__VA_ARGS__}))),           \
     buf_append_char(out, '\n'))

/* A name is kept while names are resolved, so that it is looked up again after a restart. */
static Str host_of(const Instance *instance) {
    const Place *place = &instance->place;
    return str_from(is_usable(instance) || !place->ip[0] ? place->host : place->ip);
}

/* `service` is NULL for the Sentinel's own. */
static void write_options(Buf *out, const SentinelOption *rows, const void *owner,
                          const Service *service) {
    Buf value = {0};
    for (const SentinelOption *option = rows; option->name; option++) {
        value.len = 0;
        option_write(&value, option, owner);
        bool is_unset = value.len == 0 || (option->type == OPTION_NUMBER && value.ptr[0] == '0');
        if (is_unset || option->flags & OPTION_NOT_IN_FILE) continue;
        if (service) WRITE_LINE(out, str_from(option->name), service->name, buf_str(&value));
        else WRITE_LINE(out, str_from(option->name), buf_str(&value));
    }
    buf_free(&value);
}

static void write_service(Buf *out, const Service *service) {
    Str name = service->name;
    const Instance *primary = service_current_primary(service);
    WRITE_LINE(out, STR("monitor"), name, host_of(primary), NUMBER_TEXT(primary->place.port),
               NUMBER_TEXT(service->quorum));
    write_options(out, service_options, service, service);
    CHAIN_EACH (CommandAlias, alias, &service->aliases, listed)
        WRITE_LINE(out, STR("rename-command"), name, buf_str(&alias->from), buf_str(&alias->to));
    WRITE_LINE(out, STR("config-epoch"), name, NUMBER_TEXT(service->config_epoch));
    WRITE_LINE(out, STR("leader-epoch"), name, NUMBER_TEXT(service->vote.epoch));
    REPLICA_EACH (replica, service) {
        const Instance *other = replica == primary ? service->primary : replica;
        WRITE_LINE(out, STR("known-replica"), name, host_of(other), NUMBER_TEXT(other->place.port));
    }
    PEER_EACH (peer, service)
        WRITE_LINE(out, STR("known-sentinel"), name, host_of(peer), NUMBER_TEXT(peer->place.port),
                   str_from(peer->id.text));
}

void state_text_write(Buf *out, const Sentinel *sentinel) {
    WRITE_LINE(out, STR("myid"), str_from(sentinel->id.text));
    write_options(out, sentinel_options, sentinel, NULL);
    SERVICE_EACH (service, sentinel) write_service(out, service);
    WRITE_LINE(out, STR("current-epoch"), NUMBER_TEXT(sentinel->epoch));
}

/* A command that changes the saved state answers only once it is on disk. */
#include "sentinel/commands.h"

#include "base/glob.h"
#include "base/mem.h"
#include "base/number.h"
#include "exec/client.h"
#include "exec/help.h"
#include "net/lookup.h"
#include "sentinel/ballot.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/hello.h"
#include "sentinel/hooks.h"
#include "sentinel/machine.h"
#include "sentinel/names.h"
#include "sentinel/place.h"
#include "sentinel/services.h"
#include "sentinel/state_file.h"
#include "sentinel/status.h"
#include "sentinel/succession.h"
#include "sentinel/tuning.h"

#define BAD_HOST_ERROR "ERR Invalid IP address or hostname specified"

static Sentinel *the_sentinel;
static unsigned simulated_failures;

unsigned sentinel_simulated_failures(void) { return simulated_failures; }

/* With its clock up to date. */
static Sentinel *sentinel(void) {
    sentinel_wake(the_sentinel);
    return the_sentinel;
}

/* The one that argument 2 names. If it is NULL, the client has been told. */
static Service *named_service(Call *call) {
    Service *service = service_find(sentinel(), call->argv[2]);
    if (!service) reply_error(call->reply, "ERR No such master with that name");
    return service;
}

/* ---- Looking ---- */

static void myid(Call *call) { reply_bulk_text(call->reply, sentinel()->id.text); }

static void masters(Call *call) {
    reply_array(call->reply, sentinel()->service_count);
    SERVICE_EACH (service, sentinel()) status_reply_instance(call->reply, service->primary);
}

static void master(Call *call) {
    const Service *service = named_service(call);
    if (service) status_reply_instance(call->reply, service->primary);
}

static void replicas(Call *call) {
    const Service *service = named_service(call);
    if (service) status_reply_instances(call->reply, &service->replicas);
}

static void sentinels(Call *call) {
    const Service *service = named_service(call);
    if (service) status_reply_instances(call->reply, &service->peers);
}

static void ckquorum(Call *call) {
    const Service *service = named_service(call);
    if (service) status_reply_quorum(call->reply, service);
}

static void get_master_addr_by_name(Call *call) {
    const Service *service = service_find(sentinel(), call->argv[2]);
    if (!service) {
        reply_null_array(call->reply);
        return;
    }
    const Place *place = &service_current_primary(service)->place;
    reply_array(call->reply, 2);
    reply_bulk_text(call->reply, place_shown(service->sentinel, place));
    reply_bulk_integer(call->reply, place->port);
}

static bool is_named(const Call *call, const Service *service) {
    for (size_t i = 2; i < call->argc; i++)
        if (str_equal(call->argv[i], service->name)) return true;
    return false;
}

/* SENTINEL INFO-CACHE name ... */
static void info_cache(Call *call) {
    size_t count = 0;
    SERVICE_EACH (service, sentinel()) count += is_named(call, service);
    reply_array(call->reply, 2 * count);
    SERVICE_EACH (service, sentinel())
        if (is_named(call, service)) status_reply_info_cache(call->reply, service);
}

static void pending_scripts(Call *call) { hooks_reply_pending(call->reply, sentinel()); }

static void role(Call *call) {
    reply_array(call->reply, 2);
    reply_bulk_text(call->reply, "sentinel");
    reply_array(call->reply, sentinel()->service_count);
    SERVICE_EACH (service, sentinel()) reply_bulk(call->reply, service->name);
}

/* ---- From peers ---- */

static void reply_opinion(Reply *reply, const Service *service, Vote vote) {
    reply_array(reply, 3);
    reply_integer(reply, service && ballot_sees_down(service));
    reply_bulk_text(reply, vote.leader.text[0] ? vote.leader.text : "*");
    reply_integer(reply, vote.epoch);
}

static void answer_candidate(Reply *reply, UNUSED bool is_saved, Str name) {
    const Service *service = service_find(sentinel(), name);
    reply_opinion(reply, service, service ? ballot_cast_vote(service) : (Vote){0});
}

/* SENTINEL IS-MASTER-DOWN-BY-ADDR host port epoch <id | *> */
static void is_master_down_by_addr(Call *call) {
    int64_t port, epoch;
    if (!call_parse_integer(call, call->argv[3], &port) ||
        !call_parse_integer(call, call->argv[4], &epoch))
        return;
    Service *service = ballot_find_service(sentinel(), call->argv[2], port);
    RunId candidate;
    if (!service || str_is(call->argv[5], "*")) {
        reply_opinion(call->reply, service, (Vote){0});
    } else if (!ballot_parse_epoch(call->argv[4], &epoch)) {
        reply_error(call->reply, "ERR Invalid epoch");
    } else if (!run_id_parse(&candidate, call->argv[5])) {
        reply_error(call->reply, "ERR Invalid Sentinel id");
    } else {
        ballot_request(service, &candidate, epoch);
        state_file_answer_when_saved(call->client, answer_candidate, service->name);
    }
}

/* PUBLISH channel message */
static void publish(Call *call) {
    if (!str_equal(call->argv[1], STR(HELLO_CHANNEL))) {
        reply_error(call->reply, "ERR Only HELLO messages are accepted by Sentinel instances.");
        return;
    }
    hello_take(sentinel(), call->argv[2]);
    reply_integer(call->reply, 1);
}

/* ---- SENTINEL MONITOR name host port quorum ---- */

static void begin_monitoring(Client *client, Str name, const Place *place, int64_t quorum) {
    if (service_find(sentinel(), name)) {
        reply_error(client_reply(client), "ERR Duplicate master name.");
        return;
    }
    Service *service = service_create(sentinel(), name);
    service->quorum = quorum;
    service->vote.epoch = sentinel()->epoch; /* it may have voted before a SENTINEL REMOVE */
    instance_add(service, INSTANCE_PRIMARY, place, NULL);
    service_announce_monitoring(service);
    state_file_confirm(client);
}

/* One that waits for its host name to be looked up. */
typedef struct {
    Client *client;
    Parking parking;
    Lookup *lookup;
    char name[SENTINEL_MAX_NAME + 1];
    Place place;
    int64_t quorum;
} Application;

static void withdraw(Parking *parking) {
    Application *application = CONTAINER_OF(parking, Application, parking);
    lookup_cancel(application->lookup);
    mem_free(application);
}

static void on_found(const Addresses *found, void *context) {
    Application *application = context;
    Client *client = application->client;
    client_resume(client);
    if (names_pick(found, application->place.ip))
        begin_monitoring(client, str_from(application->name), &application->place,
                         application->quorum);
    else reply_error(client_reply(client), BAD_HOST_ERROR);
    mem_free(application);
}

static bool parse_monitor(Call *call, Place *place, int64_t *quorum) {
    int64_t port;
    if (!call_parse_integer_or(call, call->argv[5], quorum, "ERR Invalid quorum") ||
        !call_parse_integer_or(call, call->argv[4], &port, "ERR Invalid port"))
        return false;
    if (*quorum < 1) return call_refuse(call, "ERR Quorum must be 1 or greater.");
    if (*quorum > INT32_MAX) return call_refuse(call, "ERR Invalid quorum");
    if (port < 0 || port > UINT16_MAX) return call_refuse(call, "ERR Invalid port number.");
    if (!place_parse(place, call->argv[3], port) ||
        (place_is_named(place) && !sentinel()->resolves_names))
        return call_refuse(call, BAD_HOST_ERROR);
    return service_name_is_valid(call->argv[2]) || call_refuse(call, "ERR " SERVICE_NAME_RULE);
}

static void monitor(Call *call) {
    Place place;
    int64_t quorum;
    if (!parse_monitor(call, &place, &quorum)) return;
    if (!place_is_named(&place)) {
        begin_monitoring(call->client, call->argv[2], &place, quorum);
        return;
    }
    Application *application = mem_alloc(sizeof *application);
    *application = (Application){call->client, {.cancel = withdraw}, .place = place, quorum};
    memcpy(application->name, call->argv[2].ptr, call->argv[2].len);
    application->lookup = lookup_begin(place.host, place.port, on_found, application);
    client_park(call->client, &application->parking);
}

/* ---- Other changes ---- */

static void remove_service(Call *call) {
    Service *service = named_service(call);
    if (!service) return;
    instance_announce(service->primary, LEVEL_WARNING, "-monitor");
    service_free(service);
    state_file_confirm(call->client);
}

static void answer_reset(Reply *reply, UNUSED bool is_saved, Str count) {
    reply_integer(reply, (int64_t)load_u64(count.ptr));
}

/* SENTINEL RESET pattern */
static void reset(Call *call) {
    if (!call_check_pattern(call, call->argv[2])) return;
    uint64_t count = 0;
    SERVICE_EACH (service, sentinel()) {
        if (!glob_match(call->argv[2], service->name)) continue;
        service_reset(service);
        count++;
    }
    state_file_answer_when_saved(call->client, answer_reset, (Str){(char *)&count, sizeof count});
}

static void failover(Call *call) {
    Service *service = named_service(call);
    if (!service) return;
    if (service->failover.stage != FAILOVER_NONE) {
        reply_error(call->reply, "INPROG Failover already in progress");
    } else if (!succession_choose(service)) {
        reply_error(call->reply, "NOGOODSLAVE No suitable replica to promote");
    } else {
        log_notice("Executing user requested FAILOVER of '%s'", service->name.ptr);
        succession_begin(service, true);
        state_file_confirm(call->client);
    }
}

static void set(Call *call) {
    Service *service = named_service(call);
    if (service) tuning_set(call, service);
}

static void config(Call *call) { tuning_config(call, sentinel()); }
static void debug(Call *call) { tuning_debug(call, sentinel()); }
static void flushconfig(Call *call) { state_file_confirm(call->client); }

/* SENTINEL SIMULATE-FAILURE <CRASH-AFTER-ELECTION | CRASH-AFTER-PROMOTION | HELP> ... */
static void simulate_failure(Call *call) {
    static const char *const names[] = {"crash-after-election", "crash-after-promotion"};
    simulated_failures = 0;
    for (size_t i = 2; i < call->argc; i++) {
        if (str_is(call->argv[i], "help")) {
            reply_array(call->reply, COUNT_OF(names));
            for (size_t n = 0; n < COUNT_OF(names); n++) reply_bulk_text(call->reply, names[n]);
            return;
        }
        bool is_election = str_is(call->argv[i], names[0]);
        if (!is_election && !str_is(call->argv[i], names[1])) {
            reply_error(call->reply, "ERR Unknown failure simulation specified");
            return;
        }
        simulated_failures |= is_election ? CRASH_AFTER_ELECTION : CRASH_AFTER_PROMOTION;
        log_warning("Failure simulation: this Sentinel will %s", names[!is_election]);
    }
    reply_ok(call->reply);
}

/* ---- The table ---- */

#define SUBCOMMAND(name, handler, arity, since, syntax, summary)                                   \
    { "sentinel|" name, handler, arity, CMD_ADMIN, 0, since, syntax, summary, NO_KEYS }

static const CommandRow rows[] = {
    {"sentinel", NULL, -2, CMD_ADMIN, 0, "2.8.4", "", "Asks and instructs a Sentinel.", NO_KEYS},
    SUBCOMMAND("ckquorum", ckquorum, 3, "2.8.4", "name",
               "Tells whether enough Sentinels are within reach for a failover."),
    SUBCOMMAND("config", config, -4, "6.2.0", "<GET pattern:pattern ... | SET option value ...>",
               "Reads or changes the options that hold for every primary."),
    SUBCOMMAND("debug", debug, -2, "7.0.0", "[period milliseconds:int ...]",
               "Lists the built-in periods and time limits, or changes them until the next start."),
    SUBCOMMAND("failover", failover, 3, "2.8.4", "name",
               "Promotes a replica now, without the agreement of other Sentinels."),
    SUBCOMMAND("flushconfig", flushconfig, 2, "2.8.4", "", "Saves the state in the config file."),
    SUBCOMMAND("get-master-addr-by-name", get_master_addr_by_name, 3, "2.8.4", "name",
               "Gives the host and port that clients should write to."),
    SUBCOMMAND("info-cache", info_cache, -3, "3.2.0", "name ...",
               "Gives the last INFO of each server, with its age."),
    SUBCOMMAND("is-master-down-by-addr", is_master_down_by_addr, 6, "2.8.4",
               "host port:int epoch:int id",
               "For other Sentinels: tells whether a primary seems down, and may vote for one."),
    SUBCOMMAND("master", master, 3, "2.8.4", "name", "Describes a primary."),
    SUBCOMMAND("masters", masters, 2, "2.8.4", "", "Describes every primary."),
    SUBCOMMAND("monitor", monitor, 6, "2.8.4", "name host port:int quorum:int",
               "Begins to watch a primary."),
    SUBCOMMAND("myid", myid, 2, "6.2.0", "", "Gives the id that other Sentinels know this one by."),
    SUBCOMMAND("pending-scripts", pending_scripts, 2, "2.8.4", "",
               "Lists the scripts that are running or waiting to."),
    SUBCOMMAND("remove", remove_service, 3, "2.8.4", "name", "Stops watching a primary."),
    SUBCOMMAND("replicas", replicas, 3, "5.0.0", "name", "Describes a primary's replicas."),
    SUBCOMMAND("reset", reset, 3, "2.8.4", "pattern:pattern",
               "Forgets the replicas, Sentinels and failover of each primary that matches."),
    SUBCOMMAND("sentinels", sentinels, 3, "2.8.4", "name",
               "Describes the other Sentinels that watch a primary."),
    SUBCOMMAND("set", set, -5, "2.8.4", "name option value ...", "Changes a primary's options."),
    SUBCOMMAND("simulate-failure", simulate_failure, -3, "3.2.0",
               "<CRASH-AFTER-ELECTION | CRASH-AFTER-PROMOTION | HELP> ...",
               "For tests: makes the process exit at that point of its next failover."),
    SUBCOMMAND("slaves", replicas, 3, "2.8.0", "name", "The older name of SENTINEL REPLICAS."),
    {"sentinel|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "6.2.0", "",
     "Lists the subcommands.", NO_KEYS},
};

static bool is_kept(const Command *command) {
    static const char *const names[] = {
        "acl",      "auth",      "client",     "command",      "hello",
        "info",     "ping",      "publish",    "punsubscribe", "role",
        "shutdown", "subscribe", "psubscribe", "unsubscribe",  "quit",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(command->row.name, names[i]) == 0) return true;
    return false;
}

void sentinel_commands_declare(void) { command_register("sentinel", rows, COUNT_OF(rows)); }

/* The others are only put out of reach, so that ACL rules may still name them. */
void sentinel_commands_register(Sentinel *owner) {
    the_sentinel = owner;
    for (Command *command = command_first(), *next; command; command = next) {
        next = command->next;
        if (!is_kept(command)) command_rename(command, STR(""));
    }
    command_find(STR("publish"))->row.handler = publish;
    command_find(STR("role"))->row.handler = role;
    sentinel_commands_declare();
}

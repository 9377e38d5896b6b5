/* What a Sentinel knows: the services that it watches, and the servers and peers of each.
 *
 * This and the files that sentinel/machine.h lists are a state machine. They have no globals and
 * make no system call: time, chance and messages come from a SentinelHost, which is either the real
 * one in role.c or a simulation. */
#pragma once

#include <netinet/in.h>

#include "base/buf.h"
#include "base/chain.h"
#include "base/log.h"
#include "base/throttle.h"

enum {
    SENTINEL_ID_LEN = 40,
    SENTINEL_MAX_NAME = 255, /* of a service or a host */
    /* For each service. They bound what a lying server or peer can make it remember. */
    SENTINEL_MAX_REPLICAS = 256,
    SENTINEL_MAX_PEERS = 128,
};

/* The host's clock never reads less than the first, so time 0 is longer ago than any period. */
#define SENTINEL_CLOCK_START_MS (INT64_C(1) << 50)
#define SENTINEL_MAX_PERIOD_MS (INT64_C(1) << 40)
/* No message may name a later one, so there is always a next. */
#define SENTINEL_MAX_EPOCH (INT64_C(1) << 62)

typedef struct Sentinel Sentinel;
typedef struct Service Service;

/* Where a server or a peer listens. */
typedef struct {
    char host[SENTINEL_MAX_NAME + 1]; /* a name, or the same as `ip` */
    char ip[INET6_ADDRSTRLEN];        /* empty until the name has been resolved */
    int port;
} Place;

typedef struct {
    char text[SENTINEL_ID_LEN + 1]; /* empty if unknown */
} RunId;

typedef struct {
    RunId leader; /* unknown after a restart, since only the epoch is saved */
    int64_t epoch;
} Vote;

/* A connection that is made again whenever it is lost. All services share the one to a peer. */
typedef struct {
    Chain users; /* instances, by `sharing`; never empty */
    size_t user_count;
    Link listed;  /* among the Sentinel's, if it leads to a peer */
    void *socket; /* the host's; NULL unless it is open or being dialled */
    bool is_open;
    bool hears_hellos;   /* it subscribes, and carries no commands */
    bool has_complained; /* in the log, since it last worked */
    size_t unanswered;
    int64_t dialled_ms, heard_ms;
    int64_t pinged_ms, ping_reply_ms, good_reply_ms;
    int64_t waiting_since_ms; /* for a good reply to a PING, or 0 */
    char own_ip[INET6_ADDRSTRLEN];
} Contact;

typedef enum { INSTANCE_PRIMARY, INSTANCE_REPLICA, INSTANCE_PEER } InstanceKind;
typedef enum { REPOINT_NOT_YET, REPOINT_SENT, REPOINT_SYNCING, REPOINT_DONE } Repointing;

/* What a server's INFO has said. */
typedef struct {
    Buf text;
    int64_t asked_ms, received_ms;
    bool is_awaited;
    bool is_replica;
    int64_t role_since_ms;
    int64_t stream_offset; /* how far it has written or applied */
    /* The rest is a replica's. */
    Place upstream;
    int64_t upstream_since_ms;
    bool is_linked, is_announced;
    int64_t unlinked_for_ms, priority, offset;
} Survey;

/* What a peer has said of the service's primary. */
typedef struct {
    int64_t asked_ms, received_ms;
    bool is_down;
    Vote vote;
} Opinion;

/* A server or a peer, as one service sees it. */
typedef struct {
    Service *service;
    InstanceKind kind;
    uint64_t serial; /* never reused, so that a late reply finds its asker or nobody */
    Link listed, sharing;
    Contact *contact;
    int64_t down_since_ms; /* subjectively, or 0 */
    int64_t was_down_ms;   /* when that last ended */
    int64_t greeted_ms;
    RunId id;

    /* A server's. */
    Contact *subscription;
    int64_t rebooted_ms; /* until it answers PONG, or 0 */
    bool was_told_to_kill_script;
    Repointing repointing;
    int64_t repointed_ms;
    Survey survey;

    /* A peer's. */
    int64_t hello_heard_ms;
    Opinion opinion;

    Place place;
} Instance;

typedef enum {
    FAILOVER_NONE,
    FAILOVER_ELECTING,
    FAILOVER_CHOOSING,
    FAILOVER_PROMOTING,
    FAILOVER_AWAITING_PROMOTION,
    FAILOVER_REPOINTING,
} FailoverStage;

/* The failover that this Sentinel leads, or hopes to. */
typedef struct {
    FailoverStage stage;
    int64_t epoch, stage_since_ms;
    bool is_forced;
    int64_t paused_ms; /* when the old primary was told to keep writes waiting, or 0 */
    Instance *chosen;
} ServiceFailover;

typedef struct {
    Link listed;
    Buf from, to;
} CommandAlias;

/* A named primary with its replicas, and the peers that watch it too. */
struct Service {
    Str name; /* first, since it is the key of the Sentinel's tree; owned and terminated */
    Sentinel *sentinel;
    Link listed;
    Instance *primary;    /* NULL only while the config file is being read */
    bool is_in_main_file; /* its `monitor` line, as opposed to an included file or an option */
    Chain replicas, peers;
    size_t replica_count, peer_count;

    int64_t config_epoch;
    int64_t agreed_down_since_ms; /* objectively, or 0 */
    Vote vote;
    uint64_t vote_version; /* that must be saved before the vote is cast, or 0 once it is */
    int64_t may_stand_ms;  /* for election, at the earliest */
    ServiceFailover failover;

    int64_t quorum, down_after_ms, failover_timeout_ms, parallel_syncs, reboot_down_after_ms;
    Buf auth_user, auth_pass, notification_script, reconfig_script;
    Chain aliases;
};

/* X(field, name in SENTINEL DEBUG, default) */
#define SENTINEL_PERIODS(X)                                                                        \
    X(info_ms, "INFO-PERIOD", 10000)                                                               \
    X(ping_ms, "PING-PERIOD", 1000)                                                                \
    X(ask_ms, "ASK-PERIOD", 1000)                                                                  \
    X(hello_ms, "PUBLISH-PERIOD", 2000)                                                            \
    X(down_after_ms, "DEFAULT-DOWN-AFTER", 30000)                                                  \
    X(failover_timeout_ms, "DEFAULT-FAILOVER-TIMEOUT", 180000)                                     \
    X(tilt_trigger_ms, "TILT-TRIGGER", 2000)                                                       \
    X(tilt_ms, "TILT-PERIOD", 30000)                                                               \
    X(repoint_timeout_ms, "SLAVE-RECONF-TIMEOUT", 10000)                                           \
    X(redial_ms, "MIN-LINK-RECONNECT-PERIOD", 15000)                                               \
    X(election_timeout_ms, "ELECTION-TIMEOUT", 10000)                                              \
    X(script_limit_ms, "SCRIPT-MAX-RUNTIME", 60000)                                                \
    X(script_retry_ms, "SCRIPT-RETRY-DELAY", 30000)

#define AS_PERIOD_FIELD(field, name, initial) int64_t field;
typedef struct {
    SENTINEL_PERIODS(AS_PERIOD_FIELD)
} SentinelPeriods;

typedef struct {
    LogLevel level;
    const char *type;       /* such as "+sdown", or NULL for what is only logged */
    const Service *service; /* or NULL */
    const char *text;
} SentinelEvent;

typedef enum { NAME_FOUND, NAME_PENDING, NAME_BAD } NameResult;

/* None of these may call back into the machine. */
typedef struct {
    int64_t (*now_ms)(Sentinel *sentinel);
    uint64_t (*random_below)(Sentinel *sentinel, uint64_t bound);
    /* Returns the contact's socket, whose fate the machine hears of later. */
    void *(*dial)(Sentinel *sentinel, Contact *contact, const Place *to);
    void (*send)(Sentinel *sentinel, void *socket, uint64_t tag, const Str *argv, size_t argc);
    void (*hang_up)(Sentinel *sentinel, void *socket);
    /* Answers from memory, and may begin to find out for the next time. */
    NameResult (*resolve)(Sentinel *sentinel, const char *name, char ip[INET6_ADDRSTRLEN]);
    void (*tell)(Sentinel *sentinel, const SentinelEvent *event);
    /* The service's clients should now go to another server. */
    void (*moved)(const Service *service, bool is_leader, const Place *from, const Place *to);
} SentinelHost;

struct Sentinel {
    const SentinelHost *host;
    int64_t now_ms;
    RunId id;
    int64_t epoch;
    Chain services, peer_contacts;
    size_t service_count;
    void *services_by_name; /* a tree of <search.h> */
    Link *next_to_tend;     /* among the services, in the current round */
    uint64_t last_serial;

    /* Each change to what the config file holds makes a new version, which the host saves. */
    uint64_t version, saved_version;
    bool cannot_save;

    int64_t round_began_ms;
    Throttle complaints;
    int64_t tilted_since_ms; /* or 0 */
    uint64_t tilt_count;

    SentinelPeriods periods;
    int64_t own_port, announce_port;
    Buf announce_ip, peer_user, peer_pass, own_pass;
    bool resolves_names, announces_names, denies_script_changes;
};

#define SERVICE_EACH(item, sentinel) CHAIN_EACH (Service, item, &(sentinel)->services, listed)
#define REPLICA_EACH(item, service) CHAIN_EACH (Instance, item, &(service)->replicas, listed)
#define PEER_EACH(item, service) CHAIN_EACH (Instance, item, &(service)->peers, listed)

static inline int64_t sentinel_since(const Sentinel *sentinel, int64_t time_ms) {
    return sentinel->now_ms - time_ms;
}

static inline bool sentinel_round_is_overdue(const Sentinel *sentinel) {
    return sentinel->round_began_ms &&
           sentinel_since(sentinel, sentinel->round_began_ms) > sentinel->periods.tilt_trigger_ms;
}

/* News that has waited out a pause comes in before the round that notices the pause. */
static inline bool sentinel_is_tilted(const Sentinel *sentinel) {
    return sentinel->tilted_since_ms || sentinel_round_is_overdue(sentinel);
}

static inline void sentinel_changed(Sentinel *sentinel) { sentinel->version++; }

static inline bool run_id_equal(const RunId *a, const RunId *b) {
    return strcmp(a->text, b->text) == 0;
}

static inline Sentinel *instance_sentinel(const Instance *instance) {
    return instance->service->sentinel;
}

static inline bool instance_is_connected(const Instance *instance) {
    return instance->contact->is_open &&
           (!instance->subscription || instance->subscription->is_open);
}

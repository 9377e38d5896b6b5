/* A client: one connection's state, from accepting it to freeing it. */
#pragma once

#include "base/chain.h"
#include "base/clock.h"
#include "event/loop.h"
#include "exec/call.h"
#include "net/connection.h"
#include "resp/request.h"
#include "types/index.h"

/* The reasons for which a client's next command does not run. */
typedef enum {
    HALT_PARKED = 1 << 0,  /* its current command has yet to answer */
    HALT_OUTPUT = 1 << 1,  /* it has too many replies to read first */
    HALT_YIELDED = 1 << 2, /* it has had its turn in this pass */
    HALT_CLOSING = 1 << 3, /* it is closed once its replies are sent */
    HALT_CLOSED = 1 << 4,  /* it only waits to be freed */
    HALT_STALLED = 1 << 5, /* its next command waits for room in the log, or for a key */
    HALT_PAUSED = 1 << 6,  /* its next command waits for a pause to end */
    HALT_MOVING = 1 << 7,  /* its next command waits for an I/O thread to give back its socket */
    HALT_BLOCKED = HALT_PARKED | HALT_STALLED | HALT_PAUSED,
} ClientHalt;

/* The states in which dispatch treats a client's commands differently. */
typedef enum {
    MODE_MULTI = 1 << 0,
    MODE_SUBSCRIBED = 1 << 1, /* its output limits are the pubsub class's, and it is never paused */
    MODE_REPLAY = 1 << 2,     /* its commands have run before, so nothing may refuse them */
    MODE_TRACKING = 1 << 3,
    MODE_CACHING = 1 << 4,       /* for one command: it has said CLIENT CACHING */
    MODE_SKIPPING = 1 << 5,      /* for one command: it gets no reply */
    MODE_MUTED = 1 << 6,         /* it gets none at all, but still gets pushes */
    MODE_NO_TOUCH = 1 << 7,      /* what it reads does not count as used */
    MODE_RESTRICTED = 1 << 8,    /* its user may not do everything */
    MODE_REPLICA = 1 << 10,      /* it follows this server, and gets no replies */
    MODE_PRIMARY = 1 << 11,      /* this server follows it; it is in MODE_REPLAY too */
    MODE_MONITOR = 1 << 12,      /* it is sent every command, and is never paused */
    MODE_MODULE = 1 << 13,       /* it stands in for a module that calls a command */
    MODE_UNLOGGED = 1 << 14,     /* such a one whose command's effects are kept from the log */
    MODE_UNREPLICATED = 1 << 15, /* or from the replicas */
    MODE_DEBUG_FORKED = 1 << 16, /* these two: see script/debugger/debugger.h */
    MODE_DEBUG_SYNC = 1 << 17,
    MODE_ASKING = 1 << 20,   /* for one command, or a transaction: it has said ASKING */
    MODE_READONLY = 1 << 21, /* it may read from a cluster's replica */
} ClientMode;

/* What a client makes the server hold beside its input and output. */
typedef enum {
    SHARE_COMMANDS, /* queued or waiting; these count as input too */
    SHARE_AWAITED_KEYS,
    SHARE_WATCHED_KEYS,
    SHARE_SUBSCRIPTIONS,
    SHARE_PREFIXES,
    SHARE_LABELS,
    SHARE_COUNT,
} ClientShare;

/* What logs copy of a client's name or description, which may be as long as any argument. */
enum { CLIENT_LOGGED_BYTES = 4 * KIB };

/* What a parked client waits for. `cancel`, if set, is called if it is closed first. With
 * `interrupt`, CLIENT UNBLOCK can end the wait: with that error, or if NULL, as a timeout does. */
typedef struct Parking {
    void (*cancel)(struct Parking *parking);
    void (*interrupt)(struct Parking *parking, const char *error);
    bool waits_for_others; /* so it may never end, and is given up at the end of input */
} Parking;

/* Replies that wait for the log. Positions count the bytes of all the client's output. */
typedef struct {
    uint64_t cleared_end; /* up to this position it may be sent, */
    uint64_t waiting_end; /* and up to this one once the log has the effects up to `made_at` */
    uint64_t made_at;
    Link link;
} Hold;

struct Client {
    Reply reply;
    Connection connection;
    RequestParser parser;
    Str preparsed; /* the first requests of its input, as exec/preparse.h has them; for one turn */
    Db *db;
    unsigned halt, mode;
    bool authenticated;
    bool input_ended;
    bool needs_room;   /* its next command waits for eviction */
    bool keeps_socket; /* these two: see exec/threads.c */
    unsigned deal;
    const Command *last_command;
    uint64_t commands_run, read_events;
    uint64_t wrote_at; /* the effect stream's offset after its last write */
    int64_t active_ms; /* on the steady clock, as are the other times here */

    uint64_t id;
    IndexNode by_id;
    unsigned slot;          /* of its command, or SLOT_ANY, if that was put to exec/routing.h */
    unsigned lapsing_modes; /* those that end when its next command begins */
    int64_t created_ms;
    int64_t over_soft_limit_ms;                  /* since when, or 0 */
    char *name, *library_name, *library_version; /* owned, or NULL */
    struct Transaction *transaction;             /* these three are NULL until they are needed */
    struct Subscriptions *subscriptions;
    struct User *user; /* see exec/acl/acl.h */
    Link of_user;
    struct Tracker *tracker;
    struct Replica *replica; /* see replication/replicas.h */
    Parking *parking;
    const Output *draft; /* a reply being built elsewhere, which counts towards its limits */
    size_t shares[SHARE_COUNT];
    bool is_counted_blocked, is_counted_replica; /* see exec/client_stats.h */
    Hold hold;
    Link monitoring;
    unsigned size_class; /* see exec/crowding.c */
    Link listed, ranked, runnable, stalled, unsent, unpushed;
};

/* Declares the settings and statistics of clients. */
void client_register(void);
/* Hooks the request path into the loop, and registers the cron job. */
void client_start(Loop *loop);

/* Takes over a connected, non-blocking socket. Returns NULL if it had to be closed. */
Client *client_create(Connection connection);
/* For a client that has no connection. */
uint64_t client_take_id(void);

/* Safe from anywhere: the socket closes now, and the client is freed between loop passes. */
void client_close(Client *client);
void client_close_after_reply(Client *client);

/* Registers a function that drops what a subsystem keeps for a client. Each is called at RESET, and
 * before the client is freed. Until then a closed client stays valid, and drops what it is sent. */
void client_on_reset(void (*forget)(Client *client));
void client_reset(Client *client);

/* Call only between loop passes. */
void client_free_closed(void);

/* Sends what can be sent without waiting, and frees every client. For shutdown. */
void client_close_all(void);

/* The open clients, oldest first, linked by `listed`. */
Chain *client_list(void);
size_t client_count(void);
/* NULL if no open client has that id. */
Client *client_find(uint64_t id);

static inline Call client_call(Client *client, Command *command, const Str *argv, size_t argc,
                               const uint64_t *hashes) {
    return (Call){.argv = argv,
                  .argc = argc,
                  .hashes = hashes,
                  .db = client->db,
                  .reply = &client->reply,
                  .client = client,
                  .command = command};
}

/* Where the reply to its current command goes, which after CLIENT REPLY may be nowhere. */
Reply *client_reply(Client *client);

/* For a mode that lasts for one command. */
static inline void client_set_for_next_command(Client *client, ClientMode mode) {
    client->mode |= mode;
    client->lapsing_modes &= ~(unsigned)mode;
}

/* These only count. exec/limits.h enforces. */
void client_set_share(Client *client, ClientShare share, size_t bytes);
static inline void client_add_to_share(Client *client, ClientShare share, size_t bytes) {
    client_set_share(client, share, client->shares[share] + bytes);
}

/* False for those that only stand in for one, such as the log's and a module's. */
static inline bool client_is_real(const Client *client) { return chain_is_linked(&client->listed); }

static inline int64_t client_idle_ms(const Client *client) {
    return clock_steady_ms() - client->active_ms;
}

/* Whether its commands come from the log, and so are news to nobody. */
static inline bool client_is_log(const Client *client) {
    return (client->mode & (MODE_REPLAY | MODE_PRIMARY)) == MODE_REPLAY;
}

/* Whether it has authenticated, or need not. */
bool client_is_trusted(const Client *client);

/* The memory that a client holds, the part of it that is replies, and all open clients' buffers. */
size_t client_memory(const Client *client);
size_t client_output_bytes(const Client *client);
size_t client_total_buffer_bytes(void);

/* Whether its command is being kept waiting, so that it is not to blame for being idle. */
static inline bool client_is_blocked(const Client *client) { return client->halt & HALT_BLOCKED; }

/* Lets a handler answer later. The client runs nothing more until client_resume. */
void client_park(Client *client, Parking *parking);
void client_resume(Client *client);
void client_cancel_parking(Client *client);

/* The replicas of this server, which may itself be one. Each is a client that has asked to sync. */
#pragma once

#include "exec/client.h"
#include "replication/spool.h"

typedef enum { REPLICA_WAITING, REPLICA_SYNCING, REPLICA_ONLINE } ReplicaState;

/* What it has said of itself with REPLCONF. */
typedef struct {
    bool knows_eof, knows_new_ids, is_valkey;
    bool only_rdb;                     /* and no stream */
    bool is_filtered, wants_functions; /* an RDB without keys, but perhaps with those */
} ReplicaWishes;

typedef struct Replica {
    Client *client;
    ReplicaState state;
    char *host; /* as it announced itself, or else its address */
    int port;
    int64_t applied_offset, synced_offset; /* as it last said; the second is for its log */
    int64_t heard_ms;                      /* when that was, by replicas_now_ms */
    Link listed;

    /* Private. */
    ReplicaWishes wishes;
    bool is_silent;    /* it came with SYNC, and so owes no acknowledgements */
    bool is_receiving; /* the line before its RDB has been written */
    bool is_loading;   /* it has been sent an RDB, and has not reported since */
    bool awaits_ack;   /* before the stream may follow the RDB */
    bool is_blocked;   /* its socket has not taken all that is due */
    struct FullSync *sync;
    void (*leave_sync)(struct Replica *replica); /* NULL while it is in none */
    Buf notice;                                  /* sent first, and then these two */
    SpoolReader rdb, stream;
    uint64_t offered_end;    /* of the stream, at its last turn */
    uint64_t received_bytes; /* a second ago */
    int64_t alive_ms;        /* when it last took a part of its RDB, or once online, spoke */
    int64_t over_limit_ms;   /* since when, or 0 */
} Replica;

/* Linked by `listed`. */
Chain *replicas_list(void);

/* Not the commands' clock, which stands still during a script and leaps with the wall clock. */
static inline int64_t replicas_now_ms(void) { return clock_monotonic_us() / 1000; }

/* One that has been sent its RDB is online, but has the data only once it reports. */
static inline bool replicas_is_following(const Replica *replica) {
    return replica->state == REPLICA_ONLINE && !replica->is_loading;
}

/* Adds REPLCONF GETACK to the stream, once for each loop pass. */
void replicas_ask_for_offsets(void);
/* Registers a function that is called when a replica has reported its offsets, come or gone. */
void replicas_on_change(void (*changed)(void));

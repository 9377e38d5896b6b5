/* A simulated world for the cluster's agents: a clock, a network, disks and replication.
 *
 * Connections behave as TCP's do. Each direction keeps its order, a partition delays packets and
 * never drops them, and a dead process refuses or resets. All chance comes from random_seed.
 *
 * Every packet that leaves a node is checked against two rules: no slot is claimed by two nodes in
 * one epoch, and no node votes twice in an epoch, or before its disk has the vote. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/chain.h"
#include "base/mem.h"
#include "base/random.h"
#include "cluster/agent/agent.h"
#include "cluster/packet_layout.h"
#include "cluster/view_edit.h"
#include "unit.h"

enum { MAX_MACHINES = 208, WHEEL_MS = 1024, RETRANSMIT_MS = 200, CLIENT_PORT = 6379 };

typedef struct Machine Machine;

typedef struct {
    Link link;
    enum { SEGMENT_SYN, SEGMENT_ACCEPTED, SEGMENT_DATA, SEGMENT_FIN } kind;
    int64_t due_ms;
    size_t len;
    char bytes[];
} Segment;

/* One end of a connection, with what is on its way there. */
typedef struct End {
    Machine *machine;
    struct End *other;
    BusLink *link; /* NULL before it is accepted, and once it is closed */
    Chain segments;
    Link in_wheel;
} End;

typedef struct {
    const Machine *machine;
    uint64_t epoch;
    SlotBits slots;
} Claim;

struct Machine {
    Agent *agent; /* NULL while it is down */
    AgentSettings settings;
    char ip[NODE_IP_BYTES];
    NodeId id;
    int side; /* of a partition */

    Buf disk, unsynced;
    bool wants_save, is_save_due, has_broken_disk, has_hung_disk;
    int64_t synced_at_ms; /* of the save under way */

    Machine *source; /* that it replicates */
    int64_t offset, replicated_ms, paused_until_ms;
    bool is_pausing;
    SlotBits keys, channels;
    int messages, shard_messages;
    Buf warnings;

    Claim last_claim;
    uint64_t last_vote_epoch;
};

static struct {
    uint64_t seed;
    bool is_traced;
    int64_t now_ms, timeout_ms;
    int max_delay_ms, max_sync_ms;
    Machine machines[MAX_MACHINES];
    int count;
    Chain wheel[WHEEL_MS];
    Claim *claims;
    size_t claim_count;
    uint64_t bytes_sent, packets_sent;
} world;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define MACHINES_EACH(machine)                                                                     \
    for (Machine *machine = world.machines; machine < world.machines + world.count; machine++)
// NOLINTEND(bugprone-macro-parentheses)

#define FAIL_RUN(format, ...)                                                                      \
    fail_msg("seed %" PRIu64 ", %d nodes: " format, world.seed, world.count, ##__VA_ARGS__)

static inline int index_of(const Machine *machine) { return (int)(machine - world.machines); }
static inline const ClusterView *view_of(const Machine *it) { return agent_view(it->agent); }
static inline const ClusterNode *self_of(const Machine *it) { return view_of(it)->myself; }
static inline Str id_of(const Machine *machine) { return node_id_str(&machine->id); }

/* What one machine knows of another, or NULL. */
static inline const ClusterNode *seen_by(const Machine *observer, const Machine *machine) {
    return view_find(view_of(observer), id_of(machine));
}

static inline Machine *machine_at(const char *ip) {
    MACHINES_EACH (machine)
        if (strcmp(machine->ip, ip) == 0) return machine;
    return NULL;
}

static inline void trace(const Machine *machine, const char *text) {
    if (world.is_traced)
        print_message("%7" PRId64 " %3d %.6s %s\n", world.now_ms % 10000000, index_of(machine),
                      machine->id.text, text);
}

/* ---- The rules */

static inline void check_claim(Machine *machine, const WireHeader *header) {
    Claim *last = &machine->last_claim;
    uint64_t epoch = be64toh(header->config_epoch);
    if (header->primary[0] ||
        (epoch == last->epoch && slot_bits_equal(&header->slots, &last->slots)))
        return;
    *last = (Claim){machine, epoch, header->slots};
    for (const Claim *old = world.claims; old != world.claims + world.claim_count; old++) {
        if (old->epoch != epoch || old->machine == machine) continue;
        SLOT_BITS_EACH (slot, &old->slots)
            if (slot_bits_has(&last->slots, slot))
                FAIL_RUN("nodes %d and %d both own slot %d in epoch %" PRIu64,
                         index_of(old->machine), index_of(machine), slot, epoch);
    }
    world.claims = mem_resize_array(world.claims, world.claim_count + 2, sizeof(Claim));
    world.claims[world.claim_count++] = *last;
}

static inline void check_vote(Machine *machine, uint64_t epoch) {
    if (epoch == machine->last_vote_epoch)
        FAIL_RUN("node %d votes twice in epoch %" PRIu64, index_of(machine), epoch);
    machine->last_vote_epoch = epoch;
    const char *saved = strrchr(buf_cstr(&machine->disk), ' ');
    if (!saved || strtoull(saved, NULL, 10) < epoch)
        FAIL_RUN("node %d has not saved its vote in epoch %" PRIu64, index_of(machine), epoch);
}

static inline void check_packets(Machine *machine, Str bytes) {
    for (size_t size; bytes.len; bytes = str_skip(bytes, size)) {
        assert_null(packet_measure(bytes.ptr, &size));
        world.packets_sent++;
        const WireHeader *header = (const WireHeader *)bytes.ptr;
        uint16_t type = be16toh(header->prefix.type);
        if (!(type & TYPE_IS_LIGHT)) check_claim(machine, header);
        if (type == MESSAGE_VOTE) check_vote(machine, be64toh(header->current_epoch));
    }
}

/* ---- The network */

static inline void wake_at(End *end, int64_t time_ms) {
    int64_t wait_ms = MIN(MAX(time_ms - world.now_ms, 1), WHEEL_MS - 1);
    chain_append(&world.wheel[(world.now_ms + wait_ms) % WHEEL_MS], &end->in_wheel);
}

static inline void transmit(End *to, int kind, Str bytes) {
    Segment *segment = mem_alloc(sizeof *segment + bytes.len);
    *segment = (Segment){.kind = kind, .len = bytes.len};
    segment->due_ms = world.now_ms + 1 + (int64_t)random_below(world.max_delay_ms);
    str_copy(segment->bytes, bytes);
    if (!to->segments.first) wake_at(to, segment->due_ms);
    chain_append(&to->segments, &segment->link);
}

static inline void hang_up(End *end) {
    end->link = NULL;
    transmit(end->other, SEGMENT_FIN, STR(""));
}

static inline void arrive(End *end, const Segment *segment) {
    Agent *agent = end->machine->agent;
    BusLink *link = end->link;
    size_t used;
    if (segment->kind == SEGMENT_SYN) {
        if (agent)
            end->link = agent_link_accepted(agent, end, end->other->machine->ip, end->machine->ip);
        transmit(end->other, agent ? SEGMENT_ACCEPTED : SEGMENT_FIN, STR(""));
    } else if (!link) {
        return;
    } else if (segment->kind == SEGMENT_ACCEPTED) {
        agent_link_opened(agent, link);
    } else if (segment->kind == SEGMENT_FIN) {
        end->link = NULL;
        agent_link_lost(agent, link);
    } else if (agent_receive(agent, link, (Str){segment->bytes, segment->len}, &used)) {
        assert_int_equal(used, segment->len);
    }
}

static inline bool is_idle(const End *end) { return !end->link && !end->segments.first; }

static inline void serve(End *end) {
    /* What is for a closed end is dropped at once, so that old connections do not pile up. */
    bool is_cut =
        end->machine->side != end->other->machine->side && (end->link || end->other->link);
    CHAIN_EACH (Segment, segment, &end->segments, link) {
        if (is_cut || segment->due_ms > world.now_ms) {
            wake_at(end, is_cut ? world.now_ms + RETRANSMIT_MS : segment->due_ms);
            return;
        }
        bool is_abandoned = segment->kind == SEGMENT_SYN && !end->other->link;
        if (!is_abandoned) arrive(end, segment);
        chain_remove(&end->segments, &segment->link);
        mem_free(segment);
    }
    if (is_idle(end) && is_idle(end->other)) mem_free(MIN(end, end->other));
}

/* ---- The agents' host */

static inline int64_t host_now_ms(UNUSED void *host) { return world.now_ms; }
static inline uint64_t host_random(UNUSED void *host) { return random_next(); }

static inline void host_log(void *host, LogLevel level, const char *message) {
    trace(host, message);
    if (strstr(message, "malformed")) FAIL_RUN("%s", message);
    if (level == LEVEL_WARNING) buf_printf(&((Machine *)host)->warnings, "%s\n", message);
}

static inline void *host_dial(void *host, BusLink *link, const char *ip, int port) {
    Machine *target = machine_at(ip);
    if (!target || port != target->settings.bus_port) return NULL;
    End *ends = mem_alloc(2 * sizeof *ends);
    ends[0] = (End){.machine = host, .other = &ends[1], .link = link};
    ends[1] = (End){.machine = target, .other = &ends[0]};
    transmit(&ends[1], SEGMENT_SYN, STR(""));
    return ends;
}

static inline void host_send(void *host, BusLink *link, Str bytes) {
    assert_true(link->is_open);
    check_packets(host, bytes);
    world.bytes_sent += bytes.len;
    transmit(((End *)link->socket)->other, SEGMENT_DATA, bytes);
}

static inline void host_close(UNUSED void *host, BusLink *link) { hang_up(link->socket); }

static inline void host_save(void *host, bool is_awaited) {
    ((Machine *)host)->wants_save = true;
    ((Machine *)host)->is_save_due |= is_awaited;
}

static inline void host_follow(void *host, const ClusterNode *primary) {
    ((Machine *)host)->source = primary ? machine_at(primary->address.ip) : NULL;
}

static inline bool is_streaming(const Machine *it) {
    return it->source && it->source->agent && it->source->side == it->side;
}

static inline AgentProgress host_progress(void *host) {
    const Machine *it = host;
    return (AgentProgress){it->offset,
                           it->replicated_ms ? world.now_ms - it->replicated_ms : INT64_MAX,
                           is_streaming(it), it->is_pausing};
}

static inline void host_pause_writes(void *host, int64_t until_ms) {
    ((Machine *)host)->paused_until_ms = until_ms;
}

static inline bool host_has_keys(void *host, int slot) {
    return slot_bits_has(&((Machine *)host)->keys, slot);
}

static inline void host_drop_keys(void *host, int slot) {
    slot_bits_put(&((Machine *)host)->keys, slot, false);
}

static inline void host_drop_channels(void *host, int slot) {
    slot_bits_put(&((Machine *)host)->channels, slot, false);
}

static inline void host_deliver(void *host, Str channel, Str message, bool is_sharded) {
    assert_true(str_equal(channel, STR("news")) && str_equal(message, STR("hello")));
    ++*(is_sharded ? &((Machine *)host)->shard_messages : &((Machine *)host)->messages);
}

static const AgentHost HOST_TABLE = {
    .now_ms = host_now_ms,
    .random = host_random,
    .log = host_log,
    .dial = host_dial,
    .send = host_send,
    .close = host_close,
    .save = host_save,
    .follow = host_follow,
    .progress = host_progress,
    .pause_writes = host_pause_writes,
    .has_keys = host_has_keys,
    .drop_keys = host_drop_keys,
    .drop_channels = host_drop_channels,
    .deliver = host_deliver,
};

/* ---- Machines */

static inline void give_new_ip(Machine *machine) {
    static unsigned last;
    last++;
    snprintf(machine->ip, sizeof machine->ip, "10.%u.%u.%u", last >> 16 & 255, last >> 8 & 255,
             last & 255);
}

static inline void boot(Machine *machine) {
    Buf error = {0};
    machine->agent =
        agent_create(&machine->settings, &HOST_TABLE, machine, buf_str(&machine->disk), &error);
    if (!machine->agent) FAIL_RUN("%s in:\n%s", buf_cstr(&error), buf_cstr(&machine->disk));
    machine->id = self_of(machine)->id;
    machine->disk.len = 0;
    agent_write_state(machine->agent, &machine->disk);
    agent_saved(machine->agent, true);
    agent_start(machine->agent);
}

/* A save that is under way may or may not have reached the disk. */
static inline void crash(Machine *machine) {
    trace(machine, "CRASH");
    if (machine->synced_at_ms && !machine->has_broken_disk && random_below(2)) {
        machine->disk.len = 0;
        buf_append(&machine->disk, buf_str(&machine->unsynced));
    }
    agent_free(machine->agent);
    machine->agent = NULL;
    machine->source = NULL;
    machine->wants_save = machine->is_save_due = false;
    machine->synced_at_ms = machine->paused_until_ms = 0;
}

/* It is not booted. */
static inline Machine *add_machine(void) {
    assert_true(world.count < MAX_MACHINES);
    Machine *machine = &world.machines[world.count++];
    give_new_ip(machine);
    machine->settings = (AgentSettings){
        .node_timeout_ms = world.timeout_ms,
        .manual_failover_timeout_ms = 5000,
        .forget_seconds = 60,
        .gossip_percent = 10,
        .migration_barrier = 1,
        .validity_factor = 10,
        .replication_ping_seconds = 10,
        .allows_replica_migration = true,
        .requires_full_coverage = true,
        .tcp_port = CLIENT_PORT,
        .bus_port = CLIENT_PORT + BUS_PORT_OFFSET,
        .ip = "",
        .hostname = "",
        .human_name = "",
        .client_ipv4 = "",
        .client_ipv6 = "",
    };
    return machine;
}

static inline bool is_saved(const Machine *it) { return !it->wants_save && !it->synced_at_ms; }

static inline void turn_disk(Machine *machine) {
    if (!machine->synced_at_ms) {
        if (!machine->is_save_due) return;
        machine->wants_save = machine->is_save_due = false;
        machine->unsynced.len = 0;
        agent_write_state(machine->agent, &machine->unsynced);
        machine->synced_at_ms = world.now_ms + 1 + (int64_t)random_below(world.max_sync_ms);
    } else if (machine->synced_at_ms <= world.now_ms && !machine->has_hung_disk) {
        machine->synced_at_ms = 0;
        if (!machine->has_broken_disk) {
            Buf old = machine->disk;
            machine->disk = machine->unsynced;
            machine->unsynced = old;
        }
        agent_saved(machine->agent, !machine->has_broken_disk);
    }
}

/* A primary takes a write each tick, and its replicas catch up each tick that they can. */
static inline void turn_data(Machine *machine) {
    if (node_is(self_of(machine), NODE_PRIMARY)) {
        machine->offset += view_of(machine)->is_up && world.now_ms >= machine->paused_until_ms;
    } else if (is_streaming(machine)) {
        machine->offset = machine->source->offset;
        machine->replicated_ms = world.now_ms;
    }
}

/* ---- The world */

static inline void turn_network(void) {
    Chain *due = &world.wheel[++world.now_ms % WHEEL_MS];
    while (due->first) {
        End *end = CONTAINER_OF(due->first, End, in_wheel);
        chain_remove(due, &end->in_wheel);
        serve(end);
    }
}

static inline void run_for(int64_t duration_ms) {
    for (; duration_ms > 0; duration_ms--) {
        turn_network();
        MACHINES_EACH (machine) {
            if (!machine->agent) continue;
            if ((world.now_ms + index_of(machine) * INT64_C(37)) % AGENT_TICK_MS == 0) {
                turn_data(machine);
                agent_tick(machine->agent);
                machine->is_save_due = machine->wants_save;
            }
            if (!is_saved(machine)) turn_disk(machine);
        }
    }
}

static inline void world_begin(uint64_t seed, int64_t timeout_ms) {
    memset(&world, 0, sizeof world);
    random_seed(world.seed = seed);
    world.is_traced = getenv("SIMULATION_TRACE");
    world.now_ms = INT64_C(1800000000000);
    world.timeout_ms = timeout_ms;
    world.max_delay_ms = 1;
    world.max_sync_ms = 10;
}

static inline void world_end(void) {
    MACHINES_EACH (machine) {
        if (machine->agent) crash(machine);
        buf_free(&machine->disk);
        buf_free(&machine->unsynced);
        buf_free(&machine->warnings);
    }
    for (int left = 2 * (world.max_delay_ms + WHEEL_MS); left; left--) turn_network();
    mem_free(world.claims);
}

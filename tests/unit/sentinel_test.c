/* Runs Sentinels against modelled servers on a simulated clock, network and disk, through
 * partitions, delays, pauses, restarts and failing saves. Each socket keeps its order, as TCP does,
 * but sockets overtake each other. No epoch may have two leaders, no vote may be used before it is
 * on disk, and a Sentinel that has been paused may give no order during TILT. Once the trouble
 * ends, all must agree on one primary that every other server follows.
 *
 * SENTINEL_RUNS sets the number of runs, and SENTINEL_SEED the first one's seed. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/random.h"
#include "config/grammar.h"
#include "sentinel/ballot.h"
#include "sentinel/contact.h"
#include "sentinel/hello.h"
#include "sentinel/machine.h"
#include "sentinel/services.h"
#include "sentinel/state_text.h"
#include "unit.h"

enum { MAX_NODES = 9, MAX_EPOCHS = 4096, STEP_MS = 25, ROUND_MS = 100 };
enum { DEFAULT_RUNS = 250, FAULTS_PER_RUN = 40, CALM_MS = 10000, SETTLE_LIMIT_MS = 300000 };

/* A node's port is its index plus one. */
typedef struct {
    bool is_sentinel, is_up;
    int side; /* nodes reach each other if they are on the same one */
    int64_t paused_until_ms;

    Sentinel sentinel;
    int64_t round_due_ms, save_due_ms;
    int64_t last_round_ms, tilted_until_ms; /* reckoned apart from the Sentinel's own */
    Buf disk, saving;
    uint64_t saving_version;
    bool has_bad_disk, stalls_on_votes;

    int upstream; /* a server's primary's port, or 0 */
    int boots;
    int64_t unlinked_since_ms; /* or 0 */
} Node;

typedef struct {
    Link link;
    int64_t due_ms;
    uint64_t tag;
    Buf text; /* a request's words with spaces between, or a reply in RESP */
} Message;

typedef struct {
    Link link;
    Contact *contact; /* NULL once the Sentinel has let go */
    Node *from, *to;
    bool is_open, is_reset, is_subscribed;
    Chain requests, replies;
} Socket;

static struct {
    uint64_t seed;
    int64_t now_ms, max_delay_ms;
    Node nodes[MAX_NODES];
    int node_count, server_count;
    Chain sockets;
    const Node *leaders[MAX_EPOCHS];
} world;

static size_t election_count, switch_count;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define NODE_EACH(node)                                                                            \
    for (Node *node = world.nodes; node < world.nodes + world.node_count; node++)
// NOLINTEND(bugprone-macro-parentheses)

static int draw(int64_t bound) { return (int)random_below((uint64_t)bound); }
static int port_of(const Node *node) { return (int)(node - world.nodes) + 1; }
static Node *node_of(Sentinel *sentinel) { return CONTAINER_OF(sentinel, Node, sentinel); }
static Service *service_of(const Node *node) { return service_find(&node->sentinel, STR("main")); }
static bool is_awake(const Node *node) { return world.now_ms >= node->paused_until_ms; }

/* ---- What must always hold ---- */

#define REQUIRE(condition, fault)                                                                  \
    do {                                                                                           \
        if (!(condition)) fail_msg("Seed %" PRIu64 ": %s", world.seed, fault);                     \
    } while (0)

static void require_saved_vote(Node *node, int64_t epoch) {
    const char *words = "leader-epoch main ", *line = strstr(buf_cstr(&node->disk), words);
    REQUIRE(epoch <= (line ? strtoll(line + strlen(words), NULL, 10) : 0), "a vote is not on disk");
}

static bool has_been_paused(const Node *node) {
    return node->last_round_ms &&
           world.now_ms - node->last_round_ms > node->sentinel.periods.tilt_trigger_ms;
}

static void require_no_tilt(const Node *node) {
    REQUIRE(!has_been_paused(node) && world.now_ms >= node->tilted_until_ms, "it acts in TILT");
}

/* ---- The network ---- */

static Buf *post(Chain *queue, uint64_t tag) {
    Message *message = mem_alloc(sizeof *message);
    *message = (Message){.due_ms = world.now_ms + draw(world.max_delay_ms), .tag = tag};
    chain_append(queue, &message->link);
    return &message->text;
}

static Message *arrived(const Chain *queue) {
    Message *message = CHAIN_ITEM(queue->first, Message, link);
    return message && message->due_ms <= world.now_ms ? message : NULL;
}

static void discard(Chain *queue, Message *message) {
    chain_remove(queue, &message->link);
    buf_free(&message->text);
    mem_free(message);
}

static void free_socket(Socket *socket) {
    CHAIN_EACH (Message, message, &socket->requests, link) discard(&socket->requests, message);
    CHAIN_EACH (Message, message, &socket->replies, link) discard(&socket->replies, message);
    chain_remove(&world.sockets, &socket->link);
    mem_free(socket);
}

/* ---- The Sentinels' host ---- */

static int64_t now_ms(UNUSED Sentinel *sentinel) { return world.now_ms; }
static uint64_t chance(UNUSED Sentinel *sentinel, uint64_t bound) { return random_below(bound); }

static void *dial(Sentinel *sentinel, Contact *contact, const Place *to) {
    Socket *socket = mem_alloc(sizeof *socket);
    *socket = (Socket){.contact = contact, node_of(sentinel), &world.nodes[to->port - 1]};
    chain_append(&world.sockets, &socket->link);
    return socket;
}

static void send_words(Sentinel *sentinel, void *socket, uint64_t tag, const Str *argv,
                       size_t argc) {
    if (str_is(argv[0], "slaveof") || str_is(argv[0], "sentinel"))
        require_no_tilt(node_of(sentinel));
    Buf *text = post(&((Socket *)socket)->requests, tag);
    for (size_t i = 0; i < argc; i++) {
        buf_append(text, argv[i]);
        buf_append_char(text, ' ');
    }
}

/* What has been sent may still arrive, however late. */
static void hang_up(UNUSED Sentinel *sentinel, void *socket) { ((Socket *)socket)->contact = NULL; }

static void tell(Sentinel *sentinel, const SentinelEvent *event) {
    if (!event->type) return;
    switch_count += strcmp(event->type, "+switch-master") == 0;
    if (strcmp(event->type, "+elected-leader") != 0) return;
    int64_t epoch = event->service->failover.epoch;
    assert_in_range(epoch, 1, MAX_EPOCHS - 1);
    REQUIRE(!world.leaders[epoch], "an epoch has two leaders");
    require_saved_vote(node_of(sentinel), epoch);
    require_no_tilt(node_of(sentinel));
    world.leaders[epoch] = node_of(sentinel);
    election_count++;
}

static void moved(UNUSED const Service *service, UNUSED bool is_leader, const Place *from,
                  const Place *to) {
    assert_int_not_equal(from->port, to->port);
}

/* ---- Answers ---- */

static void write_bulk(Buf *out, Str text) {
    buf_printf(out, "$%zu\r\n%.*s\r\n", text.len, STR_ARG(text));
}

static void write_info(Buf *out, const Node *server) {
    Buf text = {0};
    buf_printf(&text, "run_id:%dboot%d\r\nrole:%s\r\n", port_of(server), server->boots,
               server->upstream ? "slave" : "master");
    if (server->upstream)
        buf_printf(&text, "master_host:10.0.0.1\r\nmaster_port:%d\r\nmaster_link_status:%s\r\n",
                   server->upstream, server->unlinked_since_ms ? "down" : "up");
    if (server->upstream && server->unlinked_since_ms)
        buf_printf(&text, "master_link_down_since_seconds:%" PRId64 "\r\n",
                   (world.now_ms - server->unlinked_since_ms) / 1000);
    NODE_EACH (other)
        if (other->upstream == port_of(server) && !other->unlinked_since_ms)
            buf_printf(&text, "slave0:ip=10.0.0.1,port=%d\r\n", port_of(other));
    write_bulk(out, buf_str(&text));
    buf_free(&text);
}

static void broadcast(const Node *server, Str hello) {
    CHAIN_EACH (Socket, socket, &world.sockets, link) {
        if (socket->to != server || !socket->is_subscribed || !socket->contact) continue;
        Buf *out = post(&socket->replies, 0);
        buf_append(out, STR("*3\r\n+message\r\n+" HELLO_CHANNEL "\r\n"));
        write_bulk(out, hello);
    }
}

static int64_t number_in(Str word) {
    int64_t number;
    return ballot_parse_epoch(word, &number) ? number : 0;
}

/* Returns false while the vote waits for the disk. */
static bool give_opinion(Socket *socket, uint64_t tag, const Str *words) {
    Sentinel *sentinel = &socket->to->sentinel;
    Service *service = ballot_find_service(sentinel, words[2], number_in(words[3]));
    Vote vote = {0};
    RunId candidate;
    if (service && run_id_parse(&candidate, words[5])) {
        ballot_request(service, &candidate, number_in(words[4]));
        if (service->vote_version && !sentinel->cannot_save) return false;
        vote = ballot_cast_vote(service);
        require_saved_vote(socket->to, vote.epoch);
    }
    Buf *out = post(&socket->replies, tag);
    bool is_down = service && ballot_sees_down(service);
    if (is_down) require_no_tilt(socket->to);
    buf_printf(out, "*3\r\n:%d\r\n", is_down);
    write_bulk(out, vote.leader.text[0] ? str_from(vote.leader.text) : STR("*"));
    buf_printf(out, ":%" PRId64 "\r\n", vote.epoch);
    return true;
}

static bool answer(Socket *socket, uint64_t tag, const Str *words) {
    Node *node = socket->to;
    if (node->is_sentinel) sentinel_wake(&node->sentinel);
    if (str_is(words[0], "sentinel")) return give_opinion(socket, tag, words);
    Buf *out = post(&socket->replies, tag);
    if (str_is(words[0], "info")) write_info(out, node);
    else buf_append(out, str_is(words[0], "ping") ? STR("+PONG\r\n") : STR("+OK\r\n"));

    if (str_is(words[0], "subscribe")) socket->is_subscribed = true;
    if (str_is(words[0], "publish") && node->is_sentinel) hello_take(&node->sentinel, words[2]);
    if (str_is(words[0], "publish") && !node->is_sentinel) broadcast(node, words[2]);
    if (str_is(words[0], "slaveof") && node->upstream != number_in(words[2])) {
        node->upstream = (int)number_in(words[2]);
        node->unlinked_since_ms = world.now_ms;
    }
    if (str_is(words[0], "exec")) /* its CLIENT KILL */
        CHAIN_EACH (Socket, other, &world.sockets, link)
            other->is_reset |= other != socket && other->to == node && other->is_open;
    return true;
}

/* ---- Time passing ---- */

static void deliver(Socket *socket) {
    Line line = {0};
    for (Message *request; is_awake(socket->to) && (request = arrived(&socket->requests));) {
        assert_true(grammar_split_value(&line, buf_str(&request->text)));
        if (!answer(socket, request->tag, line.words)) break;
        discard(&socket->requests, request);
    }
    grammar_free_line(&line);

    ResponseParser parser = {0};
    for (Message *reply;
         socket->contact && is_awake(socket->from) && (reply = arrived(&socket->replies));) {
        Str input = buf_str(&reply->text);
        const Response *response = NULL;
        assert_int_equal(response_parse(&parser, &input, &response), RESPONSE_READY);
        sentinel_on_reply(socket->contact, reply->tag, response);
        discard(&socket->replies, reply);
    }
    response_parser_free(&parser);
}

static void step_socket(Socket *socket) {
    if (!socket->contact && (!socket->requests.first || socket->is_reset)) {
        free_socket(socket);
    } else if (socket->from->side != socket->to->side) {
        return;
    } else if (socket->is_reset || !socket->to->is_up) {
        if (!is_awake(socket->from)) return;
        if (socket->contact) sentinel_on_lost(socket->contact, "reset");
        free_socket(socket);
    } else if (socket->is_open) {
        if (socket->requests.first || socket->replies.first) deliver(socket);
    } else if (is_awake(socket->from)) {
        socket->is_open = true;
        sentinel_on_opened(socket->contact, "10.0.0.1");
    }
}

static void commit_save(Node *node) {
    node->disk.len = 0;
    buf_append(&node->disk, buf_str(&node->saving));
}

static void step_sentinel(Node *node) {
    Sentinel *sentinel = &node->sentinel;
    if (node->saving.len > 0 && world.now_ms >= node->save_due_ms) {
        if (!node->has_bad_disk) commit_save(node);
        node->saving.len = 0;
        sentinel_on_saved(sentinel, node->saving_version, !node->has_bad_disk);
    }
    /* As in the loop, what waited out a pause may come before the timer. */
    if (has_been_paused(node) && draw(2)) return;
    if (world.now_ms >= node->round_due_ms) {
        if (has_been_paused(node)) node->tilted_until_ms = world.now_ms + sentinel->periods.tilt_ms;
        node->last_round_ms = world.now_ms;
        node->round_due_ms = world.now_ms + ROUND_MS;
        sentinel_begin_round(sentinel);
        while (sentinel_step(sentinel)) continue;
    }
    if (node->saving.len == 0 && sentinel->version != sentinel->saved_version) {
        state_text_write(&node->saving, sentinel);
        node->saving_version = sentinel->version;
        node->save_due_ms = world.now_ms + draw(node->has_bad_disk ? 1000 : world.max_delay_ms);
        if (node->stalls_on_votes && service_of(node)->vote_version)
            node->paused_until_ms = world.now_ms + draw(5000);
    }
}

static void step_server(Node *node) {
    const Node *upstream = node->upstream ? &world.nodes[node->upstream - 1] : NULL;
    if (upstream && node->is_up && upstream->is_up && upstream->side == node->side &&
        !(upstream->upstream && upstream->unlinked_since_ms))
        node->unlinked_since_ms = 0;
    else if (!node->unlinked_since_ms) node->unlinked_since_ms = world.now_ms;
}

static void pass(int64_t duration_ms) {
    for (int64_t end_ms = world.now_ms + duration_ms; world.now_ms < end_ms;) {
        world.now_ms += STEP_MS;
        NODE_EACH (node) {
            if (!node->is_sentinel) step_server(node);
            else if (node->is_up && is_awake(node)) step_sentinel(node);
        }
        CHAIN_EACH (Socket, socket, &world.sockets, link) step_socket(socket);
    }
}

/* ---- Faults ---- */

static void boot(Node *node) {
    static const SentinelHost host = {now_ms, chance, dial, send_words, hang_up, NULL, tell, moved};
    if (node->is_up) return;
    node->is_up = true;
    node->boots++;
    if (!node->is_sentinel) return;

    Sentinel *sentinel = &node->sentinel;
    sentinel_init(sentinel, &host);
    node->last_round_ms = node->tilted_until_ms = 0;
    sentinel->own_port = port_of(node);
    sentinel->periods.info_ms = sentinel->periods.tilt_ms = 3000;
    Line line = {0};
    Buf error = {0};
    for (Str rest = buf_str(&node->disk), text, ending; grammar_next_line(&rest, &text, &ending);)
        assert_true(grammar_split_line(&line, text) &&
                    state_text_read(sentinel, line.words + 1, line.count - 1, &error));
    assert_true(state_text_finish(sentinel, &error));
    grammar_free_line(&line);
}

static void crash(Node *node) {
    if (!node->is_up) return;
    node->is_up = false;
    CHAIN_EACH (Socket, socket, &world.sockets, link)
        socket->is_reset |= socket->to == node && socket->is_open;
    if (!node->is_sentinel) return;
    if (node->saving.len > 0 && draw(2)) commit_save(node);
    node->saving.len = 0;
    sentinel_free(&node->sentinel);
}

static void mend(void) {
    world.max_delay_ms = STEP_MS * 2;
    NODE_EACH (node) {
        node->side = 0;
        node->has_bad_disk = node->stalls_on_votes = false;
        boot(node);
    }
}

static void cause_trouble(void) {
    Node *victim = &world.nodes[draw(world.node_count)];
    switch (draw(11)) {
    case 0:
        NODE_EACH (node) node->side = draw(2);
        break;
    case 1: victim->side = 2; break;
    case 2: world.max_delay_ms = 1 + draw(1500); break;
    case 3: victim->paused_until_ms = world.now_ms + draw(5000); break;
    case 4: victim->has_bad_disk = true; break;
    case 5: /* quick enough to be asked again in the same epoch */
        NODE_EACH (node) {
            if (!node->is_sentinel || draw(2)) continue;
            crash(node);
            boot(node);
        }
        break;
    case 6:
    case 7:
        NODE_EACH (node)
            if (!node->is_sentinel && !node->upstream) crash(node);
        break;
    case 8: crash(victim); break;
    case 9: victim->stalls_on_votes = true; break;
    default: mend();
    }
}

/* ---- Runs ---- */

static bool is_settled(void) {
    const Service *first = service_of(&world.nodes[world.server_count]);
    int primary = first->primary->place.port;
    NODE_EACH (node) {
        if (!node->is_sentinel) {
            if (node->upstream != (port_of(node) == primary ? 0 : primary)) return false;
            continue;
        }
        const Service *service = service_of(node);
        if (service->primary->place.port != primary || service->primary->down_since_ms ||
            service->config_epoch != first->config_epoch ||
            service->failover.stage != FAILOVER_NONE ||
            (int)service->replica_count != world.server_count - 1 ||
            (int)service->peer_count != world.node_count - world.server_count - 1)
            return false;
    }
    return true;
}

static void settle(void) {
    mend();
    int64_t began_ms = world.now_ms, calm_since_ms = began_ms;
    while (world.now_ms - calm_since_ms < CALM_MS) {
        pass(ROUND_MS);
        if (!is_settled()) calm_since_ms = world.now_ms;
        REQUIRE(world.now_ms - began_ms <= SETTLE_LIMIT_MS, "it does not settle");
    }
}

static void create_world(uint64_t seed) {
    random_seed(seed);
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.now_ms = SENTINEL_CLOCK_START_MS;
    world.server_count = 2 + draw(3);
    int sentinel_count = 3 + draw(3), quorum = 1 + draw(sentinel_count);
    world.node_count = world.server_count + sentinel_count;
    NODE_EACH (node) {
        node->is_sentinel = port_of(node) > world.server_count;
        if (!node->is_sentinel) node->upstream = port_of(node) > 1;
        else
            buf_printf(&node->disk,
                       "sentinel myid %040d\nsentinel monitor main 10.0.0.1 1 %d\n"
                       "sentinel down-after-milliseconds main 2000\n"
                       "sentinel failover-timeout main 4000\n",
                       port_of(node), quorum);
    }
}

static void destroy_world(void) {
    NODE_EACH (node) {
        crash(node);
        buf_free(&node->disk);
        buf_free(&node->saving);
    }
    CHAIN_EACH (Socket, socket, &world.sockets, link) free_socket(socket);
}

static uint64_t from_environment(const char *name, uint64_t usual) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

static void has_one_leader_an_epoch_and_settles(UNUSED void **state) {
    uint64_t first = from_environment("SENTINEL_SEED", 1);
    uint64_t runs = from_environment("SENTINEL_RUNS", DEFAULT_RUNS);
    for (uint64_t seed = first; seed < first + runs; seed++) {
        create_world(seed);
        settle();
        for (int i = 0; i < FAULTS_PER_RUN; i++) {
            cause_trouble();
            pass(draw(3000));
        }
        settle();
        destroy_world();
    }
    print_message("%zu elections, %zu switches\n", election_count, switch_count);
    assert_true(runs < DEFAULT_RUNS || election_count >= runs);
}

static void replaces_a_dead_primary(UNUSED void **state) {
    for (uint64_t seed = 1; seed <= 10; seed++) {
        create_world(seed);
        settle();
        crash(&world.nodes[0]);
        pass(30000);
        NODE_EACH (node)
            if (node->is_sentinel) assert_int_not_equal(service_of(node)->primary->place.port, 1);
        settle();
        assert_int_not_equal(world.nodes[0].upstream, 0);
        destroy_world();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_one_leader_an_epoch_and_settles),
        cmocka_unit_test(replaces_a_dead_primary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The linker puts the functions named __wrap_ in the place of the real ones: see fuzz.mk. A client
 * has a descriptor that leads nowhere, only so that there is one to watch and to close. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/words.h"
#include "event/poller.h"
#include "event/task.h"
#include "exec/acl/acl.h"
#include "exec/blocking.h"
#include "exec/traffic.h"
#include "replication/replication.h"
#include "resp/response.h"
#include "server/memory.h"
#include "server/process.h"
#include "server/rates.h"
#include "server/server_cron.h"

enum { MOST_PASSES = 200, PASS_US = 100, TRACED_BYTES = 200 };

typedef struct {
    uint64_t id;
    int fd;
    Output requests;
    Buf replies;
    ResponseParser parser;
    int64_t unanswered;
    bool is_irregular; /* it may get several replies to a command, or none */
} Visitor;

static struct {
    Loop *loop;
    Visitor visitors[WORLD_CLIENTS];
    int64_t wall_us, latest_wall_us, monotonic_us, pace_us;
    bool traces, is_busy;
} world = {.monotonic_us = 1, .pace_us = 1};

static void trace(const Visitor *visitor, char direction, const Str *words, size_t count) {
    if (!world.traces) return;
    Buf line = {0};
    for (size_t i = 0; i < count; i++) {
        buf_append_char(&line, ' ');
        words_quote(&line, str_head(words[i], TRACED_BYTES));
    }
    fprintf(stderr, "%td%c%s\n", visitor - world.visitors, direction, buf_cstr(&line));
    buf_free(&line);
}

/* ---- What stands in for the system ---- */

int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    if (clock != CLOCK_REALTIME) world.monotonic_us += world.pace_us;
    int64_t us = clock == CLOCK_REALTIME ? world.wall_us : world.monotonic_us;
    *now = (struct timespec){us / 1000000, us % 1000000 * 1000};
    return 0;
}

/* Also says whether the loop has work left. */
int __wrap_poller_wait(UNUSED Poller *poller, int timeout_ms, UNUSED void (*release)(void),
                       Ready *ready) {
    int count = 0;
    for (const Visitor *visitor = world.visitors; visitor < world.visitors + WORLD_CLIENTS;
         visitor++) {
        const Client *client = client_find(visitor->id);
        unsigned events = client ? traffic_watched(client) : 0;
        if (output_is_empty(&visitor->requests)) events &= ~(unsigned)LOOP_READABLE;
        if (events) ready[count++] = (Ready){visitor->fd, events};
    }
    world.is_busy = count > 0 || timeout_ms == 0;
    return count;
}

static Visitor *visitor_at(int fd) {
    for (Visitor *visitor = world.visitors; visitor < world.visitors + WORLD_CLIENTS; visitor++)
        if (visitor->fd == fd && client_find(visitor->id)) return visitor;
    panic("No client has the descriptor %d", fd);
}

ssize_t __wrap_recv(int fd, void *to, size_t len, UNUSED int flags) {
    Output *requests = &visitor_at(fd)->requests;
    len = MIN(len, output_size(requests));
    output_take(requests, to, len);
    return (ssize_t)len;
}

ssize_t __wrap_send(int fd, const void *bytes, size_t len, UNUSED int flags) {
    buf_append(&visitor_at(fd)->replies, (Str){bytes, len});
    return (ssize_t)len;
}

ssize_t __wrap_sendmsg(int fd, const struct msghdr *message, int flags) {
    ssize_t sent = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        sent += __wrap_send(fd, message->msg_iov[i].iov_base, message->msg_iov[i].iov_len, flags);
    return sent;
}

/* ---- Replies ---- */

/* An aggregate of the wrong length shows as a reply that never ends, or as one too many. */
static void check_replies(Visitor *visitor, bool is_settled) {
    Str rest = buf_str(&visitor->replies);
    if (rest.len > 0) trace(visitor, '<', &rest, 1);
    const Response *reply;
    ResponseResult result;
    while ((result = response_parse(&visitor->parser, &rest, &reply)) == RESPONSE_READY)
        visitor->unanswered -= reply->type != RESPONSE_PUSH;
    ASSERT(result == RESPONSE_INCOMPLETE);
    if (rest.len > 0) memmove(visitor->replies.ptr, rest.ptr, rest.len);
    visitor->replies.len = rest.len;

    const Client *client = client_find(visitor->id);
    bool is_done = is_settled && client && !client->halt;
    ASSERT(rest.len == 0 || !is_done);
    if (!visitor->is_irregular) ASSERT(is_done ? !visitor->unanswered : visitor->unanswered >= 0);
}

/* A debug build's compaction may never rest, so the passes are counted. */
static void settle(void) {
    int passes = 0;
    do {
        if (loop_run_once(world.loop, LOOP_EVERYTHING) > 0) world.is_busy = true;
        world.monotonic_us += PASS_US;
    } while (world.is_busy && ++passes < MOST_PASSES);
    for (size_t i = 0; i < WORLD_CLIENTS; i++)
        if (world.visitors[i].id) check_replies(&world.visitors[i], !world.is_busy);
}

static bool is_irregular(const Str *argv, size_t argc) {
    const Command *command = command_resolve(argv, argc);
    const char *name = command ? command->row.name : "";
    return strstr(name, "subscribe") || !strcmp(name, "monitor") || !strcmp(name, "client|reply");
}

/* ---- Clients ---- */

static void drop(Visitor *visitor) {
    Client *client = client_find(visitor->id);
    if (client) client_close(client);
    output_clear(&visitor->requests);
    buf_free(&visitor->replies);
    response_parser_free(&visitor->parser);
    *visitor = (Visitor){0};
}

void world_send(size_t client, const Str *argv, size_t argc) {
    Visitor *visitor = &world.visitors[client];
    if (!client_find(visitor->id)) {
        drop(visitor);
        visitor->fd = eventfd(0, 0);
        visitor->id = client_create((Connection){.fd = visitor->fd})->id;
    }
    trace(visitor, '>', argv, argc);
    request_write(&visitor->requests, argv, argc);
    visitor->unanswered++;
    visitor->is_irregular |= is_irregular(argv, argc);
    settle();
}

void world_hang_up(size_t client) {
    drop(&world.visitors[client]);
    settle();
}

uint64_t world_client_id(size_t client) { return world.visitors[client].id; }

void world_quiet(void) {
    for (size_t i = 0; i < WORLD_CLIENTS; i++) drop(&world.visitors[i]);
    world.pace_us = 1;
    world_jump((world.latest_wall_us - world.wall_us) / 1000);
    ASSERT(client_count() == 0);
}

/* ---- Time ---- */

void world_wait(int64_t ms) {
    world.monotonic_us += ms * 1000;
    world_jump(ms);
}

void world_jump(int64_t ms) {
    world.wall_us += ms * 1000;
    world.latest_wall_us = MAX(world.latest_wall_us, world.wall_us);
    clock_advance();
    settle();
}

void world_set_pace(int64_t us) { world.pace_us = us; }

void world_rewind(void) {
    world.wall_us = world.latest_wall_us = (int64_t)WORLD_EPOCH * 1000000;
    clock_advance();
}

/* ---- Start ---- */

void world_start(Loop *loop) {
    world.loop = loop;
    world.traces = getenv("FUZZ_TRACE") != NULL;
    ASSERT(loop_resize(loop, 128) && acl_start(&(Buf){0}) && task_start(loop));
    process_start();
    client_start(loop);
    blocking_start(loop);
    memory_start();
    rates_start(loop);
    server_cron_start(loop);
    replication_start(loop);
}

/* Drives a running server through hiredis, as an application in C would. */
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <async.h>
#include <cmocka.h>
#include <hiredis.h>

static const char *host;
static int port;

/* The next reply, which must be of this type. The caller frees it. */
static redisReply *next_reply(redisContext *server, int type) {
    void *reply = NULL;
    assert_int_equal(redisGetReply(server, &reply), REDIS_OK);
    assert_int_equal(((redisReply *)reply)->type, type);
    return reply;
}

static void expect_text(redisContext *server, int type, const char *text) {
    redisReply *reply = next_reply(server, type);
    assert_string_equal(reply->str, text);
    freeReplyObject(reply);
}

static void expect_ok(redisContext *server) { expect_text(server, REDIS_REPLY_STATUS, "OK"); }

static void expect_integer(redisContext *server, long long value) {
    redisReply *reply = next_reply(server, REDIS_REPLY_INTEGER);
    assert_int_equal(reply->integer, value);
    freeReplyObject(reply);
}

static int connect_to_empty_server(void **state) {
    redisContext *server = *state = redisConnect(host, port);
    if (!server || server->err) return -1;
    redisAppendCommand(server, "FLUSHALL");
    expect_ok(server);
    return 0;
}

static int disconnect(void **state) {
    redisFree(*state);
    return 0;
}

static void replies_have_their_types(void **state) {
    redisContext *server = *state;
    redisAppendCommand(server, "SET name %s", "two words");
    redisAppendCommand(server, "GET name");
    redisAppendCommand(server, "DECRBY count %lld", (long long)INT64_MAX);
    redisAppendCommand(server, "MGET name nothing");

    expect_ok(server);
    expect_text(server, REDIS_REPLY_STRING, "two words");
    expect_integer(server, -INT64_MAX);
    redisReply *values = next_reply(server, REDIS_REPLY_ARRAY);
    assert_int_equal(values->elements, 2);
    assert_string_equal(values->element[0]->str, "two words");
    assert_int_equal(values->element[1]->type, REDIS_REPLY_NIL);
    freeReplyObject(values);
}

static void an_error_leaves_the_connection_usable(void **state) {
    redisContext *server = *state;
    redisAppendCommand(server, "GET");
    redisAppendCommand(server, "PING");
    expect_text(server, REDIS_REPLY_ERROR, "ERR wrong number of arguments for 'get' command");
    expect_text(server, REDIS_REPLY_STATUS, "PONG");
}

static void binary_strings_of_any_size_come_back_whole(void **state) {
    redisContext *server = *state;
    static const char key[] = "\0key\r\n\xff";
    static unsigned char value[5 << 20];
    for (size_t i = 0; i < sizeof value; i++) value[i] = i % 251;

    for (size_t len = 0; len <= sizeof value; len = 4 * len + 3) {
        redisAppendCommand(server, "SET %b %b", key, sizeof key, value, len);
        redisAppendCommand(server, "GET %b", key, sizeof key);
        expect_ok(server);
        redisReply *reply = next_reply(server, REDIS_REPLY_STRING);
        assert_int_equal(reply->len, len);
        assert_memory_equal(reply->str, value, len);
        freeReplyObject(reply);
    }
}

/* hiredis writes the whole pipeline before it reads, so the server must not wait for it to read. */
static void a_long_pipeline_is_answered_in_order(void **state) {
    enum { COMMANDS = 50000 };
    redisContext *server = *state;
    for (int i = 0; i < COMMANDS; i++) redisAppendCommand(server, "INCR count");
    for (int i = 1; i <= COMMANDS; i++) expect_integer(server, i);
}

static void scan_visits_every_key(void **state) {
    enum { KEYS = 2000 };
    redisContext *server = *state;
    for (int i = 0; i < KEYS; i++) redisAppendCommand(server, "SET %d value", i);
    for (int i = 0; i < KEYS; i++) expect_ok(server);

    char seen[KEYS] = {0};
    unsigned long long cursor = 0;
    do {
        redisAppendCommand(server, "SCAN %llu COUNT 50", cursor);
        redisReply *reply = next_reply(server, REDIS_REPLY_ARRAY);
        cursor = strtoull(reply->element[0]->str, NULL, 10);
        const redisReply *page = reply->element[1];
        for (size_t i = 0; i < page->elements; i++) {
            unsigned long key = strtoul(page->element[i]->str, NULL, 10);
            assert_in_range(key, 0, KEYS - 1);
            seen[key] = 1;
        }
        freeReplyObject(reply);
    } while (cursor != 0);
    assert_null(memchr(seen, 0, sizeof seen));
}

static void quit_closes_and_a_new_connection_starts_afresh(void **state) {
    redisContext *server = *state;
    redisAppendCommand(server, "SELECT 1");
    redisAppendCommand(server, "SET key value");
    redisAppendCommand(server, "QUIT");
    for (int i = 0; i < 3; i++) expect_ok(server);
    void *reply;
    assert_int_equal(redisGetReply(server, &reply), REDIS_ERR);
    assert_int_equal(server->err, REDIS_ERR_EOF);

    assert_int_equal(redisReconnect(server), REDIS_OK);
    redisAppendCommand(server, "EXISTS key");
    expect_integer(server, 0);
}

enum { ASYNC_CLIENTS = 20, ASYNC_COMMANDS = 100, TICKETS = ASYNC_CLIENTS * ASYNC_COMMANDS };

typedef struct {
    int replies;
    char drawn[TICKETS];
} Tickets;

static void take_ticket(redisAsyncContext *client, void *reply, void *context) {
    assert_int_equal(client->err, 0);
    Tickets *tickets = context;
    long long number = ((redisReply *)reply)->integer;
    assert_in_range(number, 1, TICKETS);
    tickets->drawn[number - 1] = 1;
    tickets->replies++;
}

static void asynchronous_clients_never_draw_the_same_number(void **state) {
    Tickets tickets = {0};
    redisAsyncContext *clients[ASYNC_CLIENTS];
    struct pollfd sockets[ASYNC_CLIENTS];
    for (int i = 0; i < ASYNC_CLIENTS; i++) {
        clients[i] = redisAsyncConnect(host, port);
        assert_int_equal(clients[i]->err, 0);
        sockets[i] = (struct pollfd){.fd = clients[i]->c.fd, .events = POLLIN | POLLOUT};
        for (int j = 0; j < ASYNC_COMMANDS; j++)
            redisAsyncCommand(clients[i], take_ticket, &tickets, "INCR ticket");
    }
    while (tickets.replies < TICKETS) {
        assert_true(poll(sockets, ASYNC_CLIENTS, -1) > 0);
        for (int i = 0; i < ASYNC_CLIENTS; i++) {
            if (sockets[i].revents & POLLOUT) redisAsyncHandleWrite(clients[i]);
            if (sockets[i].revents & POLLIN) redisAsyncHandleRead(clients[i]);
        }
    }
    for (int i = 0; i < ASYNC_CLIENTS; i++) redisAsyncFree(clients[i]);

    assert_null(memchr(tickets.drawn, 0, sizeof tickets.drawn));
    redisAppendCommand(*state, "INCR ticket");
    expect_integer(*state, TICKETS + 1);
}

int main(void) {
    host = getenv("SHRIKE_HOST");
    const char *port_text = getenv("SHRIKE_PORT");
    if (!host || !port_text) {
        print_error("Run this through tests/run, which gives it a server.\n");
        return EXIT_FAILURE;
    }
    port = (int)strtol(port_text, NULL, 10);

#define CLIENT_TEST(name) cmocka_unit_test_setup_teardown(name, connect_to_empty_server, disconnect)
    const struct CMUnitTest tests[] = {
        CLIENT_TEST(replies_have_their_types),
        CLIENT_TEST(an_error_leaves_the_connection_usable),
        CLIENT_TEST(binary_strings_of_any_size_come_back_whole),
        CLIENT_TEST(a_long_pipeline_is_answered_in_order),
        CLIENT_TEST(scan_visits_every_key),
        CLIENT_TEST(quit_closes_and_a_new_connection_starts_afresh),
        CLIENT_TEST(asynchronous_clients_never_draw_the_same_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

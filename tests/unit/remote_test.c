/* Wires and remotes, against a listener on loopback that the test plays by hand. */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "event/task.h"
#include "net/remote.h"
#include "net/socket.h"
#include "unit.h"

enum { PATIENCE_MS = 60 * 1000, CLOSING_TAG = 9 };

static Loop *loop;
static int listener, port;
static Buf news; /* what the handlers have heard */

#define RUN_UNTIL(condition)                                                                       \
    for (int64_t end_us = clock_monotonic_us() + PATIENCE_MS * INT64_C(1000); !(condition);        \
         loop_run_once(loop, LOOP_FILES | LOOP_TIMERS))                                            \
    assert_true(clock_monotonic_us() < end_us)

static void expect_news(const char *text) {
    RUN_UNTIL(news.len >= strlen(text));
    assert_string_equal(buf_cstr(&news), text);
    news.len = 0;
}

static int set_up(UNUSED void **state) {
    Address address;
    assert_true(address_parse(&address, STR("127.0.0.1"), 0));
    listener = socket_listen(&address, 16, 0);
    assert_true(listener >= 0);
    port = ntohs(address_of_socket(listener).v4.sin_port);
    loop = loop_create(1);
    assert_true(task_start(loop));
    return 0;
}

static int tear_down(UNUSED void **state) {
    close(listener);
    loop_destroy(loop);
    buf_free(&news);
    return 0;
}

static int answer_call(void) {
    int fd;
    RUN_UNTIL((fd = accept(listener, NULL, NULL)) >= 0);
    return fd;
}

static void say(int fd, const char *text) {
    assert_int_equal(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

static void hear(int fd, Str expected) {
    while (expected.len > 0) {
        char bytes[64 * KIB];
        ssize_t len;
        RUN_UNTIL((len = recv(fd, bytes, MIN(sizeof bytes, expected.len), MSG_DONTWAIT)) > 0);
        assert_memory_equal(bytes, expected.ptr, len);
        expected = str_skip(expected, (size_t)len);
    }
}

static void expect_hang_up(int fd) {
    RUN_UNTIL(recv(fd, &(char){0}, 1, MSG_DONTWAIT) == 0);
    close(fd);
}

/* ---- Wires ---- */

static void on_opened(UNUSED Wire *wire) { buf_printf(&news, "opened;"); }
static void on_drained(UNUSED Wire *wire) { buf_printf(&news, "drained;"); }
static void on_lost(UNUSED Wire *wire, const char *cause) { buf_printf(&news, "%s;", cause); }

/* Takes nothing off the input. */
static void on_received(Wire *wire) { buf_printf(&news, "%.*s;", STR_ARG(wire->connection.input)); }

static const WireHandlers on_wire = {on_opened, on_received, on_drained, on_lost};

static Wire *open_wire(const WireHandlers *handlers, int *fd) {
    Wire *wire = wire_dial(loop, (Endpoint){"127.0.0.1", port, .is_tls = false}, handlers, fd);
    *fd = answer_call();
    expect_news("opened;");
    return wire;
}

static void sends_early_output_and_more_than_the_socket_holds(UNUSED void **state) {
    Buf text = {0};
    for (int i = 0; text.len < (size_t)8 * MIB; i++) buf_printf(&text, "%0999d ", i);
    Wire *wire = wire_dial(loop, (Endpoint){"127.0.0.1", port, .is_tls = false}, &on_wire, NULL);
    output_write(&wire->output, buf_str(&text));
    wire_flush(wire);
    int fd = answer_call();
    hear(fd, buf_str(&text));
    expect_news("opened;drained;");
    close(fd);
    expect_news("closed by the peer;");
    buf_free(&text);
}

static void keeps_unused_input_through_a_release(UNUSED void **state) {
    int fd;
    Wire *wire = open_wire(&on_wire, &fd);
    say(fd, "a");
    expect_news("a;");
    say(fd, "b");
    wire = wire_adopt(loop, wire_release(wire), &on_wire, NULL);
    expect_news("ab;");
    wire_close(wire);
    expect_hang_up(fd);
}

static void run_nested_pass(Wire *wire) {
    if (wire->connection.input.len == 1) {
        say(*(int *)wire->context, "b");
        assert_int_equal(poll(&(struct pollfd){wire->connection.fd, POLLIN, 0}, 1, PATIENCE_MS), 1);
        loop_run_once(loop, LOOP_FILES);
    }
    on_received(wire);
}

static void keeps_quiet_while_its_own_handler_runs(UNUSED void **state) {
    int fd;
    open_wire(&(WireHandlers){on_opened, run_nested_pass, .lost = on_lost}, &fd);
    say(fd, "a");
    expect_news("a;ab;");
    close(fd);
    expect_news("closed by the peer;");
}

/* A port that is bound, but not listened on, stays ours and refuses. */
static void reports_a_refusal_from_the_loop_unless_it_is_closed(UNUSED void **state) {
    Address address;
    assert_true(address_parse(&address, STR("127.0.0.1"), 0));
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(fd >= 0 && bind(fd, &address.any, address.len) == 0);
    Endpoint to = {"127.0.0.1", ntohs(address_of_socket(fd).v4.sin_port), .is_tls = false};
    wire_close(wire_dial(loop, to, &on_wire, NULL));
    wire_dial(loop, to, &on_wire, NULL);
    assert_int_equal(news.len, 0);
    expect_news("Connection refused;");
    close(fd);
}

static void looks_up_a_name_unless_it_is_closed(UNUSED void **state) {
    Endpoint to = {"localhost", port, .is_tls = false};
    wire_close(wire_dial(loop, to, &on_wire, NULL));
    Wire *wire = wire_dial(loop, to, &on_wire, NULL);
    int fd = answer_call();
    expect_news("opened;");
    assert_int_equal(accept(listener, NULL, NULL), -1);
    wire_close(wire);
    expect_hang_up(fd);
}

/* ---- Remotes ---- */

static void on_answered(Remote *remote, uint64_t tag, const Response *response) {
    buf_printf(&news, "%d%c;", (int)tag, response->type);
    if (tag == CLOSING_TAG) remote_close(remote);
}

static void on_gone(UNUSED Remote *remote, const char *cause) { on_lost(NULL, cause); }

static Remote *ask_twice(uint64_t first_tag, int *fd) {
    static const RemoteHandlers handlers = {.answered = on_answered, .lost = on_gone};
    Remote *remote =
        remote_dial(loop, (Endpoint){"127.0.0.1", port, .is_tls = false}, &handlers, NULL);
    REMOTE_ASK(remote, first_tag, STR("A"));
    REMOTE_ASK(remote, 2, STR("B"), STR(""));
    remote_flush(remote);
    *fd = answer_call();
    hear(*fd, STR("*1\r\n$1\r\nA\r\n*2\r\n$1\r\nB\r\n$0\r\n\r\n"));
    return remote;
}

static void pairs_replies_with_commands(UNUSED void **state) {
    int fd;
    Remote *remote = ask_twice(1, &fd);
    say(fd, "+OK\r\n>1\r\n:1\r\n$3\r\na");
    expect_news("1+;0>;");
    assert_int_equal(remote_unanswered(remote), 1);
    say(fd, "bc\r\n:5\r\n?\r\n");
    expect_news("2$;0:;its reply is malformed;");
    expect_hang_up(fd);
}

static void tells_nothing_after_its_handler_has_closed_it(UNUSED void **state) {
    int fd;
    ask_twice(CLOSING_TAG, &fd);
    say(fd, "+OK\r\n+OK\r\n?\r\n");
    expect_hang_up(fd);
    expect_news("9+;");
}

static void refuses_a_reply_past_its_limit(UNUSED void **state) {
    int fd;
    ask_twice(1, &fd)->max_reply_bytes = 8;
    say(fd, "$100\r\nabc");
    expect_news("its reply is too long;");
    expect_hang_up(fd);
}

int main(void) {
    hash_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sends_early_output_and_more_than_the_socket_holds),
        cmocka_unit_test(keeps_unused_input_through_a_release),
        cmocka_unit_test(keeps_quiet_while_its_own_handler_runs),
        cmocka_unit_test(reports_a_refusal_from_the_loop_unless_it_is_closed),
        cmocka_unit_test(looks_up_a_name_unless_it_is_closed),
        cmocka_unit_test(pairs_replies_with_commands),
        cmocka_unit_test(tells_nothing_after_its_handler_has_closed_it),
        cmocka_unit_test(refuses_a_reply_past_its_limit),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

/* What a thread that has fallen behind costs. No client can make one stand still, as these do. */
#include "net/relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"
#include "exec/admission.h"
#include "unit.h"

enum { CONNECTIONS = 20 };

static Loop *loop;
static Connection connections[CONNECTIONS];
static int peers[CONNECTIONS], gate[2];

/* The thread says that it has come to the gate, and waits there. */
static void wait_at_gate(UNUSED Str input, UNUSED Buf *notes) {
    char byte;
    ASSERT(write(gate[1], "", 1) == 1 && read(gate[1], &byte, 1) == 1);
}

static int stall_thread(UNUSED void **state) {
    for (int i = 0, pair[2]; i < CONNECTIONS; i++) {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) != 0) return -1;
        connections[i] = (Connection){.fd = pair[0]};
        peers[i] = pair[1];
        relay_lend(&connections[i], 1);
    }
    relay_flush();
    char byte;
    return write(peers[0], "", 1) != 1 || read(gate[0], &byte, 1) != 1;
}

static void close_all(void) {
    for (int i = 0; i < CONNECTIONS; i++)
        if (connections[i].relay) relay_close(connections[i].relay);
    relay_flush();
}

static int release_thread(UNUSED void **state) {
    close_all();
    if (write(gate[0], "", 1) != 1) return -1;
    while (relay_closing_count() > 0) loop_run_once(loop, LOOP_EVERYTHING);
    for (int i = 0; i < CONNECTIONS; i++) close(peers[i]);
    return admission_must_wait();
}

static void its_orders_take_memory_in_proportion_and_end_with_the_window(UNUSED void **state) {
    static const char reply[64];
    size_t before = mem_used();
    Output output = {0};
    do {
        relay_flush();
        output_write(&output, (Str){reply, sizeof reply});
    } while (relay_send(connections[1].relay, &output, SIZE_MAX) == IO_DONE);
    output_clear(&output);
    assert_int_equal(connections[1].sent_bytes, RELAY_WINDOW_BYTES);
    assert_in_range(mem_used() - before, RELAY_WINDOW_BYTES, 3 * RELAY_WINDOW_BYTES);
}

/* With no settings loaded, no client has a place to spare. */
static void new_connections_wait_for_the_descriptors_that_it_holds(UNUSED void **state) {
    relay_close(connections[1].relay);
    assert_false(admission_must_wait());
    close_all();
    assert_int_equal(relay_closing_count(), CONNECTIONS);
    assert_true(admission_must_wait());
}

static int start(UNUSED void **state) {
    loop = loop_create(1);
    relay_start(loop, wait_at_gate, NULL);
    return socketpair(AF_UNIX, SOCK_STREAM, 0, gate) != 0 || !relay_add_thread();
}

static int stop(UNUSED void **state) {
    relay_stop();
    loop_destroy(loop);
    return 0;
}

#define STALLED(test) cmocka_unit_test_setup_teardown(test, stall_thread, release_thread)

int main(void) {
    const struct CMUnitTest tests[] = {
        STALLED(its_orders_take_memory_in_proportion_and_end_with_the_window),
        STALLED(new_connections_wait_for_the_descriptors_that_it_holds),
    };
    return cmocka_run_group_tests(tests, start, stop);
}

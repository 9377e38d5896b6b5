/* Two TLS streams on a socket pair, for what a client library cannot be made to do. */
#include "net/tls_stream.h"

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/random.h"
#include "unit.h"

typedef struct {
    int fd;
    TlsStream *stream;
    Buf received;
} End;

static End near, far;
static char text[2 * MIB];

/* An anonymous cipher spares the tests a certificate. */
static SSL *make_ssl(const SSL_METHOD *method, int fd) {
    SSL_CTX *context = SSL_CTX_new(method);
    SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
    assert_true(SSL_CTX_set_cipher_list(context, "AECDH-AES128-SHA:@SECLEVEL=0"));
    SSL *ssl = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_fd(ssl, fd);
    return ssl;
}

static int connect_ends(UNUSED void **state) {
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    SSL *client = make_ssl(TLS_client_method(), fds[0]);
    SSL *server = make_ssl(TLS_server_method(), fds[1]);
    for (int i = 0; i < 3; i++) {
        SSL_connect(client);
        SSL_accept(server);
    }
    assert_true(SSL_is_init_finished(client) && SSL_is_init_finished(server));
    near = (End){fds[0], tls_stream_create(client, fds[0]), {0}};
    far = (End){fds[1], tls_stream_create(server, fds[1]), {0}};
    random_seed(1);
    for (size_t i = 0; i < sizeof text; i++) text[i] = (char)(i % 251);
    return 0;
}

static void close_end(End *end) {
    tls_stream_free(end->stream);
    close(end->fd);
    buf_free(&end->received);
}

static int close_ends(UNUSED void **state) {
    close_end(&near);
    close_end(&far);
    return 0;
}

static size_t send_text(End *end, size_t len) {
    size_t sent;
    assert_true(tls_stream_send(end->stream, &(struct iovec){text, len}, 1, &sent));
    return sent;
}

static IoResult receive(End *end) {
    size_t len;
    Room room = {buf_reserve(&end->received, TLS_ROOM_MIN), TLS_ROOM_MIN};
    IoResult result = tls_stream_receive(end->stream, room, &len);
    end->received.len += len;
    return result;
}

static size_t readable_bytes(const End *end) {
    static char bytes[MIB];
    ssize_t len = recv(end->fd, bytes, sizeof bytes, MSG_PEEK);
    return (size_t)MAX(len, 0);
}

static void assert_received(const End *end, size_t len) {
    assert_int_equal(end->received.len, len);
    assert_memory_equal(end->received.ptr, text, len);
}

/* Takes the records that `near` has sent off the socket, for a test to pass on as it likes. */
static size_t intercept(char *records, size_t capacity) {
    return (size_t)recv(far.fd, records, capacity, 0);
}

static void text_counts_as_sent_only_once_it_can_be_received(UNUSED void **state) {
    setsockopt(near.fd, SOL_SOCKET, SO_SNDBUF, &(int){8 * KIB}, sizeof(int));
    size_t done = 0, allowed = 0, waits = 0;
    while (done < sizeof text) {
        allowed += random_below(20000);
        allowed = MIN(allowed, sizeof text);
        size_t cut = done + random_below(allowed - done + 1), sent;
        struct iovec parts[] = {{text + done, cut - done}, {text + cut, allowed - cut}};
        assert_true(tls_stream_send(near.stream, parts, 2, &sent));
        done += sent;
        waits += tls_stream_unsent_bytes(near.stream) > 0;
        if (random_below(4) > 0) continue;
        while (readable_bytes(&far) > 0) receive(&far);
        assert_in_range(far.received.len, done, allowed);
    }
    while (readable_bytes(&far) > 0) receive(&far);
    assert_received(&far, sizeof text);
    assert_true(waits > 0);
    assert_int_equal(tls_stream_unsent_bytes(near.stream), 0);
}

static void parts_are_gathered_into_full_records(UNUSED void **state) {
    size_t len = (size_t)2 * TLS_RECORD_BYTES, sent;
    send_text(&far, len);
    struct iovec parts[] = {{text, 10}, {text + 10, 20000}, {text + 20010, len - 20010}};
    assert_true(tls_stream_send(near.stream, parts, COUNT_OF(parts), &sent));
    assert_int_equal(sent, len);
    assert_int_equal(readable_bytes(&far), readable_bytes(&near));
}

static void a_record_may_come_byte_by_byte_between_trims(UNUSED void **state) {
    char records[KIB];
    send_text(&near, 100);
    size_t len = intercept(records, sizeof records);
    for (size_t i = 0; i < len; i++) {
        send(near.fd, records + i, 1, 0);
        assert_int_equal(receive(&far), i + 1 < len ? IO_BLOCKED : IO_DONE);
        tls_stream_trim(far.stream);
    }
    assert_received(&far, 100);
}

static void close_notify_leaves_the_way_back_open(UNUSED void **state) {
    send_text(&near, 100);
    tls_stream_end(near.stream);
    assert_int_equal(receive(&far), IO_ENDED);
    assert_received(&far, 100);
    assert_int_equal(send_text(&far, 50), 50);
}

static void an_abrupt_end_does_too(UNUSED void **state) {
    send_text(&near, 100);
    send(near.fd, "\x17\x03", 2, 0);
    shutdown(near.fd, SHUT_WR);
    assert_int_equal(receive(&far), IO_DONE);
    assert_int_equal(receive(&far), IO_ENDED);
    assert_received(&far, 100);
    send_text(&far, 50);
    assert_int_equal(receive(&near), IO_DONE);
    assert_received(&near, 50);
}

static void a_damaged_record_spares_the_text_before_it(UNUSED void **state) {
    char records[KIB];
    send_text(&near, 100);
    send_text(&near, 100);
    size_t len = intercept(records, sizeof records), sent;
    records[len - 1] ^= 1;
    send(near.fd, records, len, 0);
    assert_int_equal(receive(&far), IO_ENDED);
    assert_received(&far, 100);
    assert_false(tls_stream_send(far.stream, &(struct iovec){text, 1}, 1, &sent));
}

#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, connect_ends, close_ends)

int main(void) {
    const struct CMUnitTest tests[] = {
        CONNECTED(text_counts_as_sent_only_once_it_can_be_received),
        CONNECTED(parts_are_gathered_into_full_records),
        CONNECTED(a_record_may_come_byte_by_byte_between_trims),
        CONNECTED(close_notify_leaves_the_way_back_open),
        CONNECTED(an_abrupt_end_does_too),
        CONNECTED(a_damaged_record_spares_the_text_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* There are three round trips: PING, the introduction, and PSYNC, which a primary refuses while it
 * has replies to send. Each answer is one line. Blank lines only keep the link alive. */
#include "replication/handshake.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "config/config.h"
#include "net/listener.h"
#include "net/tls_context.h"
#include "net/wire.h"
#include "replication/drift.h"
#include "resp/request.h"

enum { MAX_LINE = 4 * KIB, ECHO_MAX = 200 };

/* Valkey sends the deadlines of fields only to a replica that has announced this. */
#define VALKEY_VERSION "9.1.0"

typedef enum { AWAITS_PONG, AWAITS_LOGIN, AWAITS_CONSENT, AWAITS_SYNC } Step;

static Buf password, user, announced_host;
static int64_t announced_port;

static struct Handshake {
    Wire *wire;
    void (*done)(HandshakeOutcome *outcome);
    bool is_failover;
    Step step;
    size_t consents_owed;
    int64_t heard_ms;
} shake;

void handshake_cancel(void) {
    if (shake.wire) wire_close(shake.wire);
    shake.wire = NULL;
}

static void report_failure(HandshakeResult result, const char *cause) {
    shake.done(&(HandshakeOutcome){result, cause, .has_asked = shake.step == AWAITS_SYNC});
}

static void fail(HandshakeResult result, const char *command, Str answer) {
    char cause[2 * ECHO_MAX];
    snprintf(cause, sizeof cause, "it has answered %s with '%.*s'", command,
             STR_ARG(str_head(answer, ECHO_MAX)));
    handshake_cancel();
    report_failure(result, cause);
}

static void succeed(HandshakeResult result, HistoryPoint point) {
    Connection connection = wire_release(shake.wire);
    shake.wire = NULL;
    shake.done(&(HandshakeOutcome){result, NULL, true, connection, point});
}

/* ---- Asking ---- */

static void declare(Str name, Str value) {
    REQUEST_WRITE(&shake.wire->output, STR("REPLCONF"), name, value);
    shake.consents_owed++;
}

static void introduce(void) {
    Output *output = &shake.wire->output;
    shake.step = password.len ? AWAITS_LOGIN : AWAITS_CONSENT;
    if (password.len && user.len)
        REQUEST_WRITE(output, STR("AUTH"), buf_str(&user), buf_str(&password));
    else if (password.len) REQUEST_WRITE(output, STR("AUTH"), buf_str(&password));

    char digits[NUMBER_MAX_LEN];
    int64_t port =
        announced_port ? announced_port : listener_port(tls_context_covers_replication());
    declare(STR("listening-port"), (Str){digits, number_format(digits, port)});
    if (announced_host.len) declare(STR("ip-address"), buf_str(&announced_host));
    declare(STR("capa"), STR("eof"));
    declare(STR("capa"), STR("psync2"));
    declare(STR("version"), STR(VALKEY_VERSION));
}

/* A successor checks that the id is its own, so it is sent one in any case. */
static bool may_continue(void) {
    return shake.is_failover ||
           (history_is_resumable() && (drift_is_allowed() || !drift_is_found()));
}

static void ask_to_sync(void) {
    HistoryPoint now = history_now();
    char digits[NUMBER_MAX_LEN];
    Str argv[] = {STR("PSYNC"), STR("?"), STR("-1"), STR("FAILOVER")};
    if (may_continue()) {
        argv[1] = str_from(now.id);
        argv[2] = (Str){digits, number_format(digits, now.offset + 1)};
    }
    request_write(&shake.wire->output, argv, COUNT_OF(argv) - !shake.is_failover);
    shake.step = AWAITS_SYNC;
}

/* ---- Hearing ---- */

static bool take_prefix(Str *text, Str prefix) {
    if (!str_equal(str_head(*text, prefix.len), prefix)) return false;
    *text = str_skip(*text, prefix.len);
    return true;
}

/* After a space. It is shown in INFO and passed on to other servers, so it must be a plain word. */
static bool take_id(Str *text, HistoryPoint *point) {
    if (!take_prefix(text, STR(" ")) || text->len < HISTORY_ID_LEN) return false;
    for (size_t i = 0; i < HISTORY_ID_LEN; i++)
        if (!isalnum((uint8_t)(point->id[i] = text->ptr[i]))) return false;
    *text = str_skip(*text, HISTORY_ID_LEN);
    return true;
}

static bool is_full_sync(Str answer, HistoryPoint *point) {
    return take_prefix(&answer, STR("+FULLRESYNC")) && take_id(&answer, point) &&
           take_prefix(&answer, STR(" ")) && number_parse(answer, &point->offset) &&
           point->offset >= 0 && point->offset < INT64_MAX / 2;
}

static bool is_continuation(Str answer, HistoryPoint *point) {
    return may_continue() && take_prefix(&answer, STR("+CONTINUE")) &&
           (answer.len == 0 || (take_id(&answer, point) && answer.len == 0));
}

static void hear_sync(Str answer) {
    HistoryPoint point = {.db = -1};
    if (is_full_sync(answer, &point)) succeed(HANDSHAKE_FULL, point);
    else if (is_continuation(answer, &point)) succeed(HANDSHAKE_CONTINUED, point);
    else fail(answer.ptr[0] == '-' ? HANDSHAKE_REFUSED : HANDSHAKE_FAILED, "PSYNC", answer);
}

static bool is_sign_of_life(Str answer) {
    return answer.ptr[0] == '+' || take_prefix(&answer, STR("-NOAUTH")) ||
           take_prefix(&answer, STR("-NOPERM"));
}

/* Only Valkey knows the last option, and a primary can do without any of the others. */
static void hear_consent(Str answer) {
    if (--shake.consents_owed == 0) ask_to_sync();
    else if (answer.ptr[0] != '+')
        log_verbose("The primary has answered REPLCONF with '%.*s'", STR_ARG(answer));
}

static void hear(Str answer) {
    switch (shake.step) {
    case AWAITS_PONG:
        if (is_sign_of_life(answer)) introduce();
        else fail(HANDSHAKE_FAILED, "PING", answer);
        break;
    case AWAITS_LOGIN:
        if (answer.ptr[0] == '+') shake.step = AWAITS_CONSENT;
        else fail(HANDSHAKE_FAILED, "AUTH", answer);
        break;
    case AWAITS_CONSENT: hear_consent(answer); break;
    case AWAITS_SYNC: hear_sync(answer); break;
    }
}

static void on_received(Wire *wire) {
    clock_advance();
    shake.heard_ms = clock_steady_ms();
    Str *input = &wire->connection.input;
    for (const char *end; (end = memchr(input->ptr, '\n', MIN(input->len, MAX_LINE)));) {
        size_t len = (size_t)(end - input->ptr);
        Str answer = str_head(*input, len - (len > 0 && end[-1] == '\r'));
        *input = str_skip(*input, len + 1);
        if (answer.len > 0) hear(answer);
        if (shake.wire != wire) return;
    }
    if (input->len >= MAX_LINE) fail(HANDSHAKE_FAILED, "the handshake", *input);
    else wire_flush(wire);
}

static void on_lost(UNUSED Wire *wire, const char *cause) {
    shake.wire = NULL;
    report_failure(HANDSHAKE_FAILED, cause);
}

void handshake_begin(Loop *loop, const char *host, int port, bool is_failover,
                     void (*done)(HandshakeOutcome *outcome)) {
    static const WireHandlers handlers = {.received = on_received, .lost = on_lost};
    Endpoint primary = {host, port, .is_tls = tls_context_covers_replication()};
    shake = (struct Handshake){wire_dial(loop, primary, &handlers, NULL), done, is_failover,
                               .heard_ms = clock_steady_ms()};
    REQUEST_WRITE(&shake.wire->output, STR("PING"));
}

bool handshake_is_connected(void) { return shake.wire && wire_is_open(shake.wire); }

int64_t handshake_silence_ms(void) { return clock_steady_ms() - shake.heard_ms; }

void handshake_register(void) {
    static const Setting settings[] = {
        {"masterauth", .alias = "primaryauth", .type = SETTING_STRING, .value = &password,
         .initial = "", .flags = SETTING_SECRET,
         .summary = "The password with which a replica logs in to its primary."},
        {"masteruser", .alias = "primaryuser", .type = SETTING_STRING, .value = &user,
         .initial = "", .summary = "The user whose password that is. Empty is the default user."},
        {"replica-announce-ip", .alias = "slave-announce-ip", .type = SETTING_STRING,
         .value = &announced_host, .initial = "",
         .summary = "The address under which its primary lists a replica, for Sentinels to find. "
                    "Empty is the one that it connects from."},
        {"replica-announce-port", .alias = "slave-announce-port", .type = SETTING_INTEGER,
         .value = &announced_port, .initial = "0", .max = UINT16_MAX,
         .summary = "Likewise its port. 0 is `port`, or with `tls-replication`, `tls-port`."},
    };
    config_register(settings, COUNT_OF(settings));
}

/* The input is a Sentinel's file, and then what it hears, with a zero byte before each message. A
 * message's first byte says what the rest is: a hello, or the INFO of one of the servers. Whatever
 * it has taken in, it must count no peer twice, and start again from what it saves. */
#include "base/fields.h"
#include "config/grammar.h"
#include "sentinel/hello.h"
#include "sentinel/machine.h"
#include "sentinel/place.h"
#include "sentinel/services.h"
#include "sentinel/state_text.h"
#include "sentinel/survey.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MESSAGE_GAP_MS = 700 };

static int64_t clock_ms;

/* ---- A host whose sockets are their contacts, and lead nowhere ---- */

static int64_t now_ms(UNUSED Sentinel *sentinel) { return clock_ms; }
static uint64_t chance(UNUSED Sentinel *sentinel, uint64_t bound) { return bound / 2; }
static void hang_up(UNUSED Sentinel *sentinel, UNUSED void *socket) {}

static void *dial(UNUSED Sentinel *sentinel, Contact *contact, const Place *to) {
    ASSERT(to->ip[0]);
    return contact;
}

static void send_words(UNUSED Sentinel *sentinel, UNUSED void *socket, UNUSED uint64_t tag,
                       UNUSED const Str *argv, UNUSED size_t argc) {}

static NameResult resolve(UNUSED Sentinel *sentinel, const char *name, char ip[INET6_ADDRSTRLEN]) {
    NameResult result = (uint8_t)name[0] % 3;
    if (result == NAME_FOUND) memcpy(ip, "10.0.0.9", sizeof "10.0.0.9");
    return result;
}

/* Scripts and subscribers split an event's text into words, and take it for one line. */
static void tell(UNUSED Sentinel *sentinel, const SentinelEvent *event) {
    ASSERT(!event->type || !strpbrk(event->text, "\r\n"));
}

static void moved(UNUSED const Service *service, UNUSED bool is_leader, const Place *from,
                  const Place *to) {
    ASSERT(from->host[0] && to->host[0]);
}

/* ---- Its life ---- */

/* A line that is refused ends the start, unless the file `is_lax`. */
static bool start(Sentinel *sentinel, Str file, bool is_lax) {
    static const SentinelHost host = {now_ms,  chance,  dial, send_words,
                                      hang_up, resolve, tell, moved};
    sentinel_init(sentinel, &host);
    memset(sentinel->id.text, '0', SENTINEL_ID_LEN);
    Line line = {0};
    Buf error = {0};
    bool is_read = true;
    for (Str text, ending; grammar_next_line(&file, &text, &ending);)
        is_read &= grammar_split_line(&line, text) && line.count > 1 &&
                   state_text_read(sentinel, line.words + 1, line.count - 1, &error);
    bool has_started = (is_read || is_lax) && state_text_finish(sentinel, &error);
    grammar_free_line(&line);
    buf_free(&error);
    return has_started;
}

static void open_and_answer(Contact *contact) {
    if (!contact || !contact->socket) return;
    if (!contact->is_open) sentinel_on_opened(contact, "10.0.0.1");
    contact->good_reply_ms = clock_ms;
    contact->waiting_since_ms = 0;
}

/* The primaries never answer. */
static void pass_time(Sentinel *sentinel) {
    clock_ms += MESSAGE_GAP_MS;
    sentinel_on_saved(sentinel, sentinel->version, true);
    sentinel_begin_round(sentinel);
    while (sentinel_step(sentinel)) continue;
    SERVICE_EACH (service, sentinel)
        REPLICA_EACH (replica, service) {
            open_and_answer(replica->contact);
            open_and_answer(replica->subscription);
        }
}

static void hear(Sentinel *sentinel, Str message) {
    const Service *service = CHAIN_ITEM(sentinel->services.first, Service, listed);
    if (message.len == 0 || !service) return;
    int choice = message.ptr[0] & 3;
    Instance *server = service->primary;
    REPLICA_EACH (replica, service)
        if (--choice == 1) server = replica;
    if (message.ptr[0] & 3) survey_take(server, str_skip(message, 1));
    else hello_take(sentinel, str_skip(message, 1));
}

static void check_peers(const Sentinel *sentinel) {
    SERVICE_EACH (service, sentinel)
        PEER_EACH (peer, service)
            ASSERT(instance_with_id(&service->peers, &peer->id) == peer &&
                   !run_id_equal(&peer->id, &sentinel->id));
}

static void check_restart(const Sentinel *sentinel) {
    Buf file = {0};
    state_text_write(&file, sentinel);
    Sentinel next;
    ASSERT(start(&next, buf_str(&file), false) && next.epoch == sentinel->epoch);
    SERVICE_EACH (service, sentinel) {
        const Service *same = service_find(&next, service->name);
        ASSERT(same && same->config_epoch == service->config_epoch &&
               same->vote.epoch == service->vote.epoch &&
               str_equal(buf_str(&same->auth_pass), buf_str(&service->auth_pass)) &&
               place_equal(&same->primary->place, &service_current_primary(service)->place));
    }
    sentinel_free(&next);
    buf_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    Sentinel sentinel;
    clock_ms = SENTINEL_CLOCK_START_MS;
    if (start(&sentinel, field_take(&input, '\0'), true)) {
        while (input.len > 0) {
            hear(&sentinel, field_take(&input, '\0'));
            pass_time(&sentinel);
        }
        check_peers(&sentinel);
        check_restart(&sentinel);
    }
    sentinel_free(&sentinel);
    return 0;
}

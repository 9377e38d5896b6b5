/* A server has two contacts, since a subscriber can send no commands. A peer has one, whatever the
 * number of services that it watches with us, and so gets one PING a period. */
#include "sentinel/contact.h"

#include <stdio.h>

#include "base/mem.h"
#include "sentinel/aliases.h"
#include "sentinel/events.h"
#include "sentinel/place.h"

enum {
    MAX_UNANSWERED_PER_USER = 100,
    DIAL_TIMEOUT_MS = 5000,
    SILENT_HELLO_PERIODS = 3, /* it hears its own hellos, so silence means a dead subscription */
};

static Sentinel *sentinel_of(const Contact *contact) {
    return instance_sentinel(contact_user(contact));
}

static void forget_socket(Contact *contact) {
    contact->socket = NULL;
    contact->is_open = false;
    contact->unanswered = 0;
    if (contact->hears_hellos) return;
    if (!contact->waiting_since_ms) contact->waiting_since_ms = contact->good_reply_ms;
    contact_user(contact)->survey.is_awaited = false;
}

static void hang_up(Contact *contact) {
    if (!contact->socket) return;
    Sentinel *sentinel = sentinel_of(contact);
    sentinel->host->hang_up(sentinel, contact->socket);
    forget_socket(contact);
}

/* ---- Sharing ---- */

static Contact *create(const Sentinel *sentinel) {
    Contact *contact = mem_zalloc(sizeof *contact);
    contact->ping_reply_ms = contact->good_reply_ms = contact->waiting_since_ms = sentinel->now_ms;
    return contact;
}

static Contact *contact_for_peer(Sentinel *sentinel, const Instance *peer) {
    CHAIN_EACH (Contact, contact, &sentinel->peer_contacts, listed) {
        const Instance *user = contact_user(contact);
        if (run_id_equal(&user->id, &peer->id) && place_equal(&user->place, &peer->place))
            return contact;
    }
    Contact *contact = create(sentinel);
    chain_append(&sentinel->peer_contacts, &contact->listed);
    return contact;
}

void contact_attach(Instance *instance) {
    Sentinel *sentinel = instance_sentinel(instance);
    bool is_peer = instance->kind == INSTANCE_PEER;
    Contact *contact = is_peer ? contact_for_peer(sentinel, instance) : create(sentinel);
    chain_append(&contact->users, &instance->sharing);
    contact->user_count++;
    instance->contact = contact;
    if (is_peer) return;

    /* Neither of a server's contacts is ever shared, so one link can be the chain of both. */
    instance->subscription = create(sentinel);
    instance->subscription->users = contact->users;
    instance->subscription->hears_hellos = true;
}

void contact_detach(Instance *instance) {
    Contact *contact = instance->contact;
    if (--contact->user_count > 0) {
        chain_remove(&contact->users, &instance->sharing);
        return;
    }
    contact_renew(instance);
    if (chain_is_linked(&contact->listed))
        chain_remove(&instance_sentinel(instance)->peer_contacts, &contact->listed);
    mem_free(instance->subscription);
    mem_free(contact);
}

void contact_renew(Instance *instance) {
    Contact *both[] = {instance->contact, instance->subscription};
    for (size_t i = 0; i < COUNT_OF(both) && both[i]; i++) {
        hang_up(both[i]);
        both[i]->dialled_ms = 0;
        both[i]->has_complained = false;
    }
}

/* ---- Sending ---- */

static void send_on(Contact *contact, const Instance *asker, Question question, Str *argv,
                    size_t argc) {
    Sentinel *sentinel = instance_sentinel(asker);
    ASSERT(contact->is_open);
    argv[0] = aliases_apply(asker->service, argv[0]);
    contact->unanswered++;
    sentinel->host->send(sentinel, contact->socket, asker->serial << QUESTION_BITS | question, argv,
                         argc);
}

#define SEND(contact, question, ...)                                                               \
    send_on(contact, contact_user(contact), question, (Str[]){__VA_ARGS__},                        \
            COUNT_OF(((Str[]){__VA_ARGS__})))

void instance_ask(Instance *instance, Question question, Str *argv, size_t argc) {
    send_on(instance->contact, instance, question, argv, argc);
}

bool contact_is_ready(const Contact *contact) {
    return contact->is_open && contact->unanswered < MAX_UNANSWERED_PER_USER * contact->user_count;
}

static void ping(Contact *contact) {
    contact->pinged_ms = sentinel_of(contact)->now_ms;
    if (!contact->waiting_since_ms) contact->waiting_since_ms = contact->pinged_ms;
    SEND(contact, QUESTION_PING, STR("PING"));
}

static void log_in(Contact *contact) {
    const Instance *instance = contact_user(contact);
    const Sentinel *sentinel = instance_sentinel(instance);
    Str user = buf_str(&instance->service->auth_user);
    Str password = buf_str(&instance->service->auth_pass);
    if (instance->kind == INSTANCE_PEER) {
        bool has_own_login = sentinel->peer_pass.len > 0;
        user = has_own_login ? buf_str(&sentinel->peer_user) : STR("");
        password = buf_str(has_own_login ? &sentinel->peer_pass : &sentinel->own_pass);
    }
    if (password.len == 0) return;
    if (user.len > 0) SEND(contact, QUESTION_NEEDED, STR("AUTH"), user, password);
    else SEND(contact, QUESTION_NEEDED, STR("AUTH"), password);
}

void contact_opened(Contact *contact, const char *own_ip) {
    Sentinel *sentinel = sentinel_of(contact);
    contact->is_open = true;
    contact->heard_ms = sentinel->now_ms;
    snprintf(contact->own_ip, sizeof contact->own_ip, "%s", own_ip);

    log_in(contact);
    char name[sizeof "sentinel-12345678-pubsub"];
    snprintf(name, sizeof name, "sentinel-%.8s-%s", sentinel->id.text,
             contact->hears_hellos ? "pubsub" : "cmd");
    SEND(contact, QUESTION_OPTIONAL, STR("CLIENT"), STR("SETNAME"), str_from(name));
    if (contact->hears_hellos) {
        SEND(contact, QUESTION_NEEDED, STR("SUBSCRIBE"), STR(HELLO_CHANNEL));
    } else {
        contact_user(contact)->survey.asked_ms = 0; /* it may have restarted as anything */
        ping(contact);
    }
}

/* ---- Faults ---- */

void contact_complain(Contact *contact, const char *what, Str detail) {
    const Place *place = &contact_user(contact)->place;
    sentinel_announce(sentinel_of(contact), contact->has_complained ? LEVEL_DEBUG : LEVEL_NOTICE,
                      NULL, "%s %s port %d: %.*s", what, place->host, place->port,
                      STR_ARG(str_head(detail, LOG_MAX_MESSAGE)));
    contact->has_complained = true;
}

void contact_lost(Contact *contact, const char *cause) {
    if (contact->is_open) contact_complain(contact, "Lost a link to", str_from(cause));
    else if (!contact->hears_hellos) contact_complain(contact, "Cannot reach", str_from(cause));
    forget_socket(contact);
}

void contact_abandon(Contact *contact, const char *cause) {
    Sentinel *sentinel = sentinel_of(contact);
    sentinel->host->hang_up(sentinel, contact->socket);
    contact_lost(contact, cause);
}

/* ---- Liveness ---- */

static bool begins_with(const Response *reply, Str code) {
    return (reply->type == RESPONSE_STATUS || reply->type == RESPONSE_ERROR) &&
           str_equal(str_head(reply->text, code.len), code);
}

void contact_take_pong(Contact *contact, const Response *reply) {
    Instance *user = contact_user(contact);
    contact->ping_reply_ms = sentinel_of(contact)->now_ms;
    bool is_pong = begins_with(reply, STR("PONG"));
    if (is_pong || begins_with(reply, STR("LOADING")) || begins_with(reply, STR("MASTERDOWN"))) {
        /* The first good reply leaves a complaint standing, in case the same fault follows it. */
        if (contact->good_reply_ms > contact->dialled_ms) contact->has_complained = false;
        contact->good_reply_ms = contact->ping_reply_ms;
        contact->waiting_since_ms = 0;
        if (is_pong) user->rebooted_ms = 0;
        return;
    }
    contact_complain(contact, "PING is refused by", reply->text);
    if (begins_with(reply, STR("BUSY")) && user->down_since_ms && !user->was_told_to_kill_script) {
        SEND(contact, QUESTION_OPTIONAL, STR("SCRIPT"), STR("KILL"));
        user->was_told_to_kill_script = true;
    }
}

/* TCP may take many minutes to notice that the other end is gone, or is back. */
static bool seems_dead(const Contact *contact, const Service *service) {
    const Sentinel *sentinel = service->sentinel;
    const SentinelPeriods *periods = &sentinel->periods;
    int64_t age_ms = sentinel_since(sentinel, contact->dialled_ms);
    if (!contact->is_open) return age_ms > DIAL_TIMEOUT_MS;
    if (age_ms <= periods->redial_ms) return false;
    if (contact->hears_hellos)
        return sentinel_since(sentinel, contact->heard_ms) >
               SILENT_HELLO_PERIODS * periods->hello_ms;
    return contact->waiting_since_ms &&
           sentinel_since(sentinel, MAX(contact->waiting_since_ms, contact->ping_reply_ms)) >
               service->down_after_ms / 2;
}

static void keep_connected(Contact *contact, Instance *instance, int64_t period_ms) {
    Sentinel *sentinel = instance_sentinel(instance);
    if (contact->socket && seems_dead(contact, instance->service))
        contact_abandon(contact, "it does not answer");
    if (contact->socket || sentinel_since(sentinel, contact->dialled_ms) < period_ms) return;

    if (place_resolve(sentinel, &instance->place) == NAME_BAD && !contact->hears_hellos)
        contact_complain(contact, "Cannot reach", STR("its name cannot be resolved"));
    if (!instance->place.ip[0]) return;
    contact->dialled_ms = sentinel->now_ms;
    contact->socket = sentinel->host->dial(sentinel, contact, &instance->place);
}

void contact_tend(Instance *instance) {
    Sentinel *sentinel = instance_sentinel(instance);
    Contact *contact = instance->contact;
    int64_t period_ms = MIN(sentinel->periods.ping_ms, instance->service->down_after_ms);
    if (!instance->place.ip[0]) place_resolve(sentinel, &instance->place);
    keep_connected(contact, instance, period_ms);
    if (instance->subscription) keep_connected(instance->subscription, instance, period_ms);
    if (contact_is_ready(contact) && sentinel_since(sentinel, contact->pinged_ms) >= period_ms)
        ping(contact);
}

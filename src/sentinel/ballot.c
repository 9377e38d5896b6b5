/* Opinions and votes. One question, SENTINEL IS-MASTER-DOWN-BY-ADDR, asks for both. */
#include "sentinel/ballot.h"

#include <inttypes.h>

#include "base/number.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/place.h"
#include "sentinel/services.h"

enum { OPINION_LIFE_PERIODS = 5, MAX_JITTER_MS = 300 };

/* No one message can use the epochs up, and a Sentinel that is further behind still catches up. */
#define MAX_EPOCH_STEP (INT64_C(1) << 32)

bool ballot_parse_epoch(Str text, int64_t *epoch) {
    return number_parse(text, epoch) && *epoch >= 0 && *epoch <= SENTINEL_MAX_EPOCH;
}

bool ballot_reach_epoch(Service *service, int64_t epoch) {
    Sentinel *sentinel = service->sentinel;
    if (epoch <= sentinel->epoch) return true;
    sentinel->epoch += MIN(epoch - sentinel->epoch, MAX_EPOCH_STEP);
    sentinel_changed(sentinel);
    service_announce(service, LEVEL_WARNING, "+new-epoch", "%" PRId64, sentinel->epoch);
    return sentinel->epoch == epoch;
}

void ballot_hold_back(Service *service, int64_t wait_ms) {
    Sentinel *sentinel = service->sentinel;
    service->may_stand_ms =
        sentinel->now_ms + wait_ms + (int64_t)sentinel->host->random_below(sentinel, MAX_JITTER_MS);
}

/* ---- Voting ---- */

Service *ballot_find_service(Sentinel *sentinel, Str host, int64_t port) {
    Place place;
    if (!place_parse(&place, host, port)) return NULL;
    place_resolve(sentinel, &place); /* failing that, the name may still match */
    SERVICE_EACH (service, sentinel)
        if (place_equal(&service->primary->place, &place)) return service;
    return NULL;
}

/* Only the service's own epochs bar a vote, so elections for several services can overlap. */
void ballot_request(Service *service, const RunId *candidate, int64_t epoch) {
    Sentinel *sentinel = service->sentinel;
    if (!ballot_reach_epoch(service, epoch) || epoch <= service->vote.epoch ||
        epoch <= service->config_epoch)
        return;
    service->vote = (Vote){*candidate, epoch};
    sentinel_changed(sentinel);
    service->vote_version = sentinel->version;
    ballot_hold_back(service, 2 * service->failover_timeout_ms);
}

void ballot_confirm(Service *service) {
    if (!service->vote_version || service->vote_version > service->sentinel->saved_version) return;
    service->vote_version = 0;
    service_announce(service, LEVEL_WARNING, "+vote-for-leader", "%s %" PRId64,
                     service->vote.leader.text, service->vote.epoch);
}

Vote ballot_cast_vote(const Service *service) {
    return service->vote_version ? (Vote){0} : service->vote;
}

void ballot_stand(Service *service) {
    Sentinel *sentinel = service->sentinel;
    service->failover.epoch = sentinel->epoch + 1;
    ballot_request(service, &sentinel->id, service->failover.epoch);
    PEER_EACH (peer, service) peer->opinion.asked_ms = 0;
}

/* ---- Asking ---- */

static void ask(Instance *peer) {
    const Service *service = peer->service;
    const Sentinel *sentinel = service->sentinel;
    const Place *primary = &service->primary->place;
    bool is_candidate = service->failover.stage != FAILOVER_NONE;
    /* A Sentinel that cannot count its own vote must not use up those of others. */
    if (is_candidate && service->vote_version) {
        if (!sentinel->cannot_save) return;
        is_candidate = false;
    }
    char port[NUMBER_MAX_LEN], epoch[NUMBER_MAX_LEN];
    peer->opinion.asked_ms = sentinel->now_ms;
    INSTANCE_ASK(
        peer, QUESTION_OPINION, STR("SENTINEL"), STR("is-master-down-by-addr"),
        str_from(place_shown(sentinel, primary)), {port, number_format(port, primary->port)},
        {epoch, number_format(epoch, is_candidate ? service->failover.epoch : sentinel->epoch)},
        is_candidate ? str_from(sentinel->id.text) : STR("*"));
}

/* [1 if it is down, the leader voted for or "*", that vote's epoch] */
bool ballot_take_opinion(Instance *peer, const Response *reply) {
    if (reply->type != RESPONSE_ARRAY || reply->count != 3 || reply->span != 4) return false;
    const Response *down = &reply[1], *leader = &reply[2], *epoch = &reply[3];
    if (down->type != RESPONSE_INTEGER || leader->type != RESPONSE_BULK ||
        epoch->type != RESPONSE_INTEGER)
        return false;

    Opinion *opinion = &peer->opinion;
    if (!str_is(leader->text, "*")) {
        Vote vote = {.epoch = epoch->integer};
        if (!run_id_parse(&vote.leader, leader->text)) return false;
        if (vote.epoch != opinion->vote.epoch)
            service_announce(peer->service, LEVEL_NOTICE, NULL, "%s voted for %s %" PRId64,
                             peer->id.text, vote.leader.text, vote.epoch);
        opinion->vote = vote;
    }
    opinion->received_ms = instance_sentinel(peer)->now_ms;
    opinion->is_down = down->integer == 1;
    return true;
}

void ballot_tend(Service *service) {
    const Sentinel *sentinel = service->sentinel;
    const Instance *primary = service->primary;
    int64_t period_ms = sentinel->periods.ask_ms, agreeing = 1;
    PEER_EACH (peer, service) {
        Opinion *opinion = &peer->opinion;
        if (sentinel_since(sentinel, opinion->received_ms) > OPINION_LIFE_PERIODS * period_ms)
            opinion->is_down = false;
        agreeing += opinion->is_down;
        if (primary->down_since_ms && contact_is_ready(peer->contact) &&
            sentinel_since(sentinel, opinion->asked_ms) >= period_ms)
            ask(peer);
    }

    bool is_agreed = primary->down_since_ms && agreeing >= service->quorum;
    if (is_agreed == (service->agreed_down_since_ms != 0)) return;
    service->agreed_down_since_ms = is_agreed ? sentinel->now_ms : 0;
    if (!is_agreed) {
        instance_announce(primary, LEVEL_WARNING, "-odown");
        return;
    }
    instance_announce_with(primary, LEVEL_WARNING, "+odown", "#quorum %" PRId64 "/%" PRId64,
                           agreeing, service->quorum);
    if (service->may_stand_ms <= sentinel->now_ms) ballot_hold_back(service, 0);
}

/* ---- Counting ---- */

static size_t votes_for(const Service *service, const RunId *candidate) {
    size_t count = run_id_equal(candidate, &service->sentinel->id);
    PEER_EACH (peer, service)
        count += peer->opinion.vote.epoch == service->failover.epoch &&
                 run_id_equal(&peer->opinion.vote.leader, candidate);
    return count;
}

BallotResult ballot_count(const Service *service) {
    int64_t epoch = service->failover.epoch;
    if (service->vote_version) return BALLOT_OPEN;
    if (service->failover.is_forced) return BALLOT_WON;
    if (service->vote.epoch > epoch) return BALLOT_LOST;

    size_t most = votes_for(service, &service->sentinel->id), unknown = 0;
    if (most >= ballot_majority(service) && (int64_t)most >= service->quorum) return BALLOT_WON;
    PEER_EACH (peer, service) {
        const Vote *vote = &peer->opinion.vote;
        size_t count = vote->epoch == epoch ? votes_for(service, &vote->leader) : 0;
        unknown += count == 0;
        most = MAX(most, count);
    }
    return most + unknown < ballot_majority(service) ? BALLOT_SPLIT : BALLOT_OPEN;
}

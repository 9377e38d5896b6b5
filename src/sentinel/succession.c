/* Each stage of a failover is a function that looks at what is known by now, and perhaps enters
 * another. Every stage has a time limit. */
#include "sentinel/succession.h"

#include "base/number.h"
#include "sentinel/ballot.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/hello.h"
#include "sentinel/services.h"
#include "sentinel/survey.h"

enum {
    FRESH_PING_PERIODS = 5,
    FRESH_INFO_PERIODS = 3,
    MAX_UNLINKED_DOWN_AFTERS = 10, /* a replica that was cut off for longer has too little data */
    MAX_PAUSE_MS = 10000,
};

static void enter(Service *service, FailoverStage stage) {
    service->failover.stage = stage;
    service->failover.stage_since_ms = service->sentinel->now_ms;
}

static bool has_lasted(const Service *service, int64_t limit_ms) {
    return sentinel_since(service->sentinel, service->failover.stage_since_ms) > limit_ms;
}

void succession_begin(Service *service, bool is_forced) {
    service->failover.is_forced = is_forced;
    enter(service, FAILOVER_ELECTING);
    ballot_stand(service);
    instance_announce(service->primary, LEVEL_WARNING, "+try-failover");
}

static void give_up(Service *service, const char *event) {
    instance_announce(service->primary, LEVEL_WARNING, event);
    service_end_failover(service);
}

/* ---- The choice ---- */

static bool is_reachable(const Instance *replica) {
    return !replica->down_since_ms && instance_is_connected(replica);
}

static bool is_eligible(const Instance *replica) {
    const Service *service = replica->service;
    const Sentinel *sentinel = service->sentinel;
    const Survey *survey = &replica->survey;
    int64_t fresh_ms = FRESH_PING_PERIODS * sentinel->periods.ping_ms;
    int64_t fresh_info_ms = FRESH_INFO_PERIODS * sentinel->periods.info_ms;
    int64_t max_unlinked_ms = MAX_UNLINKED_DOWN_AFTERS * service->down_after_ms;
    if (service->primary->down_since_ms) {
        fresh_info_ms = fresh_ms;
        max_unlinked_ms += sentinel_since(sentinel, service->primary->down_since_ms);
    }
    return is_reachable(replica) && survey->priority != 0 &&
           !survey_is_same(replica, service->primary) &&
           sentinel_since(sentinel, replica->contact->good_reply_ms) <= fresh_ms &&
           sentinel_since(sentinel, survey->received_ms) <= fresh_info_ms &&
           survey->unlinked_for_ms <= max_unlinked_ms;
}

static bool is_better(const Instance *a, const Instance *b) {
    if (a->survey.priority != b->survey.priority) return a->survey.priority < b->survey.priority;
    if (a->survey.offset != b->survey.offset) return a->survey.offset > b->survey.offset;
    return strcasecmp(a->id.text, b->id.text) < 0;
}

Instance *succession_choose(const Service *service) {
    Instance *best = NULL;
    REPLICA_EACH (replica, service)
        if (is_eligible(replica) && (!best || is_better(replica, best))) best = replica;
    return best;
}

/* ---- A primary that still works ----
 *
 * It keeps writes waiting from before the promotion until it is a replica, so that none is lost.
 * Other Sentinels' links wait too, so the pause ends before they would take it for down. */

static int64_t pause_ms(const Service *service) {
    return MIN(service->down_after_ms / 2, MAX_PAUSE_MS);
}

static void pause_writes(Service *service) {
    Instance *primary = service->primary;
    if (primary->survey.is_awaited) return; /* that INFO would be taken for a later one */
    INSTANCE_ASK(primary, QUESTION_NEEDED, STR("CLIENT"), STR("PAUSE"),
                 NUMBER_TEXT(pause_ms(service)), STR("WRITE"));
    survey_hasten(primary);
    service->failover.paused_ms = service->sentinel->now_ms;
}

/* The pause may have run out while the replica was away, or in TILT. */
static bool has_last_write(const Service *service) {
    const ServiceFailover *failover = &service->failover;
    const Survey *old = &service->primary->survey;
    bool is_paused = failover->paused_ms &&
                     sentinel_since(service->sentinel, failover->paused_ms) < pause_ms(service);
    return is_paused && !old->is_awaited && old->received_ms >= failover->paused_ms &&
           failover->chosen->survey.stream_offset >= old->stream_offset;
}

static bool awaits_last_write(Service *service) {
    const Instance *primary = service->primary;
    if (!service->failover.is_forced || primary->down_since_ms || primary->survey.is_replica ||
        !contact_is_ready(primary->contact) || has_last_write(service))
        return false;
    if (has_lasted(service, pause_ms(service) / 2)) {
        service_announce(service, LEVEL_WARNING, NULL,
                         "The failover of %s goes on, though its replica may lack some writes",
                         service->name.ptr);
        return false;
    }
    if (!service->failover.paused_ms) pause_writes(service);
    survey_hasten(service->failover.chosen);
    return true;
}

static void demote(Service *service) {
    if (service->failover.paused_ms && survey_assign(service->primary, service->failover.chosen))
        INSTANCE_ASK(service->primary, QUESTION_NEEDED, STR("CLIENT"), STR("UNPAUSE"));
}

/* ---- The stages ---- */

static void await_election(Service *service) {
    BallotResult result = ballot_count(service);
    int64_t limit_ms =
        MIN(service->sentinel->periods.election_timeout_ms, service->failover_timeout_ms);
    if (result == BALLOT_WON) {
        instance_announce(service->primary, LEVEL_WARNING, "+elected-leader");
        enter(service, FAILOVER_CHOOSING);
        instance_announce(service->primary, LEVEL_WARNING, "+failover-state-select-slave");
    } else if (result != BALLOT_OPEN || has_lasted(service, limit_ms)) {
        give_up(service, "-failover-abort-not-elected");
        if (result == BALLOT_SPLIT) ballot_hold_back(service, 0); /* no leader to wait for */
    }
}

/* Whether a replica may yet turn out to have more data than it last said. */
static bool awaits_offsets(const Service *service) {
    REPLICA_EACH (replica, service)
        if (is_reachable(replica) && replica->survey.received_ms < service->primary->down_since_ms)
            return true;
    return false;
}

static void choose(Service *service) {
    if (awaits_offsets(service) &&
        !has_lasted(service, FRESH_PING_PERIODS * service->sentinel->periods.ping_ms))
        return;
    Instance *chosen = service->failover.chosen = succession_choose(service);
    if (!chosen) {
        give_up(service, "-failover-abort-no-good-slave");
        return;
    }
    instance_announce(chosen, LEVEL_WARNING, "+selected-slave");
    enter(service, FAILOVER_PROMOTING);
    instance_announce(chosen, LEVEL_NOTICE, "+failover-state-send-slaveof-noone");
}

static void promote(Service *service) {
    Instance *chosen = service->failover.chosen;
    if (contact_is_ready(chosen->contact) && awaits_last_write(service)) return;
    if (survey_assign(chosen, NULL)) {
        instance_announce(chosen, LEVEL_NOTICE, "+failover-state-wait-promotion");
        enter(service, FAILOVER_AWAITING_PROMOTION);
    } else if (has_lasted(service, service->failover_timeout_ms)) {
        give_up(service, "-failover-abort-slave-timeout");
    }
}

/* From the promotion on, the failover has succeeded: its epoch names the new configuration. */
static void await_promotion(Service *service) {
    Sentinel *sentinel = service->sentinel;
    const Instance *chosen = service->failover.chosen;
    if (chosen->survey.is_replica || chosen->survey.received_ms < chosen->repointed_ms) {
        if (has_lasted(service, service->failover_timeout_ms))
            give_up(service, "-failover-abort-slave-timeout");
        return;
    }
    service->config_epoch = service->failover.epoch;
    enter(service, FAILOVER_REPOINTING);
    sentinel_changed(sentinel);
    instance_announce(chosen, LEVEL_WARNING, "+promoted-slave");
    instance_announce(service->primary, LEVEL_WARNING, "+failover-state-reconf-slaves");
    sentinel->host->moved(service, true, &service->primary->place, &chosen->place);
    hello_hasten(service);
    demote(service);
}

static void advance(Instance *replica, Repointing step, const char *event) {
    replica->repointing = step;
    instance_announce(replica, LEVEL_NOTICE, event);
}

/* Returns whether the replica is between being told and being in sync. */
static bool follow_progress(Instance *replica, const Instance *chosen) {
    const Sentinel *sentinel = instance_sentinel(replica);
    if (replica->repointing == REPOINT_SENT && survey_follows(replica, chosen))
        advance(replica, REPOINT_SYNCING, "+slave-reconf-inprog");
    if (replica->repointing == REPOINT_SYNCING && replica->survey.is_linked)
        advance(replica, REPOINT_DONE, "+slave-reconf-done");
    if (replica->repointing == REPOINT_SENT &&
        sentinel_since(sentinel, replica->repointed_ms) > sentinel->periods.repoint_timeout_ms)
        advance(replica, REPOINT_DONE, "-slave-reconf-sent-timeout");
    return !replica->down_since_ms &&
           (replica->repointing == REPOINT_SENT || replica->repointing == REPOINT_SYNCING);
}

static void repoint(Service *service) {
    const Instance *chosen = service->failover.chosen;
    bool is_late = has_lasted(service, service->failover_timeout_ms);
    int64_t busy = 0, left = 0;
    REPLICA_EACH (replica, service) busy += follow_progress(replica, chosen);

    if (is_late) instance_announce(service->primary, LEVEL_WARNING, "+failover-end-for-timeout");
    REPLICA_EACH (replica, service) {
        if (survey_is_same(replica, chosen)) continue;
        if (replica->repointing == REPOINT_NOT_YET && (is_late || busy < service->parallel_syncs) &&
            survey_assign(replica, chosen)) {
            advance(replica, REPOINT_SENT,
                    is_late ? "+slave-reconf-sent-be" : "+slave-reconf-sent");
            busy++;
        }
        left += replica->repointing != REPOINT_DONE && !replica->down_since_ms;
    }
    if (left > 0 && !is_late) return;
    instance_announce(service->primary, LEVEL_WARNING, "+failover-end");
    service_switch(service, chosen->place);
}

static void await_cause(Service *service) {
    const Sentinel *sentinel = service->sentinel;
    if (service->agreed_down_since_ms && sentinel->now_ms >= service->may_stand_ms &&
        !sentinel->cannot_save)
        succession_begin(service, false);
}

void succession_tend(Service *service) {
    static void (*const stages[])(Service *) = {
        [FAILOVER_NONE] = await_cause,
        [FAILOVER_ELECTING] = await_election,
        [FAILOVER_CHOOSING] = choose,
        [FAILOVER_PROMOTING] = promote,
        [FAILOVER_AWAITING_PROMOTION] = await_promotion,
        [FAILOVER_REPOINTING] = repoint,
    };
    FailoverStage stage;
    do {
        stage = service->failover.stage;
        stages[stage](service);
    } while (service->failover.stage > stage);
}

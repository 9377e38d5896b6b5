/* The agenda is a sequel, so it waits out commands, transactions and the passes that a slow script
 * runs. Other threads reach it through a mailbox. */
#include "module/events/agenda.h"

#include <poll.h>

#include "exec/checks.h"
#include "exec/dispatch.h"
#include "module/events/keyspace.h"
#include "module/parts.h"

static Chain chores, postponed;
static Mailbox mailbox = {.bell = {-1, -1}};
static Letter nudge;
static atomic_bool is_nudging;

static int64_t resume_postponed(UNUSED Loop *loop, UNUSED void *context) {
    if (checks_conditions() & CONDITION_LOADING) return AGENDA_RETRY_MS;
    CHAIN_EACH (Chore, chore, &postponed, link) {
        chain_remove(&postponed, &chore->link);
        agenda_add(chore);
    }
    return TIMER_DONE;
}

static void postpone(Chore *chore) {
    if (!postponed.first) loop_add_timer(modules_loop(), 0, resume_postponed, NULL, NULL);
    chain_append(&postponed, &chore->link);
}

static void run_chores(void) {
    while (chores.first) {
        Chore *chore = CONTAINER_OF(chores.first, Chore, link);
        chain_remove(&chores, &chore->link);
        if (chore->awaits_data && checks_conditions() & CONDITION_LOADING) postpone(chore);
        else chore->run(chore);
    }
}

void agenda_add(Chore *chore) {
    static Sequel sequel = {.run = run_chores};
    if (chain_is_linked(&chore->link)) return;
    chain_append(&chores, &chore->link);
    dispatch_add_sequel(&sequel);
    if (!dispatch_current_client()) loop_stay_awake(modules_loop());
}

void agenda_post(Chore *chore) { mailbox_post(&mailbox, &chore->letter); }

void agenda_wake_loop(void) {
    if (!atomic_exchange(&is_nudging, true)) mailbox_post(&mailbox, &nudge);
}

static void read_mail(UNUSED Loop *loop, UNUSED int fd, UNUSED void *context) {
    for (Letter *letter = mailbox_take(&mailbox), *next; letter; letter = next) {
        next = letter->next;
        if (letter == &nudge) atomic_store(&is_nudging, false);
        else agenda_add(CONTAINER_OF(letter, Chore, letter));
    }
}

void agenda_await_mail(int timeout_ms) {
    poll(&(struct pollfd){mailbox.bell[0], POLLIN, 0}, 1, timeout_ms);
}

void agenda_run(void) {
    read_mail(NULL, -1, NULL);
    run_chores();
}

void agenda_drop(bool (*drop)(Chore *chore, Module *module), Module *module) {
    read_mail(NULL, -1, NULL);
    Chain all = chores;
    chores = (Chain){0};
    CHAIN_EACH (Chore, chore, &all, link) {
        chain_remove(&all, &chore->link);
        if (!drop(chore, module)) chain_append(&chores, &chore->link);
    }
}

/* It is never closed, since threads may post to it until the process ends. */
bool agenda_open(void) { return mailbox_open(&mailbox, modules_loop(), read_mail, NULL); }

RedisModuleCtx *callback_enter(RedisModuleCtx *ctx, Module *module, Call *call) {
    unsigned flags = dispatch_current_client() ? 0 : CONTEXT_NEW_INSTANT;
    context_enter(context_init(ctx, module, call, flags));
    return ctx;
}

void callback_leave(RedisModuleCtx *ctx) {
    keyspace_events_settle(!ctx->outer);
    context_leave(ctx);
}

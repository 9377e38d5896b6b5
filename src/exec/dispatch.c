/* Running a command that has passed its checks: its effects, its modes and its accounting. */
#include "exec/dispatch.h"

#include "base/stats.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/demand.h"
#include "exec/filter.h"
#include "exec/observe/heat.h"
#include "exec/observe/timing.h"
#include "exec/routing.h"
#include "exec/tracking/tracking.h"
#include "store/access.h"
#include "store/expire.h"

static uint64_t commands_processed;
static Client *current_client;
static Chain sequels;
static DispatchWrapper *wrapper;

void dispatch_set_wrapper(DispatchWrapper *wrap) {
    wrapper = wrap;
    checks_set_condition(CONDITION_WRAPPED, wrap != NULL);
}

void dispatch_aside(void (*serve)(void)) {
    Client *running = current_client;
    current_client = NULL;
    serve();
    current_client = running;
}

Client *dispatch_current_client(void) { return current_client; }

void dispatch_add_sequel(Sequel *sequel) {
    timing_end_run();
    if (!chain_is_linked(&sequel->link)) chain_append(&sequels, &sequel->link);
}

bool dispatch_has_sequels(void) { return sequels.first; }

bool dispatch_run_sequels(void) {
    if (LIKELY(!sequels.first)) return false;
    while (sequels.first && !checks_busy_refusal()) {
        Sequel *sequel = CONTAINER_OF(sequels.first, Sequel, link);
        chain_remove(&sequels, &sequel->link);
        sequel->run();
    }
    return true;
}

/* ---- Running ---- */

/* The log must load whatever the commands are called then. */
static COLD void add_renamed_effect(const Call *call) {
    effects_begin(call->db, call->argc);
    effects_word(str_from(command_top(call->command)->row.name));
    for (size_t i = 1; i < call->argc; i++) effects_word(call->argv[i]);
}

static NOINLINE FLATTEN void run_with_effects(Call *call) {
    bool is_outermost = !effects_in_unit();
    uint64_t changes = gate_change_count(), offset = effects_offset();
    if (is_outermost) effects_open_unit();
    call->command->row.handler(call);
    if (gate_change_count() != changes && !call->has_own_effects) {
        if (UNLIKELY(call->command->new_name)) add_renamed_effect(call);
        else effects_add(call->db, call->argv, call->argc);
    }
    if (!is_outermost) return;
    effects_close_unit();
    /* A read that has only met an expired key must not wait for a log that is failing. */
    bool is_write = call->command->row.flags & CMD_WRITE || gate_change_count() != changes;
    if (is_write && effects_offset() != offset) call->client->wrote_at = effects_offset();
}

ALWAYS_INLINE void run_handler(Call *call) {
    const CommandRow *row = &call->command->row;
    if (row->flags & (CMD_WRITE | CMD_MAY_WRITE) && effects_are_wanted()) run_with_effects(call);
    else row->handler(call);
}

void dispatch_count(Call *call) {
    call->command->stats.calls++;
    call->client->commands_run++;
    commands_processed++;
}

ALWAYS_INLINE void run_and_count(Call *call) {
    Command *command = call->command;
    uint64_t errors = reply_error_count();
    run_handler(call);
    if (UNLIKELY(call->again)) return;
    if (UNLIKELY(reply_error_count() > errors) && !(command->row.flags & CMD_RUNS_QUEUE) &&
        reply_error_count() > errors + call->inner_errors)
        command->stats.failed++;
    dispatch_count(call);
}

static void run_counted(Call *call) { run_and_count(call); }
static void run_uncounted(Call *call) { run_handler(call); }

ALWAYS_INLINE void run_observed(Call *call, bool is_counted) {
    bool is_heard = UNLIKELY(checks_conditions() & CONDITION_HEAT);
    Meter meter = is_heard ? meter_begin(call) : (Meter){0};
    if (UNLIKELY(wrapper)) wrapper(call, is_counted ? run_counted : run_uncounted);
    else if (is_counted) run_and_count(call);
    else run_handler(call);
    if (UNLIKELY(is_heard)) heat_report(call, meter, !is_counted);
}

/* Some modes concern what a client reads, by whichever route its command has come. */
ALWAYS_INLINE void run_in_modes(Call *call, bool is_counted) {
    const Client *client = call->client;
    bool no_touch = client->mode & MODE_NO_TOUCH, was_ignoring = false;
    if (UNLIKELY(no_touch)) was_ignoring = access_ignore_uses(true);
    bool is_local = UNLIKELY(checks_conditions() & CONDITION_REPLICA) &&
                    call->command->row.flags & CMD_WRITE && !(client->mode & MODE_REPLAY);
    if (UNLIKELY(is_local)) expire_note_local_write(true);
    run_observed(call, is_counted);
    if (UNLIKELY(is_local)) expire_note_local_write(false);
    if (UNLIKELY(no_touch)) access_ignore_uses(was_ignoring);
    if (UNLIKELY(client->mode & MODE_TRACKING) && !call->again) tracking_note_reads(call);
}

/* One script or transaction can add any amount, so each of its commands asks for memory. */
void dispatch_nested(Call *call) {
    if (UNLIKELY(!demand_is_met_midway(call))) {
        reply_error(call->reply, DEMAND_OOM_ERROR);
        call->command->stats.rejected++;
        return;
    }
    uint64_t start = clock_ticks();
    run_in_modes(call, true);
    timing_finish_nested(call, start);
}

void dispatch_again(Call *call) {
    Client *outer = current_client;
    current_client = call->client;
    run_in_modes(call, false);
    current_client = outer;
}

void dispatch_unchecked(Call *call) {
    current_client = call->client;
    run_observed(call, true);
    current_client = NULL;
}

/* CLIENT CACHING covers a whole transaction, and outlasts other uses of CLIENT. */
static bool prolongs_caching(const Call *call) {
    return call->client->mode & MODE_MULTI ||
           (call->command && strcmp(command_top(call->command)->row.name, "client") == 0);
}

/* A mode that is for one command lapses only when the next begins, since the first may be parked.
 */
static NOINLINE Verdict dispatch_special(Call *call) {
    Client *client = call->client;
    client->mode &= ~client->lapsing_modes;
    client->lapsing_modes = client->mode & (MODE_SKIPPING | MODE_ASKING);
    call->reply = client_reply(client);
    bool is_metered = checks_conditions() & CONDITION_METERED;
    Meter meter = is_metered ? routing_begin_meter(call) : (Meter){0};
    Verdict verdict = checks_apply_all(call);
    if (verdict == VERDICT_RUN) run_in_modes(call, true);
    if (is_metered && verdict != VERDICT_LATER && !call->again)
        routing_end_meter(call, meter, false);
    if (client->mode & MODE_MULTI) client->lapsing_modes &= ~(unsigned)MODE_ASKING;
    if (verdict == VERDICT_LATER || call->again) client->lapsing_modes = 0;
    else if (client->mode & MODE_CACHING && !prolongs_caching(call))
        client->lapsing_modes |= MODE_CACHING;
    return verdict;
}

/* A request that a filter has changed is timed here, since the batch knows only the original. */
static COLD Verdict dispatch_filtered(Call *original) {
    Call call = *original;
    Buf room = {0};
    if (!filter_apply(&call, &room)) return dispatch_special(original);
    call.client->last_command = call.command;
    uint64_t start = clock_ticks();
    Verdict verdict = dispatch_special(&call);
    uint64_t ticks = clock_ticks() - start;
    if (call.command && timing_book(call.command, ticks)) timing_report(&call, ticks);
    original->again = call.again;
    buf_free(&room);
    return verdict;
}

/* Reads are what replicas are for, and need none of their checks. */
ALWAYS_INLINE bool is_plain_read(const Call *call) {
    return checks_conditions() == (CONDITION_REPLICA | CONDITION_READ_ONLY) &&
           !call->client->mode && call->client->authenticated && call->command &&
           !(call->command->row.flags & CMD_WRITE);
}

bool dispatch(Call *call) {
    Client *client = current_client = call->client;
    client->last_command = call->command;
    Verdict verdict;
    unsigned unusual = client->mode | checks_conditions() | !client->authenticated;
    if (UNLIKELY(unusual) && !(unusual == CONDITION_CLUSTER && routing_is_settled(call)) &&
        !is_plain_read(call)) {
        verdict = checks_conditions() & CONDITION_FILTERED ? dispatch_filtered(call)
                                                           : dispatch_special(call);
    } else {
        verdict = checks_apply_usual(call);
        if (LIKELY(verdict == VERDICT_RUN)) run_and_count(call);
    }
    current_client = NULL;
    return verdict != VERDICT_LATER && !call->again;
}

void dispatch_register(void) {
    static const Stat rows[] = {
        {"Stats", "total_commands_processed", .counter = &commands_processed},
    };
    stats_register(rows, COUNT_OF(rows));
}

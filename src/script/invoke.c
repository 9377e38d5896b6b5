/* The checks come in Redis's order. Once a script has written it is refused nothing for maxmemory
 * or the disk, since it could not be undone. */
#include "script/invoke.h"

#include "exec/acl/acl.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/dispatch.h"
#include "exec/filter.h"
#include "exec/routing.h"
#include "store/durable.h"

bool invoke_is_permitted(const Run *run, Command *command, const Str *argv, size_t argc) {
    return acl_would_permit(run->call->client, command, argv, argc);
}

static bool check_resources(const Run *run, Call *call) {
    unsigned flags = call->command->row.flags;
    if (run->has_written || !(run->flags & SCRIPT_UNDECLARED) || run_is_replayed(run)) return true;
    if (flags & CMD_WRITE && durable_refusal()) return call_refuse(call, durable_refusal());
    return !(flags & CMD_DENYOOM && checks_script_lacks_room()) ||
           call_refuse(call, CHECKS_OOM_ERROR);
}

/* Every check on a script's command is here or in check_slot. A failure has been answered. */
static bool check(const Run *run, Call *call) {
    unsigned flags = call->command->row.flags;
    if (!command_accepts(call->command, call->argc))
        return call_refuse(call, "ERR Wrong number of args calling Redis command from script");
    if (flags & CMD_NOSCRIPT)
        return call_refuse(call, "ERR This Redis command is not allowed from script");
    unsigned conditions = run_is_replayed(run) ? 0 : checks_conditions();
    if (UNLIKELY(conditions & CONDITION_STALE) && !(flags & CMD_STALE))
        return call_refuse(call, "ERR Can not execute the command on a stale replica");
    if (!acl_check(call, ROUTE_SCRIPT)) return false;
    if (run->stop_error) return call_refuse(call, run->stop_error);
    if (run->flags & SCRIPT_NO_WRITES)
        return !(flags & (CMD_WRITE | CMD_MAY_WRITE)) ||
               call_refuse(call, "ERR Write commands are not allowed from read-only scripts.");
    if (UNLIKELY(conditions & CONDITION_READ_ONLY) && flags & CMD_WRITE)
        return call_refuse(call, CHECKS_READ_ONLY_ERROR);
    return check_resources(run, call);
}

static bool check_slot(Run *run, Call *call) {
    if (!(checks_conditions() & CONDITION_CLUSTER)) return true;
    bool may_cross = run->flags & (SCRIPT_UNDECLARED | SCRIPT_ALLOW_CROSS_SLOT_KEYS);
    return routing_check_in_script(call, may_cross ? NULL : &run->slot);
}

static void perform(Run *run, Call *call) {
    if (call->command->row.flags & CMD_WRITE) run->has_written = true;
    Readers former = UNLIKELY(run->withheld) ? effects_withhold_also(run->withheld) : READERS_NONE;
    dispatch_nested(call);
    if (UNLIKELY(run->withheld)) effects_withhold(former);
}

void invoke_command(Run *run, const Str *argv, size_t argc, const uint64_t *hashes, Reply *reply) {
    uint64_t errors = reply_error_count();
    Call call = client_call(run->call->client, command_resolve(argv, argc), argv, argc, hashes);
    call.reply = reply;
    call.atomic = true;
    Buf room = {0};
    bool is_changed = filter_apply(&call, &room);
    if (UNLIKELY(!call.command)) reply_error(reply, "ERR Unknown Redis command called from script");
    else if (LIKELY(check(run, &call) && check_slot(run, &call))) perform(run, &call);
    else call.command->stats.rejected++;
    if (UNLIKELY(is_changed)) buf_free(&room);
    run->call->inner_errors += (unsigned)(reply_error_count() - errors);
}

/* Idle connections wait in the order of their last use. */
#include "cluster/target.h"

#include "base/mem.h"
#include "base/stats.h"
#include "event/cron.h"
#include "net/tls_context.h"

enum { MAX_IDLE = 64, IDLE_MS = 10 * 1000 };

static Chain idle;
static uint64_t idle_count, open_count;

static void wake(Target *target) {
    chain_remove(&idle, &target->listed);
    idle_count--;
}

static void close_target(Target *target) {
    if (chain_is_linked(&target->listed)) wake(target);
    remote_close(target->remote);
    buf_free(&target->name);
    mem_free(target);
    open_count--;
}

static void on_lost(Remote *remote, UNUSED const char *cause) {
    Target *target = remote->context;
    if (target->handlers) target->handlers->lost(target->context);
    close_target(target);
}

static void on_answered(Remote *remote, uint64_t tag, const Response *response) {
    Target *target = remote->context;
    if (tag == REMOTE_UNASKED) on_lost(remote, NULL);
    else target->handlers->answered(target->context, tag, response);
}

static void append_part(Buf *out, Str part) {
    buf_printf(out, " %d,%zu:", part.ptr != NULL, part.len);
    if (part.ptr) buf_append(out, part);
}

static Target *dial(TargetName name, Buf text) {
    static const RemoteHandlers handlers = {.answered = on_answered, .lost = on_lost};
    char *host = mem_strdup(name.host);
    Endpoint to = {host, name.port, .is_tls = tls_context_covers_cluster()};
    Target *target = mem_alloc(sizeof *target);
    *target =
        (Target){remote_dial(name.loop, to, &handlers, target), .loop = name.loop, .name = text};
    target->remote->max_reply_bytes = RESPONSE_MAX_LINE;
    mem_free(host);
    open_count++;
    return target;
}

Target *target_take(TargetName name, const TargetHandlers *handlers, void *context) {
    Buf text = {0};
    buf_printf(&text, "%d %d", tls_context_covers_cluster(), name.port);
    append_part(&text, name.host);
    append_part(&text, name.user);
    append_part(&text, name.password);

    Target *found = NULL;
    CHAIN_EACH (Target, target, &idle, listed)
        if (target->loop == name.loop && str_equal(buf_str(&target->name), buf_str(&text)))
            found = target;
    if (found) {
        wake(found);
        found->is_reused = true;
        buf_free(&text);
    } else {
        found = dial(name, text);
    }
    found->handlers = handlers;
    found->context = context;
    return found;
}

void target_give_back(Target *target) {
    if (remote_unanswered(target->remote) > 0) {
        close_target(target);
        return;
    }
    target->handlers = NULL;
    target->idle_since_ms = clock_steady_ms();
    chain_append(&idle, &target->listed);
    if (++idle_count > MAX_IDLE) close_target(CONTAINER_OF(idle.first, Target, listed));
}

void target_close_idle(void) {
    CHAIN_EACH (Target, target, &idle, listed) close_target(target);
}

static JobResult close_unused(UNUSED Slice slice) {
    CHAIN_EACH (Target, target, &idle, listed)
        if (clock_steady_ms() - target->idle_since_ms > IDLE_MS) close_target(target);
    return JOB_DONE;
}

static uint64_t count_open(void) { return open_count; }

void target_register(void) {
    static CronJob job = {.run = close_unused, .period_ms = 1000};
    static const Stat stats[] = {{"Stats", "migrate_cached_sockets", .gauge = count_open}};
    stats_register(stats, COUNT_OF(stats));
    cron_register(&job);
}

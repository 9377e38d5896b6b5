/* Modules' descriptors in the server's loop, and their calls onto its thread. None of these
 * functions is given a context, so what is a module's is known by where its code lies. */
#include <errno.h>

#include "base/mem.h"
#include "module/events/agenda.h"
#include "module/parts.h"

enum { ALL_EVENTS = LOOP_READABLE | LOOP_WRITABLE };

_Static_assert(LOOP_READABLE == REDISMODULE_EVENTLOOP_READABLE &&
                   LOOP_WRITABLE == REDISMODULE_EVENTLOOP_WRITABLE,
               "masks pass between the two as they are");

typedef struct {
    RedisModuleEventLoopFunc on_readable, on_writable;
    void *data;
} Watched;

static Watched *watched; /* by descriptor */
static int watched_count;

static unsigned events_of(int fd) {
    if (fd >= watched_count) return 0;
    return (watched[fd].on_readable ? LOOP_READABLE : 0) |
           (watched[fd].on_writable ? LOOP_WRITABLE : 0);
}

static void tell(RedisModuleEventLoopFunc callback, int fd, int mask) {
    RedisModuleCtx ctx;
    callback_enter(&ctx, NULL, NULL);
    callback(fd, watched[fd].data, mask);
    callback_leave(&ctx);
}

static void on_readable(UNUSED Loop *loop, int fd, UNUSED void *context) {
    tell(watched[fd].on_readable, fd, LOOP_READABLE);
}

static void on_writable(UNUSED Loop *loop, int fd, UNUSED void *context) {
    tell(watched[fd].on_writable, fd, LOOP_WRITABLE);
}

static int del(int fd, int mask) {
    if (fd < 0 || fd >= loop_capacity(modules_loop())) return api_fail(ERANGE);
    if (mask & ~ALL_EVENTS) return api_fail(EINVAL);
    unsigned events = (unsigned)mask & events_of(fd);
    loop_unwatch(modules_loop(), fd, events);
    if (events & LOOP_READABLE) watched[fd].on_readable = NULL;
    if (events & LOOP_WRITABLE) watched[fd].on_writable = NULL;
    errno = 0;
    return REDISMODULE_OK;
}

static int add(int fd, int mask, RedisModuleEventLoopFunc callback, void *data) {
    Loop *loop = modules_loop();
    if (fd < 0 || fd >= loop_capacity(loop)) return api_fail(ERANGE);
    if (!callback || mask & ~ALL_EVENTS) return api_fail(EINVAL);
    if (loop_watched(loop, fd) != events_of(fd)) return api_fail(EEXIST); /* it is the server's */
    if (fd >= watched_count) {
        watched = mem_resize_array(watched, (size_t)fd + 1, sizeof *watched);
        while (watched_count <= fd) watched[watched_count++] = (Watched){0};
    }
    watched[fd].data = data;
    if (mask & LOOP_READABLE) {
        if (!loop_watch(loop, fd, LOOP_READABLE, on_readable, NULL)) return REDISMODULE_ERR;
        watched[fd].on_readable = callback;
    }
    if (mask & LOOP_WRITABLE) {
        if (!loop_watch(loop, fd, LOOP_WRITABLE, on_writable, NULL)) return REDISMODULE_ERR;
        watched[fd].on_writable = callback;
    }
    errno = 0;
    return REDISMODULE_OK;
}

/* ---- One-shots ---- */

typedef struct {
    Chore chore;
    RedisModuleEventLoopOneShotFunc callback;
    void *data;
} OneShot;

static void shoot(Chore *chore) {
    OneShot *shot = CONTAINER_OF(chore, OneShot, chore);
    RedisModuleCtx ctx;
    callback_enter(&ctx, NULL, NULL);
    shot->callback(shot->data);
    callback_leave(&ctx);
    mem_free(shot);
}

static int add_one_shot(RedisModuleEventLoopOneShotFunc callback, void *data) {
    if (!callback) return api_fail(EINVAL);
    OneShot *shot = mem_alloc(sizeof *shot);
    *shot = (OneShot){{.run = shoot}, callback, data};
    agenda_post(&shot->chore);
    errno = 0;
    return REDISMODULE_OK;
}

/* ---- Wiring ---- */

static bool drop_one_shot(Chore *chore, Module *module) {
    OneShot *shot = CONTAINER_OF(chore, OneShot, chore);
    if (chore->run != shoot || !module_has_code(module, (ApiFunction *)shot->callback))
        return false;
    mem_free(shot);
    return true;
}

static void forget(Module *module) {
    agenda_drop(drop_one_shot, module);
    for (int fd = 0; fd < watched_count; fd++) {
        if (module_has_code(module, (ApiFunction *)watched[fd].on_readable)) del(fd, LOOP_READABLE);
        if (module_has_code(module, (ApiFunction *)watched[fd].on_writable)) del(fd, LOOP_WRITABLE);
    }
}

void module_register_event_loop(void) {
    static const ApiRow rows[] = {
        API(EventLoopAdd, add),
        API(EventLoopDel, del),
        API(EventLoopAddOneShot, add_one_shot),
    };
    static const ModuleHooks hooks = {.forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}

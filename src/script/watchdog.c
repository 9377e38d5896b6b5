/* A hook that counts instructions slows every one of them, and is blind to the time that commands
 * and library functions take. So scripts run without a hook, until a timer's signal sets one, which
 * Lua allows. The timer is set again only if it has gone off, so most scripts make no system call.
 * It counts CPU time, and so never wakes an idle server. */
#include "script/watchdog.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

enum { TICK_US = 2000, UNTIMED_HOOK_COUNT = 1000 };

/* ThreadSanitizer holds a signal back until the thread calls the C library, which a Lua loop need
 * never do. So there the timer always counts as having gone off. */
#ifdef __SANITIZE_THREAD__
enum { HAS_TIMER = false };
#else
enum { HAS_TIMER = true };
#endif

static lua_State *volatile running; /* NULL between scripts */
static volatile sig_atomic_t is_timing;
static Watcher watcher;
static bool insists, is_installed;
static pthread_t executor;

static void hook(lua_State *lua, lua_Debug *frame);

/* It is called after every `count` instructions, or with 0, for none. */
static void set_hook(lua_State *lua, int count) {
    lua_sethook(lua, hook, (count ? LUA_MASKCOUNT : 0) | (watcher.on_line ? LUA_MASKLINE : 0),
                count);
}

/* Runs on the executor, so the thread that it hooks cannot be freed meanwhile. */
static void on_timer(int number) {
    if (!pthread_equal(pthread_self(), executor)) {
        pthread_kill(executor, number);
        return;
    }
    is_timing = false;
    if (running) set_hook(running, 1);
}

static NOINLINE void start_timer(void) {
    if (!HAS_TIMER) return;
    if (!is_installed) {
        executor = pthread_self();
        sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART},
                  NULL);
        is_installed = true;
    }
    is_timing = true;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = TICK_US}, NULL);
}

void watchdog_poll(lua_State *lua) {
    if (LIKELY(is_timing && !insists) || !running) return;
    if (!is_timing) start_timer();
    watcher.on_tick(lua);
}

/* A thread may also have kept its hook from an earlier script, or got it from its parent. */
static void hook(lua_State *lua, lua_Debug *frame) {
    if (frame->event == LUA_HOOKLINE && watcher.on_line) {
        watcher.on_line(lua, frame);
        return;
    }
    set_hook(lua, insists ? 1 : HAS_TIMER ? 0 : UNTIMED_HOOK_COUNT);
    watchdog_poll(lua);
}

void watchdog_follow(lua_State *lua) {
    running = lua;
    if (UNLIKELY(!is_timing || insists || watcher.on_line)) set_hook(lua, 1);
}

void watchdog_begin(lua_State *lua, Watcher new_watcher) {
    watcher = new_watcher;
    insists = false;
    if (UNLIKELY(!is_timing)) start_timer();
    watchdog_follow(lua);
}

void watchdog_end(void) { running = NULL; }

void watchdog_insist(void) {
    insists = true;
    set_hook(running, 1);
}

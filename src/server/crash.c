/* The report that a fatal signal leaves in the log.
 *
 * The heap and any lock may be in any state by then, so the report uses neither. libbacktrace keeps
 * to mmap, and reads the debug information, so it names static and inlined functions too. */
#include "server/crash.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#ifndef BACKTRACE_HEADER
#define BACKTRACE_HEADER <backtrace.h>
#endif
#include BACKTRACE_HEADER

#include "base/log.h"
#include "base/number.h"
#include "config/config.h"

enum { MAX_FRAMES = 64, REPORT_LIMIT_SECONDS = 10 };

static const struct {
    int number;
    const char *name;
} fatal_signals[] = {
    {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
    {SIGILL, "SIGILL"},   {SIGABRT, "SIGABRT"},
};

static bool log_enabled;
static struct backtrace_state *unwinder;

static const Setting settings[] = {
    {.name = "crash-log-enabled",
     .type = SETTING_BOOL,
     .value = &log_enabled,
     .initial = "yes",
     .summary = "Whether a crash writes a stack trace to the log."},
};

void crash_register_settings(void) { config_register(settings, COUNT_OF(settings)); }

typedef struct {
    char text[NUMBER_MAX_LEN + 1];
} Digits;

static Digits decimal(int64_t value) {
    Digits digits = {0};
    number_format(digits.text, value);
    return digits;
}

static Digits hexadecimal(uintptr_t value) {
    Digits digits = {0};
    for (size_t i = 2 * sizeof value; i-- > 0; value >>= 4)
        digits.text[i] = "0123456789abcdef"[value & 15];
    return digits;
}

/* Without memory it fails in the same way hundreds of times. */
static void on_unwinder_error(UNUSED void *context, const char *message, UNUSED int error) {
    static const char *last;
    if (message != last) log_from_signal("  (", message, ")", NULL);
    last = message;
}

static void on_symbol(UNUSED void *context, uintptr_t address, const char *name,
                      UNUSED uintptr_t start, UNUSED uintptr_t size) {
    log_from_signal("  ", name ? name : "?", " at 0x", hexadecimal(address).text, NULL);
}

/* Returns whether to stop. */
static int on_frame(void *context, uintptr_t address, const char *file, int line,
                    const char *function) {
    int *frames = context;
    if (address == UINTPTR_MAX) return true; /* the caller of the outermost function */
    if (function && file)
        log_from_signal("  ", function, " at ", file, ":", decimal(line).text, NULL);
    else backtrace_syminfo(unwinder, address, on_symbol, on_unwinder_error, NULL);
    return ++*frames == MAX_FRAMES;
}

static void report(const siginfo_t *info) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (fatal_signals[i].number == info->si_signo)
            log_from_signal("Shrike crashed by signal: ", decimal(info->si_signo).text, " (",
                            fatal_signals[i].name, ")", NULL);
    if (info->si_code == SI_USER)
        log_from_signal("Sent by process ", decimal(info->si_pid).text, NULL);
    else if (info->si_signo != SIGABRT)
        log_from_signal("Faulting address: 0x", hexadecimal((uintptr_t)info->si_addr).text, NULL);

    log_from_signal("Stack trace, innermost first:", NULL);
    int frames = 0;
    if (unwinder) backtrace_full(unwinder, 0, on_frame, on_unwinder_error, &frames);
    log_from_signal("End of the crash report", NULL);
}

static void on_fatal_signal(int number, siginfo_t *info, UNUSED void *machine_state) {
    /* The first thread to crash reports, and ends the process for any other. */
    static atomic_flag crashed = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&crashed))
        for (;;) pause();

    /* A report that gets stuck must not keep a dead server from being restarted. */
    alarm(REPORT_LIMIT_SECONDS);
    if (log_enabled) report(info);

    /* Delivered when this returns, so that a core dump shows the state at the fault. */
    signal(number, SIG_DFL);
    raise(number);
}

void crash_install(void) {
    unwinder = backtrace_create_state(NULL, false, on_unwinder_error, NULL);

    /* The handler has a stack of its own, since the fault may be that the usual one is full. */
    static char stack[256 * KIB];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);

    /* With the others blocked, a fault in the report ends the process at once. */
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGALRM);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i].number, &action, NULL);
}
